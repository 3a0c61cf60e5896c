"""A link or an address that goes and comes ends no connection that can survive it."""

import pytest
from rdmad import EventKind

from tests.support.harness import (ENGINE, Code, Endpoint, assert_carries, eventually, refused,
                                   take_frames)
from tests.support.hosts import Wire, sh


@pytest.fixture
def hosts(isolation, daemon):
    with Wire(4) as wire, wire.daemon(far=True) as far:
        yield wire, far
        daemon.delete_all()


def pair_by_hand(daemon, wire, far, transport):
    options = {"udp_port": 4791, "psn": 0}
    near = daemon.create("in", wire.near, transport=transport, options=options)
    other = far.create("out", wire.far, transport=transport, options=options)
    daemon.connect("in", remote=other.local)
    far.connect("out", remote=near.local)
    assert_carries(far, "out", daemon, "in")


def await_event(stream, reason):
    return next(event for batch in stream for event in batch.events if event.reason == reason)


@pytest.mark.parametrize("transport", ["RC", "UC"])
def test_a_flap(daemon, hosts, transport):
    wire, far = hosts
    pair_by_hand(daemon, wire, far, transport)
    stream = daemon.watch_frames("in")
    sh(f"ip link set {wire.interface} down")
    daemon.await_cause("in", "interface", f"{wire.interface} is down")
    sh(f"ip link set {wire.interface} up")
    if transport == "UC":
        assert "was down" in await_event(stream, "link_down").text
        daemon.await_finding("in", "told_loss", "link_down")

    def carries():
        far.send("out")
        return daemon.get("in").stats.frame_count > 1
    eventually(carries)
    assert daemon.get("in").state == Endpoint.RTS


def test_uc_outlasts_a_failover_of_its_address(daemon, hosts):
    wire, far = hosts
    pair_by_hand(daemon, wire, far, "UC")
    stream = daemon.watch_frames("in")
    address = f"{wire.near}/24 dev {wire.interface}"
    sh(f"printf 'address delete {address}\\naddress add {address}\\n' | ip -batch -")
    if wire.device:
        wire.gid_index()
        await_event(stream, "link_down")
    assert_carries(far, "out", daemon, "in")
    assert daemon.get("in").state == Endpoint.RTS


def test_a_sender_that_restarts_with_its_old_numbers_is_noticed(daemon, hosts):
    wire, far = hosts
    pair_by_hand(daemon, wire, far, "RC")
    stream = daemon.watch_frames("in")
    for _ in range(10):
        far.send("out")
    take_frames(stream, 10)
    far.reset("out")
    far.connect("out", remote=daemon.get("in").local)
    sends = [far.start_send("out") for _ in range(5)]
    daemon.await_finding("in", "repeated_packets", "restarted")
    if ENGINE == "verbs":
        assert await_event(stream, "port_duplicates").kind == EventKind.SENDER_RESTARTED
    for send in sends:
        send.cancel()


def test_the_soft_engine_is_refused_where_a_device_takes_its_packets(daemon, hosts):
    wire, _ = hosts
    for fields in ({"options": {"udp_port": 4791}},
                   {"transport": "UDP", "destinations": [f"{wire.near}:4791"]}):
        if wire.device:
            with refused(Code.FAILED_PRECONDITION, wire.device, "udp_port", "enable_roce"):
                daemon.create("soft", wire.near, engine="SOFT", **fields)
        else:
            assert daemon.create("soft", wire.near, engine="SOFT", **fields).interface == "wire4"
            daemon.delete("soft")
