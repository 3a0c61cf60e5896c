"""An endpoint with no address, on a host with two networks."""

import pytest
import rdmad

from tests.support.harness import Code, Endpoint, Link, assert_carries, eventually, refused
from tests.support.hosts import Wire, sh


@pytest.fixture(scope="module")
def peers(isolation):
    with Wire(1) as one, Wire(2) as two, one.daemon(far=True) as first, \
            two.daemon(far=True) as second:
        yield [(one, first), (two, second)]


@pytest.fixture
def hosts(daemon, peers):
    yield peers
    for owner in (daemon, peers[0][1], peers[1][1]):
        for endpoint in owner.list():
            owner.delete(endpoint.name, force=True)


def place(endpoint):
    return endpoint.local.gid.removeprefix("::ffff:"), endpoint.options.device


def test_each_peer_is_reached_through_its_own_network(daemon, hosts):
    for wire, far in hosts:
        daemon.client.create_endpoint(wire.interface, readers=["r"],
                                      region={"size_bytes": 64, "remote_read": True})
        far.client.create_endpoint("b")
        connected = daemon.dial(wire.interface, far, "b")
        assert place(connected) == (wire.near, wire.device)
        assert f"route to {wire.far}" in connected.engine_reason
        assert place(far.get("b")) == (wire.far, "")
        assert_carries(daemon, wire.interface, far, "b")
        assert_carries(far, "b", daemon, wire.interface)
        assert daemon.reader(wire.interface, "r").pending_count == 1
        assert far.client.read("b", 64) == bytes(64)


def test_a_remote_address_a_route_or_a_list_of_networks_chooses(daemon, hosts):
    (one, _), (two, far) = hosts
    remote = far.client.create_endpoint("b", route_to=two.near).local
    before = daemon.client.create_endpoint("moves")
    moved = daemon.connect("moves", remote=remote)
    assert place(moved) == (two.near, two.device)
    assert (moved.id, moved.state) == (before.id, Endpoint.RTS)
    routed = daemon.client.create_endpoint("routed", route_to=two.far)
    assert place(routed) == (two.near, two.device)

    listed = daemon.ctl_json("create", "listed", "--network=203.0.113.0/24",
                             f"--network={one.network}", f"--network={two.network}")
    assert listed["local"]["gid"] == f"::ffff:{one.near}"
    assert place(daemon.dial("listed", far, "b")) == (two.near, two.device)
    assert_carries(daemon, "listed", far, "b")

    for fields, words in [({"networks": "203.0.113.0/24"}, "no address in 203.0.113.0/24"),
                          ({"route_to": "203.0.113.1"}, "with a route to 203.0.113.1"),
                          ({"networks": "198.18.1.0/33"}, "networks"),
                          ({"route_to": two.far, "address": two.near}, "address")]:
        with pytest.raises(rdmad.Error, match=words):
            daemon.client.create_endpoint("bad", **fields)


def test_an_endpoint_on_loopback_is_not_linked_to_another_host(daemon, hosts):
    _, far = hosts[0]
    for owner in (daemon, far):
        owner.client.create_endpoint("any")
        owner.create("looped", "127.0.0.9", engine=Endpoint.SOFT)
    for name, peer_name, words in [("any", "looped", "the peer's endpoint"),
                                   ("looped", "looped", "the peer's endpoint"),
                                   ("looped", "any", "this endpoint")]:
        with refused(Code.FAILED_PRECONDITION, f"{words} is on the loopback address 127.0.0.9"):
            daemon.dial(name, far, peer_name)
        assert far.get(peer_name).state == daemon.get(name).state == Endpoint.INIT


def test_an_address_that_is_removed_and_comes_back_elsewhere_heals(daemon, hosts):
    impatient = {"ack_timeout": {"nanos": 100_000_000}}
    for wire, far in hosts:
        daemon.client.create_endpoint(wire.interface, options=impatient)
        far.client.create_endpoint("b")
        before = daemon.dial(wire.interface, far, "b")
    sh(f"ip address delete {wire.near}/24 dev {wire.interface}")
    if wire.device:
        eventually(lambda: not wire.gids())
        assert wire.near in daemon.await_error(wire.interface)
    with pytest.raises(rdmad.Error):
        daemon.client.send(wire.interface)
    daemon.await_link(wire.interface, Link.WAITING)
    assert_carries(daemon, hosts[0][0].interface, hosts[0][1], "b")

    sh(f"ip address add 198.18.9.1/32 dev {wire.interface}")
    if wire.device:
        eventually(wire.gids)
    sh(f"ip address add {wire.near}/24 dev {wire.interface}")
    after = daemon.await_link(wire.interface, connections=2)
    assert place(after) == place(before)
    if wire.device:
        assert after.options.gid_index == wire.gid_index() != before.options.gid_index
    assert_carries(daemon, wire.interface, far, "b")
    assert_carries(far, "b", daemon, wire.interface)
    assert daemon.get(hosts[0][0].interface).link.connection_count == 1


def test_a_link_outlasts_a_route_that_is_too_narrow_for_a_while(daemon, hosts):
    wire, far = hosts[0]
    daemon.client.create_endpoint("a")
    far.client.create_endpoint("b")
    daemon.dial("a", far, "b")
    wire.there(f"ip route add {wire.near}/32 dev far mtu 1500")
    far.reset("b")
    eventually(lambda: "carries 1500" in daemon.get("a").link.error)
    # Each new error is a new attempt, and these are more than a fault that lasts would get.
    attempts = daemon.client.watch_endpoints("a")
    for mtu in range(1501, 1505):
        wire.there(f"ip route replace {wire.near}/32 dev far mtu {mtu}")
        link = next(e.link for e in attempts
                    if f"carries {mtu}" in e.link.error or e.link.state == Link.FAILED)
        assert link.state == Link.WAITING
    wire.there(f"ip route delete {wire.near}/32")
    daemon.await_link("a", connections=2)
