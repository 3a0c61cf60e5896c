"""Nothing that a client or a terminal does keeps the daemon from answering or stopping."""

import contextlib
import fcntl
import os
import socket
import struct

import pytest
import rdmad

from tests.support.harness import PATIENCE, RDMAD, Code, Daemon, eventually, refused, start


# UBSan needs a pipe to look at an object, and without one calls the object invalid.
@pytest.mark.unsanitized
@pytest.mark.parametrize("unix", [False, True])
def test_it_takes_connections_again_after_running_out_of_descriptors(short_dir, unix):
    with Daemon(listen=f"unix:{short_dir}/api" if unix else "127.0.0.1:0",
                launcher=["prlimit", "--nofile=128"]) as daemon:
        with contextlib.ExitStack() as connections:
            for _ in range(150):
                connection = connections.enter_context(
                    socket.socket(socket.AF_UNIX if unix else socket.AF_INET))
                place = daemon.target.rsplit(":", 1)[1]
                connection.connect(place if unix else ("127.0.0.1", int(place)))
            eventually(lambda: "Too many open files; raise the limit" in daemon.log())
        with rdmad.Client(daemon.target) as client:
            assert client.list_endpoints() == []


def test_connections_that_are_reset_at_once_leave_no_descriptor_and_no_warning():
    with Daemon() as daemon:
        def descriptor_count():
            return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))

        daemon.list()
        before = descriptor_count()
        with daemon.paused():
            for _ in range(100):
                with socket.create_connection(daemon.target.split(":")) as connection:
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER,
                                          struct.pack("ii", 1, 0))
        with rdmad.Client(daemon.target) as behind_them:
            assert behind_them.list_endpoints() == []
        eventually(lambda: descriptor_count() <= before + 1)
        assert "getpeername" not in daemon.log()


@pytest.mark.parametrize("shared", [False, True])
def test_sigterm_does_not_wait_for_output_that_nobody_reads(short_dir, shared):
    unread, full = os.pipe()
    os.write(full, bytes(fcntl.fcntl(full, fcntl.F_SETPIPE_SZ, 4096)))
    target = f"unix:{short_dir}/api"
    daemon = start(RDMAD, f"--listen={target}", f"--shm-dir={short_dir}", stderr=full,
                   **{"stdout": full} if shared else {})
    try:
        eventually(lambda: os.path.exists(f"{short_dir}/api"))
        with rdmad.Client(target) as client:
            eventually(lambda: answers(client))
            client.create_endpoint("cam", address="127.0.0.2", options={"udp_port": 0})
        daemon.terminate()
        assert daemon.wait(PATIENCE) == 0
    finally:
        daemon.kill()
        os.close(unread), os.close(full)
    assert list(short_dir.iterdir()) == []


def answers(client):
    with contextlib.suppress(rdmad.UnavailableError):
        return client.get_version()


def test_no_request_can_make_the_listing_too_large(daemon):
    names = [f"{n:0255}" for n in range(257)]
    for fields in ({"allowed_peers": names}, {"networks": ["127.0.0.0/8"] * 257}):
        with refused(Code.INVALID_ARGUMENT, "has 257 entries; give at most 256"):
            daemon.create("absurd", "", **fields)
    with refused(Code.INVALID_ARGUMENT, "options.device has a text of 513 bytes"):
        daemon.create("absurd", options={"device": "x" * 513})
    for number in range(70):
        daemon.create(f"e{number}", slot_count=2, allowed_peers=names[:256])
    with refused(Code.INVALID_ARGUMENT, "peer.target has a text"):
        daemon.connect("e0", peer={"target": "unix:" + "x" * 3_000_000, "in_background": True})
    with refused(Code.INVALID_ARGUMENT, "channels has 257"):
        daemon.watch_frames("e0", channels=[1] * 257)
    assert len(daemon.list()) == 70
