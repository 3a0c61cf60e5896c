"""ConnectEndpoint with `peer`, between two daemons."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.harness import FAR, Code, Daemon, Endpoint, count, refused, take_frames


@pytest.fixture(scope="module")
def second_daemon():
    with Daemon() as daemon:
        yield daemon


@pytest.fixture
def other(daemon, second_daemon):
    daemon.create("a")
    second_daemon.create("b", FAR, options={"mtu_bytes": 512})
    yield second_daemon
    second_daemon.delete("b")


def dial(caller, name, callee, peer_name, **fields):
    return caller.connect(name, peer={"target": callee.target, "name": peer_name}, **fields)


def assert_linked(daemon, other):
    a, b = daemon.get("a"), other.get("b")
    assert (a.remote, b.remote) == (b.local, a.local)
    assert a.path_mtu_bytes == b.path_mtu_bytes == 512
    for sender, out, receiver, into in ((daemon, "a", other, "b"), (other, "b", daemon, "a")):
        stream = receiver.watch_frames(into, include_payload=True)
        sender.send(out, payload=b"x" * 2000)
        assert take_frames(stream, 1)[0][0].payload == b"x" * 2000


def test_one_call_connects_both_and_repeating_it_changes_nothing(daemon, other):
    first = dial(daemon, "a", other, "b")
    generation = other.get("b").generation
    assert dial(daemon, "a", other, "b") == first
    assert dial(daemon, "a", other, "b", replace=True) == first
    assert dial(other, "b", daemon, "a").generation == generation
    assert_linked(daemon, other)


def test_both_may_dial_at_once(daemon, other):
    with ThreadPoolExecutor(2) as pool:
        for _ in range(count(5, 200)):
            generations = [daemon.reset("a").generation, other.reset("b").generation]
            calls = [pool.submit(dial, daemon, "a", other, "b"),
                     pool.submit(dial, other, "b", daemon, "a")]
            assert [call.result().generation for call in calls] == generations
    assert_linked(daemon, other)


@pytest.mark.parametrize("taken", ["a", "b"])
def test_an_endpoint_that_is_taken_needs_replace(daemon, other, taken):
    owner = daemon if taken == "a" else other
    owner.connect(taken, remote={"qpn": 66, "psn": 0, "gid": FAR})
    before = daemon.get("a"), other.get("b")
    with refused(Code.FAILED_PRECONDITION, f'"{taken}"', "already connected"):
        dial(daemon, "a", other, "b")
    assert (daemon.get("a"), other.get("b")) == before
    dial(daemon, "a", other, "b", replace=True)
    assert_linked(daemon, other)


def test_a_bad_peer_changes_nothing(daemon, other):
    before = daemon.connect("a", remote={"qpn": 66, "psn": 0, "gid": FAR})
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nobody = "127.0.0.1:%d" % closed.getsockname()[1]
        for target, name, code, words in [
            (nobody, "b", Code.UNAVAILABLE, f"the peer at {nobody}"),
            (other.target, "ghost", Code.NOT_FOUND, f"the peer at {other.target}"),
            (daemon.target, "a", Code.INVALID_ARGUMENT, "this very endpoint"),
            ("127.0.0.1", "b", Code.INVALID_ARGUMENT, "HOST:PORT"),
            (other.target, "", Code.INVALID_ARGUMENT, "peer.name"),
        ]:
            with refused(code, words):
                daemon.connect("a", peer={"target": target, "name": name}, replace=True)
    assert daemon.get("a") == before
    assert other.get("b").state == Endpoint.INIT
