"""ConnectEndpoint with `peer`, between two daemons, and the link that it leaves."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import rdmad
from rdmad.v1 import peer_pb2, peer_pb2_grpc

from tests.support.harness import (FAR, PATIENCE, RDMACTL, Code, Daemon, Endpoint, Link,
                                   assert_carries, count, eventually, refused, run)


@pytest.fixture(scope="module")
def second_daemon():
    with Daemon("--peer-listen=127.0.0.1:0") as daemon:
        yield daemon


@pytest.fixture
def other(daemon, second_daemon):
    daemon.create("a")
    second_daemon.create("b", FAR, options={"mtu_bytes": 512})
    yield second_daemon
    for endpoint in second_daemon.list():
        second_daemon.delete(endpoint.name, force=True)


def assert_linked(daemon, other):
    a, b = daemon.get("a"), other.get("b")
    assert (a.remote, b.remote) == (b.local, a.local)
    assert a.path_mtu_bytes == b.path_mtu_bytes == 512
    assert_carries(daemon, "a", other, "b")
    assert_carries(other, "b", daemon, "a")


def test_one_call_connects_both_and_repeating_it_changes_nothing(daemon, other):
    first = daemon.dial("a", other, "b")
    generation = other.get("b").generation
    assert daemon.dial("a", other, "b") == first
    assert daemon.dial("a", other, "b", replace=True) == first
    assert other.dial("b", daemon, "a").generation == generation
    assert_linked(daemon, other)


def test_both_may_dial_at_once(daemon, other):
    with ThreadPoolExecutor(2) as pool:
        for _ in range(count(5, 200)):
            daemon.reset("a"), other.reset("b")
            # The other's link may have connected it again meanwhile.
            generations = [daemon.reset("a").generation, other.get("b").generation]
            calls = [pool.submit(daemon.dial, "a", other, "b"),
                     pool.submit(other.dial, "b", daemon, "a")]
            connected = [call.result() for call in calls]
            assert [endpoint.generation for endpoint in connected] == generations
            assert [endpoint.link.connection_count for endpoint in connected] == [1, 1]
    assert_linked(daemon, other)


@pytest.mark.parametrize("taken", ["a", "b"])
def test_an_endpoint_that_is_taken_needs_replace(daemon, other, taken):
    owner = daemon if taken == "a" else other
    owner.connect(taken, remote={"qpn": 66, "psn": 0, "gid": FAR})
    before = daemon.get("a"), other.get("b")
    with refused(Code.FAILED_PRECONDITION, f'"{taken}"', "already connected"):
        daemon.dial("a", other, "b")
    assert (daemon.get("a"), other.get("b")) == before
    daemon.dial("a", other, "b", replace=True)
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
            ("127.0.0.1:", "b", Code.INVALID_ARGUMENT, "HOST:PORT"),
            (other.target, "", Code.NOT_FOUND, 'no endpoint "a"'),
            (other.target, "b/c", Code.INVALID_ARGUMENT, "peer.name"),
        ]:
            with refused(code, words):
                daemon.connect("a", peer={"target": target, "name": name}, replace=True)
    assert daemon.get("a") == before
    assert other.get("b").state == Endpoint.INIT


def test_both_sides_agree_on_the_largest_message(daemon, other):
    other.create("small", FAR, slot_bytes=100)
    assert daemon.dial("a", other, "small").max_send_bytes == 100
    assert other.get("small").max_send_bytes == 4096


def test_a_reset_peer_is_connected_again_and_a_watcher_sees_each_step(daemon, other):
    daemon.dial("a", other, "b")
    changes = daemon.client.watch_endpoints("a")
    other.reset("b")
    seen = []
    for endpoint in changes:
        seen.append((Endpoint.State.Name(endpoint.state), Link.State.Name(endpoint.link.state)))
        if endpoint.link.connection_count == 2:
            break
    assert seen[0] == seen[-1] == ("RTS", "UP")
    steps = iter(seen)
    assert all((state, "WAITING") in steps for state in ("ERROR", "RESET", "INIT", "RTR", "RTS"))
    assert endpoint.link.last_break == "the peer has been reset"
    assert "UP, to b at" in daemon.ctl("get", "a").stdout
    assert_linked(daemon, other)


def test_a_link_waits_for_its_peer_and_follows_it_through_a_delete(daemon, other):
    assert daemon.dial("a", other, "late", in_background=True).link.state == Link.WAITING
    eventually(lambda: 'no endpoint "late"' in daemon.get("a").link.error)
    for connections in (1, 2):
        other.create("late", FAR)
        assert daemon.await_link("a", connections=connections).link.error == ""
        assert_carries(daemon, "a", other, "late")
        other.delete("late")
        daemon.await_link("a", Link.WAITING)
        with refused(Code.FAILED_PRECONDITION, "the peer has been deleted"):
            daemon.send("a")


@pytest.mark.parametrize("end", ["reset_endpoint", "stop_endpoint", "delete_endpoint"])
def test_ending_a_link_frees_the_peer(daemon, other, end):
    daemon.dial("a", other, "b")
    assert not getattr(daemon.client, end)("a").HasField("link")
    assert other.get("b").state == Endpoint.INIT


def test_a_daemon_that_stops_frees_its_peers(other):
    with Daemon() as mortal:
        mortal.create("c")
        mortal.dial("c", other, "b")
    eventually(lambda: other.get("b").state == Endpoint.INIT)


def test_dialling_the_peer_by_another_address_keeps_the_connection(daemon, other):
    first = daemon.dial("a", other, "b")
    second = daemon.connect("a", peer={"target": other.target, "name": "b"})
    assert (second.generation, second.link.target) == (first.generation, other.target)
    assert other.get("b").remote == first.local


def test_a_new_incarnation_replaces_a_dead_one(other):
    for _ in range(2):
        with Daemon() as mortal:
            mortal.create("c")
            mortal.dial("c", other, "b")
            assert_carries(mortal, "c", other, "b")
            mortal.kill()
        assert other.get("b").state == Endpoint.RTS


def test_of_two_that_are_alive_the_older_gives_up(daemon, other):
    daemon.dial("a", other, "b")
    with Daemon() as twin:
        twin.create("a")
        twin.dial("a", other, "b")
        assert "connected, to a newer" in daemon.await_link("a", Link.FAILED).link.error
        assert twin.get("a").link.connection_count == 1
        assert_carries(twin, "a", other, "b")


def test_a_fault_that_comes_back_is_not_retried_for_ever(daemon, other):
    other.create("closed", FAR, region={"size_bytes": 4096, "remote_read": True})
    daemon.dial("a", other, "closed")
    for connections in (1, 2, 3):
        daemon.await_link("a", connections=connections)
        with pytest.raises(rdmad.PermissionDeniedError):
            daemon.client.write("a", b"x")
    failed = daemon.await_link("a", Link.FAILED)
    assert (failed.state, failed.link.connection_count) == (Endpoint.ERROR, 3)
    assert "gave up after 3 faults" in failed.link.error and "refused access" in failed.link.error
    assert daemon.dial("a", other, "closed").link.state == Link.UP
    assert_carries(daemon, "a", other, "closed")


def test_a_break_is_told_in_this_sides_words_although_the_peer_tells_first(daemon, other):
    questions, has_asked, may_answer = [], threading.Event(), threading.Event()
    peer = peer_pb2_grpc.PeerStub(other.channel)

    class Slow(peer_pb2_grpc.PeerServicer):
        """It ends the first wait early, and holds back the question that follows."""

        def GetPeer(self, request, _):
            questions.append(request.while_generation)
            if len(questions) == 2:
                request.while_generation = 0
            elif len(questions) == 3:
                has_asked.set()
                may_answer.wait(PATIENCE)
            return peer.GetPeer(request, timeout=PATIENCE)

        def ConnectPeer(self, request, _):
            return peer.ConnectPeer(request, timeout=PATIENCE)

    other.create("closed", FAR, region={"size_bytes": 4096, "remote_read": True})
    between = grpc.server(ThreadPoolExecutor(4))
    peer_pb2_grpc.add_PeerServicer_to_server(Slow(), between)
    target = f"127.0.0.1:{between.add_insecure_port('127.0.0.1:0')}"
    between.start()
    try:
        daemon.connect("a", peer={"target": target, "name": "closed"})
        assert has_asked.wait(PATIENCE)
        with pytest.raises(rdmad.PermissionDeniedError):
            daemon.client.write("a", b"x")
        other.await_error("closed")
        may_answer.set()
        assert "refused access" in daemon.await_link("a", connections=2).link.last_break
    finally:
        may_answer.set()
        between.stop(0)


def test_the_listener_for_peers_serves_nothing_else(other):
    with pytest.raises(rdmad.Error) as caught:
        rdmad.Client(other.peer_target).list_endpoints()
    assert caught.value.code == "UNIMPLEMENTED"
    other.create("secret", FAR, region={"size_bytes": 4096, "remote_read": True})
    with grpc.insecure_channel(other.peer_target, [("grpc.enable_http_proxy", 0)]) as channel:
        peer = peer_pb2_grpc.PeerStub(channel)
        seen = peer.GetPeer(peer_pb2.GetPeerRequest(name="secret"), timeout=PATIENCE)
        assert seen.local.HasField("qpn") and not seen.local.HasField("rkey")
        with refused(Code.INVALID_ARGUMENT, "caller.name"):
            peer.ConnectPeer(peer_pb2.ConnectPeerRequest(seen=seen), timeout=PATIENCE)


def test_many_links_carry_traffic_at_once_on_one_worker(daemon, other):
    names = [f"e{i}" for i in range(count(12, 1000))]
    burst = 64
    for name in names:
        daemon.create(name, slot_bytes=64, slot_count=2 * burst, options={
            "worker": 0, "receive_depth": burst, "udp_port": daemon.get("a").local.udp_port})
        other.create(name, FAR, slot_bytes=64, slot_count=2, options={
            "worker": 0, "udp_port": other.get("b").local.udp_port})
        other.dial(name, daemon, name)
    messages = [{"payload": bytes(64), "immediate": i} for i in range(burst)]
    calls = [other.start_stream({"name": name, "messages": messages}) for name in names]
    assert {list(call)[-1].acknowledged_count for call in calls} == {burst}
    assert {(e.state, e.stats.frame_count) for e in daemon.list()[1:]} == {(Endpoint.RTS, burst)}
    assert {e.link.connection_count for e in other.list()[1:]} == {1}


def test_a_client_at_the_peer_listener_is_told_so():
    with Daemon("--peer-listen=127.0.0.1:0") as daemon, rdmad.Client(daemon.peer_target) as client:
        assert "not --peer-listen" in run(RDMACTL, f"--server={daemon.peer_target}", "list").stderr
        with pytest.raises(rdmad.Error, match="not --peer-listen"):
            client.list_endpoints()
