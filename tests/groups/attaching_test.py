"""What happens to a reader between the daemon's answer and the client's first look at its ring."""

import contextlib
import os
import socket
import sys

import pytest

from tests.groups.dealing import connect, send
from tests.support.harness import PATIENCE, finish, start

_READER = """
import sys, rdmad
target, kind, payloads = sys.argv[1:]
rdmad.Client(target).subscribe("cam", payloads=payloads, **{kind: kind[0]})
"""


def python(kind, payloads):
    return lambda daemon: start(sys.executable, "-c", _READER, daemon.target, kind, payloads)


def rdmactl(*words):
    return lambda daemon: daemon.start_ctl("watch", "cam", "--count=1", *words)


def member_in_c(daemon):
    return start(os.path.abspath("tests/groups/member_in_c"), daemon.target)


@contextlib.contextmanager
def held_at_the_ring(daemon, launch):
    """The client waits for its ring within the block, and is then refused."""
    (path,) = daemon.shm_dir.glob("*/ring.socket")
    aside, own = path.with_suffix(".aside"), path.with_suffix(".own")
    # The path is never missing, or the daemon would make another socket.
    os.link(path, aside)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        try:
            listener.bind(str(own))
            listener.listen()
            own.replace(path)
            listener.settimeout(PATIENCE)
            client = launch(daemon)
            connection, _ = listener.accept()
        finally:
            aside.replace(path)
    with connection:
        yield client


def assert_fails_with(client, words):
    error = finish(client, 1)[1]
    assert words in error and "--shm-dir" not in error


@pytest.mark.parametrize("launch, name", [
    (python("group", "best"), "g"), (python("reader", "best"), "r"),
    (python("group", "shared"), "g"), (rdmactl("--group=g"), "g"), (rdmactl("--reader=r"), "r"),
    (member_in_c, "g")])
def test_a_reader_that_is_deleted_meanwhile_is_not_made_again(daemon, launch, name):
    daemon.create("cam")
    with held_at_the_ring(daemon, launch) as client:
        daemon.client.delete_reader("cam", name)
    assert_fails_with(client, f'reader "{name}" was deleted')
    assert not daemon.get("cam").readers


@pytest.mark.parametrize("launch", [python("reader", "best"), python("reader", "shared"),
                                    rdmactl("--reader=r")])
def test_a_reader_that_is_taken_over_meanwhile_stays_with_the_other_client(daemon, launch):
    connect(daemon)
    with held_at_the_ring(daemon, launch) as client:
        send(daemon, range(3))
        frames = daemon.client.frames("cam", reader="r", count=3, timeout=PATIENCE)
    assert_fails_with(client, "another client has attached")
    assert [frame.sequence for frame in frames] == [0, 1, 2]
