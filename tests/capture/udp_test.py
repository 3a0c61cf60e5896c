"""UDP endpoints on sockets."""

import json
import pathlib
import random
import socket
import time

import hardware
import pytest
import rdmad
from capturing import accounted_for, address_of, await_all, capture, send_from_afar, take

from tests.support.harness import (PATIENCE, Daemon, Endpoint, count, eventually, finish, run,
                                   take_frames)
from tests.support.hosts import Wire, sh


def test_32_groups_and_a_unicast_stream_keep_to_their_channels(daemon, wire):
    assert pathlib.Path("/proc/sys/net/ipv4/igmp_max_memberships").read_text() == "20\n"
    endpoint = capture(daemon, "239.1.1.240+31:7148", f"{wire.near}:7148", slot_bytes=9000)
    assert (endpoint.state, endpoint.engine) == (Endpoint.RTR, Endpoint.SOFT)
    assert "no RDMA device" in endpoint.engine_reason and wire.interface in endpoint.engine_reason
    hosts = [f"239.1.{1 + n // 256}.{n % 256}" for n in range(240, 272)] + [wire.near]
    assert endpoint.destinations == [f"{host}:7148" for host in hosts]
    # On the same port, and with the same Ethernet address as the first group.
    capture(daemon, "239.129.1.240:7148", name="other", address=wire.near)

    chance = random.Random(1)
    sent = [(channel, chance.randbytes(chance.choice([0, 1, 1472, 8192, 9000])))
            for channel in chance.sample(list(range(33)) * 5, 165)]
    send_from_afar(wire, [(wire.far, "239.129.1.240", 7148, b"other")]
                   + [(wire.far, hosts[channel], 7148, data) for channel, data in sent])
    # Only within a channel is the order kept.
    assert sorted(take(daemon, 165), key=lambda frame: frame[0]) == [
        (channel, (wire.far, 1000), data) for channel, data in sorted(sent, key=lambda s: s[0])]
    assert take(daemon, 1, "other") == [(0, (wire.far, 1000), b"other")]
    stats = daemon.client.stop_endpoint("udp").stats
    assert stats.destination_frame_counts == [5] * 33 and not any(stats.drops.values())
    assert daemon.get("other").stats.frame_count == 1
    assert "239.1.1.240" not in run("ip", "maddress").stdout


def test_by_default_a_slot_takes_whatever_the_link_carries(daemon, wire):
    for name, destination, address, size in [
            ("unicast", f"{wire.near}:7148", "", 8972),
            ("group", "239.1.1.1:7148", wire.near, 8972),
            ("any", "0.0.0.0:7149", "", 65507)]:
        endpoint = capture(daemon, destination, name=name, address=address)
        assert (endpoint.slot_bytes, endpoint.slot_count) == (size, 1024 if size < 9000 else 512)
        assert capture(daemon, destination, name=name, address=address).id == endpoint.id
        host, port = address_of(endpoint)
        send_from_afar(wire, [(wire.far, wire.near if name == "any" else host, port, bytes(8972))])
        assert take(daemon, 1, name)[0][2] == bytes(8972)


def test_the_hardware_test_passes_on_sockets(wire):
    hardware.check(wire.interface, wire.far, wire.launcher, rounds=20, engine="soft")


def test_sources_tell_apart_one_group_which_others_may_have_too(daemon, wire):
    capture(daemon, f"{wire.far}@232.1.1.1:7148", "198.18.6.3@232.1.1.1:7148", route_to=wire.far)
    capture(daemon, "198.18.6.3@232.1.1.1:7148", name="one", address=wire.near)
    capture(daemon, "232.1.1.1:7148", name="all", address=wire.near)
    capture(daemon, "232.1.1.1:7148", name="elsewhere", address="127.0.0.1")
    send_from_afar(wire, [(wire.far, "232.1.1.1", 7148, b"a"),
                          ("198.18.6.3", "232.1.1.1", 7148, b"b")])
    assert sorted((channel, data) for channel, _, data in take(daemon, 2)) == [(0, b"a"), (1, b"b")]
    assert take(daemon, 1, "one") == [(0, ("198.18.6.3", 1000), b"b")]
    assert [daemon.client.stop_endpoint(name).stats.frame_count
            for name in ("udp", "one", "all", "elsewhere")] == [2, 1, 2, 0]


