"""A fork neither crashes nor hangs the parent or the child."""

import os
import signal
import sys

import pytest

from tests.support.harness import eventually, finish, run, start

POOL = """
import multiprocessing, socket, sys, rdmad
socket.setdefaulttimeout(100)
client = rdmad.Client(sys.argv[1])
def own(_):
    return rdmad.Client(sys.argv[1]).get_endpoint("in").name
def inherited(number):
    with client.subscribe("in", reader=f"w{number}", payloads=sys.argv[2]) as subscription:
        with client.send_stream("out") as sender:
            sender.send(b"from a worker")
        try:
            client.get_endpoint("none")
        except rdmad.NotFoundError:
            return bytes(next(iter(subscription)).data).decode()
client.send("out", b"first")
for frame in client.frames("in", reader="r", count=3, payloads=sys.argv[2]):
    if frame.sequence == 0:
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(*pool.map(own, range(2)), *pool.map(inherited, range(2)))
print(frame.sequence, client.get_endpoint("in").readers[0].delivered_count)
"""

LEAVES = """
import os, sys, rdmad
client = rdmad.Client(sys.argv[1])
changes, sender = client.watch_endpoints("in"), client.send_stream("out")
frames = client.frames("in", reader="r", count=3, payloads=sys.argv[2], copy=False)
next(changes), next(frames)
if os.fork() == 0:
    for use in (lambda: next(frames), sender.send, sender.flush):
        try:
            use()
        except rdmad.ForkError as error:
            print("fork" in str(error), flush=True)
    sys.exit(7)
print(os.waitstatus_to_exitcode(os.wait()[1]), client.get_endpoint("in").readers[0].pending_count)
sender.close()
print([frame.sequence for frame in frames])
"""

LIVES_ON = """
import os, sys, rdmad
frames = rdmad.Client(sys.argv[1]).frames("in", payloads=sys.argv[2])
if os.fork() == 0:
    print(os.getpid(), flush=True)
sys.stdin.read()
"""

pytestmark = pytest.mark.parametrize("payloads", ["shared", "stream"])


def test_workers_use_a_client_of_their_own_or_the_parents(daemon, payloads):
    daemon.pair(readers=["r"])
    result = run(sys.executable, "-c", POOL, daemon.target, payloads)
    assert (result.stdout, result.stderr) == ("in in from a worker from a worker\n2 3\n", "")


def test_a_child_is_refused_the_parents_streams_and_its_exit_releases_nothing(daemon, payloads):
    daemon.pair(readers=["r"])
    for _ in range(3):
        daemon.send("out")
    result = run(sys.executable, "-c", LEAVES, daemon.target, payloads)
    assert (result.stdout, result.stderr) == ("True\n" * 3 + "7 3\n[1, 2]\n", "")


def test_a_killed_reader_is_detached_though_its_child_lives(daemon, payloads):
    daemon.create("in")
    read, write = os.pipe()
    with open(write, "w"), open(read) as stdin:
        reader = start(sys.executable, "-c", LIVES_ON, daemon.target, payloads, stdin=stdin)
        child = int(reader.stdout.readline())
        assert daemon.reader("in").attached
        reader.kill()
        eventually(lambda: not daemon.get("in").readers)
        os.kill(child, 0)
    finish(reader, -signal.SIGKILL)
