"""A capture follows its interface, and doctor says what keeps datagrams from it."""

import pytest

from tests.support.harness import Code, eventually, refused
from tests.support.hosts import sh

NEAR, FAR = "198.18.2.1", "198.18.2.2"


def capture(daemon, *destinations, name="sky", **fields):
    return daemon.client.create_endpoint(name, transport="udp", destinations=destinations,
                                         readers=["r"], **fields)


def await_frames(daemon, count, name="sky"):
    eventually(lambda: daemon.get(name).stats.frame_count == count)


def await_joined(daemon, *interfaces):
    eventually(lambda: tuple(daemon.get("sky").stats.joined_interfaces) == interfaces)


@pytest.mark.parametrize("near, far, group, host, address", [
    (f"{NEAR}/24", f"{FAR}/24", "239.1.1.1:7148", "239.1.1.1", NEAR),
    (f"{NEAR}/24", f"{FAR}/24", f"{FAR}@232.1.1.1:7148", "232.1.1.1", "a"),
    (f"{NEAR}/24", f"{FAR}/24", "239.1.1.1%a:7148", "239.1.1.1", ""),
    ("fd00::1/64", "fd00::2/64", "[ff12::1]:7148", "ff12::1%far-a", "fd00::1")])
def test_a_group_is_joined_again_on_an_interface_that_is_made_again(daemon, lab, near, far, group,
                                                                    host, address):
    lab.cable("a", near, far)
    assert capture(daemon, group, address=address).stats.joined_interfaces == ["a"]
    assert "joined on a" in daemon.ctl("get", "sky").stdout
    source = far.split("/")[0]
    lab.send(source, host, 7148)
    await_frames(daemon, 1)

    sh("ip link delete dev a")
    await_joined(daemon, "")
    daemon.await_finding("sky", "group", "is not joined")
    lab.cable("a", near, far)
    await_joined(daemon, "a")
    daemon.await_finding("sky", "told_loss", "link_down")
    lab.send(source, host, 7148)
    await_frames(daemon, 2)
    frames = list(daemon.client.frames("sky", reader="r", count=2, on_loss="ignore"))
    assert "link_down" in [event.reason for event in frames[1].events]


def test_a_group_follows_its_route_or_its_address(daemon, lab):
    lab.cable("a", f"{NEAR}/24", f"{FAR}/24")
    sh("ip route add 239.0.0.0/8 dev wire1")
    assert capture(daemon, "239.1.1.1:7148").stats.joined_interfaces == ["wire1"]
    sh("ip route replace 239.0.0.0/8 dev a")
    await_joined(daemon, "a")
    lab.send(lab.far, "239.1.1.1", 7148)
    lab.send(FAR, "239.1.1.1", 7148)
    assert next(daemon.client.frames("sky", reader="r", count=1)).source[0] == FAR
    daemon.delete("sky", force=True)

    capture(daemon, "239.1.1.1:7148", "127.0.0.1:0", address=NEAR)
    sh(f"ip address delete {NEAR}/24 dev a; ip address add {NEAR}/24 dev wire1")
    await_joined(daemon, "wire1", "")


def test_a_link_local_address_on_two_interfaces(daemon, lab):
    for name in "ab":
        lab.cable(name, "fe80::1/64", "fe80::2/64")
    with refused(Code.INVALID_ARGUMENT, "fe80::1%a or fe80::1%b"):
        daemon.create("sky", "", transport="UDP", destinations=["[fe80::1]:7502"])
    with refused(Code.INVALID_ARGUMENT, "fe80::1%a or fe80::1%b"):
        daemon.create("rc", "fe80::1")
    made = capture(daemon, "[fe80::1%a]:7502", "[fe80::1%b]:7502")
    assert made.destinations == ["[fe80::1%a]:7502", "[fe80::1%b]:7502"]
    capture(daemon, "[fe80::1]:7503", name="other", address="fe80::1%b")
    for port in (7502, 7503):
        lab.send("fe80::2%far-b", "fe80::1%far-b", port)
    await_frames(daemon, 1, "other")
    await_frames(daemon, 1)
    assert daemon.get("sky").stats.destination_frame_counts == [0, 1]
    assert [daemon.create(name, f"fe80::1%{name}", options={"udp_port": 4791}).interface
            for name in "ab"] == ["a", "b"]


def test_an_interface_without_a_carrier_or_its_address(daemon, lab):
    capture(daemon, f"{lab.near}:7148")
    lab.send(lab.far, lab.near, 7148)
    await_frames(daemon, 1)
    assert daemon.client.diagnose("sky").cause == ""
    lab.there("ip link set far down")
    daemon.await_cause("sky", "interface", "wire1 has no carrier")
    lab.there("ip link set far up")
    sh(f"ip address delete {lab.near}/24 dev wire1")
    daemon.await_cause("sky", "address", f"no longer has the address {lab.near}")


@pytest.mark.parametrize("mode, route, words", [
    (1, "ip route add 203.0.113.0/24 dev a", "the route back leaves by a"),
    (2, "true", "there is no route back")])
def test_rp_filter(daemon, lab, mode, route, words):
    lab.cable("a", f"{NEAR}/24", f"{FAR}/24")
    sh(f"{route}; echo {mode} >/proc/sys/net/ipv4/conf/wire1/rp_filter")
    capture(daemon, "203.0.113.9@232.1.1.1:7148", address=lab.near)
    daemon.await_cause("sky", "rp_filter", "from 203.0.113.9 on wire1", words)


def test_rp_filter_on_a_sender_that_the_endpoint_does_not_know(daemon, lab):
    lab.cable("a", f"{NEAR}/24", f"{FAR}/24")
    sh("echo 1 >/proc/sys/net/ipv4/conf/wire1/rp_filter")
    capture(daemon, f"{lab.near}:7148")
    lab.send(lab.far, lab.near, 7148)
    lab.send(FAR, lab.near, 7148)
    daemon.await_cause("sky", "rp_filter", "it has counted")


def test_fragments_that_never_all_come(daemon, lab):
    capture(daemon, f"{lab.near}:7148", slot_bytes="16KiB")
    lab.send(lab.far, lab.near, 7148, 9000)
    await_frames(daemon, 1)
    sh("echo 1 >/proc/sys/net/ipv4/ipfrag_time")
    lab.there("nft 'add table netdev t; add chain netdev t out "
              "{ type filter hook egress device far priority 0; }; "
              "add rule netdev t out ip frag-off & 0x1fff == 185 drop'")
    lab.send(lab.far, lab.near, 7148, 9000)
    daemon.await_cause("sky", "reassembly", "has given up on 1 datagrams")