def test_without_an_address_the_route_chooses_and_ipv6_works(daemon, wire):
    with pytest.raises(rdmad.FailedPreconditionError, match="no route to group 239.5.0.1"):
        capture(daemon, "239.5.0.1:7148")
    sh(f"ip route add 239.5.0.0/16 dev {wire.interface}; "
       f"ip address add 2001:db8::1/64 dev {wire.interface} nodad")
    wire.there("ip address add 2001:db8::2/64 dev far nodad")
    assert "on the route" in capture(daemon, "239.5.0.1:7148", "0.0.0.0:7149").engine_reason
    capture(daemon, "[2001:db8::1]:7148", "[ff15::1]:7148", name="six")
    send_from_afar(wire, [(wire.far, "239.5.0.1", 7148, b"a"), (wire.far, wire.near, 7149, b"b"),
                          ("2001:db8::2", "2001:db8::1", 7148, b"c"),
                          ("2001:db8::2", "ff15::1", 7148, b"d")])
    assert sorted(take(daemon, 2)) == [(0, (wire.far, 1000), b"a"), (1, (wire.far, 1000), b"b")]
    assert sorted(take(daemon, 2, "six")) == [(0, ("2001:db8::2", 1000), b"c"),
                                              (1, ("2001:db8::2", 1000), b"d")]


def test_an_ipv6_group_comes_only_from_its_own_interface(daemon):
    with Wire(7) as one, Wire(8) as other:
        for number, wire in enumerate([one, other]):
            sh(f"ip address add 2001:db8:{number}a::1/64 dev {wire.interface} nodad")
            wire.there(f"ip address add 2001:db8:{number}a::2/64 dev far nodad")
            capture(daemon, "[ff15::2]:7148", name=wire.interface, address=f"2001:db8:{number}a::1")
        send_from_afar(one, [("2001:db8:0a::2", "ff15::2", 7148, b"a")])
        assert len(take(daemon, 1, one.interface)) == 1
        assert daemon.client.stop_endpoint(other.interface).stats.frame_count == 0


def test_every_kind_of_reader_gets_the_source_and_the_kernels_time(daemon, out):
    endpoint = capture(daemon, "127.0.0.2:0")
    assert endpoint.clock == Endpoint.KERNEL
    # Linux turns its timestamps on in the background, and until then stamps at the read.
    with daemon.client.subscribe("udp", timeout=PATIENCE) as probe:
        def stamped_on_arrival():
            with daemon.paused():
                before = time.time_ns()
                out.sendto(b"", address_of(endpoint))
                after = time.time_ns()
            return before <= next(probe.frames(1)).receive_time_ns <= after
        eventually(stamped_on_arrival)

    stream = daemon.watch_frames("udp", include_payload=True)
    watch = daemon.start_ctl("--json", "watch", "udp", "--count=1", "--payload")
    watch.stdout.readline()
    source = "%s:%d" % out.getsockname()
    with daemon.client.subscribe("udp", lossy=True, timeout=PATIENCE) as lossy:
        out.sendto(b"hello", address_of(endpoint))
        (batch,) = lossy.batches(1)
        assert (batch.sources, bytes(batch[0])) == ([out.getsockname()], b"hello")
    (frame,), _ = take_frames(stream, 1)
    assert (frame.source, frame.payload, frame.HasField("immediate")) == (source, b"hello", False)
    assert json.loads(finish(watch)[0])["frames"][0]["source"] == source
    assert f"{endpoint.destinations[0]}, " in daemon.ctl("get", "udp").stdout


@pytest.mark.parametrize("stall", ["reader", "daemon", "none"])
def test_under_overload_every_datagram_is_a_frame_or_a_counted_drop(out, stall):
    total = count(20_000, 1_000_000)
    with Daemon("--socket-buffer=64KiB") as daemon:
        endpoint = capture(daemon, "127.0.0.2:0", "127.0.0.3:0", slot_bytes=1000, slot_count=64,
                           readers=["r"] * (stall == "reader"))
        targets = [address_of(endpoint, 0), address_of(endpoint, 1)]

        def flood():
            for number in range(total):
                out.sendto(bytes(1001 if number % 7 == 0 else 1000), targets[number % 2])
        if stall == "daemon":
            with daemon.paused():
                flood()
        else:
            flood()

        def blames_the_reader():
            nonlocal total
            out.sendto(bytes(1000), targets[0])
            total += 1
            return daemon.get("udp").stats.drops["reader_blocking"]
        # The flood may have been over before the worker has run out of slots.
        if stall == "reader":
            eventually(blames_the_reader)
        stats = daemon.client.stop_endpoint("udp").stats
        assert accounted_for(stats) == total
        assert stats.drops["too_large"] > 0
        full = "reader_blocking" if stall == "reader" else "socket_overflow"
        assert stats.drops[full] > 0 or stall == "none"
        if stall == "reader":
            assert stats.frame_count == 64 and stats.drops["discarded"] > 0


def test_a_stalled_reader_gets_what_waited_once_it_goes_on(daemon, out):
    target = address_of(capture(daemon, "127.0.0.2:0", slot_count=4))
    for number in range(50):
        out.sendto(bytes([number]), target)
    eventually(lambda: daemon.reader("udp").blocking)
    assert [data[0] for _, _, data in take(daemon, 50)] == list(range(50))


def test_a_datagram_that_is_too_large_is_counted_and_harms_no_other(daemon, out):
    target = address_of(capture(daemon, "127.0.0.2:0", slot_bytes=64, slot_count=8))
    chance = random.Random(2)
    for _ in range(30):
        sent = [chance.randbytes(chance.choice([64, 64, 65, 5000])) for _ in range(12)] + [b"end"]
        with daemon.paused():
            for data in sent:
                out.sendto(data, target)
        fitting = [data for data in sent if len(data) <= 64]
        assert [data for _, _, data in take(daemon, len(fitting))] == fitting
    endpoint = daemon.get("udp")
    assert accounted_for(endpoint.stats) == 30 * 13
    assert "up to 5000 bytes were dropped, since a slot holds 64" in endpoint.notes[-1]


@pytest.mark.parametrize("width, order", [(1, "big"), (3, "little"), (8, "big"), (8, "little")])
def test_each_destinations_counter_shows_gaps_and_reordering(daemon, out, width, order):
    daemon.ctl_json("create", "udp", "--transport=udp", "--destination=127.0.0.2:0",
                    "--destination=127.0.0.3:0", f"--counter-bytes={width}", "--counter-offset=2",
                    f"--counter-byte-order={order}")
    endpoint = daemon.get("udp")
    for channel, numbers in enumerate([[-2, -1, 0, 1, 4, 5], [10, 12, 11, 13]]):
        for number in numbers:
            counter = (number % 256 ** width).to_bytes(width, order)
            out.sendto(b"ab" + counter + b"cd", address_of(endpoint, channel))
            out.sendto(b"ab", address_of(endpoint, channel))
    stats = await_all(daemon, 20)
    assert (stats.counter_gap_count, stats.counter_missing_count,
            stats.counter_backward_count) == (2, 3, 1)


def test_a_reset_keeps_the_port_and_a_stop_frees_it(daemon, out):
    before = capture(daemon, "127.0.0.2:0")
    assert capture(daemon, "127.0.0.2:0").id == before.id
    out.sendto(b"a", address_of(before))
    after = daemon.reset("udp")
    assert (after.state, after.destinations) == (Endpoint.RTR, before.destinations)
    out.sendto(b"b", address_of(before))
    daemon.client.stop_endpoint("udp")
    assert [data for _, _, data in take(daemon, None)] == [b"a", b"b"]
    capture(daemon, *before.destinations, name="next")


def test_what_cannot_work_is_refused_and_changes_nothing(daemon, out):
    capture(daemon, "127.0.0.2:7000")
    daemon.create("rc")
    taken = "%s:%d" % out.getsockname()
    before = daemon.resources()
    for destinations, fields, kind, words in [
            ([], {}, rdmad.InvalidArgumentError, "needs a destination"),
            (["239.1.1\x1b:7"], {}, rdmad.InvalidArgumentError, r"239.1.1\\x1b:7.* is not IP:PORT"),
            (["239.1.1.0+255:7", "239.1.2.0:7"], {}, rdmad.InvalidArgumentError, "more than 256"),
            (["239.1.1.0+3:7", "239.1.1.2:7"], {}, rdmad.InvalidArgumentError, "overlap"),
            (["203.0.113.1:7000"], {}, rdmad.InvalidArgumentError, "not an address of this host"),
            (["127.0.0.2:7001", taken], {}, rdmad.FailedPreconditionError, f"{taken}.*holds that"),
            (["127.0.0.2:7000"], {}, rdmad.FailedPreconditionError, "holds that port"),
            (["127.0.0.2:0"], {"engine": "verbs"}, rdmad.FailedPreconditionError, "no RDMA device"),
            (["127.0.0.2:0"], {"region": {"size_bytes": 64}}, rdmad.InvalidArgumentError, "region"),
            (["127.0.0.2:0"], {"options": {"counter_offset_bytes": 1}}, rdmad.InvalidArgumentError,
             "counter_bytes is 0"),
            (["127.0.0.2:0"], {"options": {"counter_bytes": 2, "counter_offset_bytes": 2**32 - 1}},
             rdmad.InvalidArgumentError, "past the end")]:
        with pytest.raises(kind, match=words):
            capture(daemon, *destinations, name="bad", **fields)
    with pytest.raises(rdmad.InvalidArgumentError, match="give transport UDP"):
        daemon.client.create_endpoint("bad", destinations="127.0.0.2:0")

    client = daemon.client
    for call in [lambda: client.send("udp"),
                 lambda: client.write("udp", b"x"),
                 lambda: client.connect_endpoint("udp", remote=daemon.get("rc").local,
                                                 replace=True),
                 lambda: client.connect_endpoint("udp", peer=daemon.target, peer_name="rc"),
                 lambda: client.connect_endpoint("rc", peer=daemon.target, peer_name="udp")]:
        with pytest.raises(rdmad.FailedPreconditionError, match="UDP endpoint only receives"):
            call()
    assert "takes plain UDP" in daemon.ctl("send", "udp").stderr
    assert daemon.resources() == before
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.2", 7001))
