"""What a user of each vendor's NIC sees."""

import pytest
import rdmad

from tests.support.harness import NEAR, Daemon, Endpoint, assert_carries, take_frames
from tests.support.hosts import Wire


def through(vendor, *flags):
    return Daemon(*flags, launcher=["tests/vendors/through", vendor])


@pytest.mark.parametrize("vendor", ["broadcom", "intel"])
def test_a_new_qpn_is_told_and_reaches_the_peer(vendor):
    with through(vendor) as daemon:
        before = daemon.create("in", options={"inline_bytes": 1024}).local.qpn
        after = daemon.reset("in")
        assert after.state == Endpoint.INIT
        assert f"the QPN has changed from {before} to {after.local.qpn}" in after.notes[0]
        assert after.options.inline_bytes == (64 if vendor == "broadcom" else 512)

        target = daemon.connect("in", listen=f"{NEAR}:0").link.target
        for name in ("first", "second"):
            daemon.create(name)
            daemon.connect(name, dial=target)
            assert_carries(daemon, name, daemon, "in")
            daemon.delete(name)
            daemon.await_error("in")


def test_intel_has_no_lid_and_room_for_headers():
    with Wire(9, mtu=4096) as wire, through("intel") as daemon:
        made = daemon.create("cam", wire.near,
                             options={"rnr_timer": {"nanos": 10**7}, "service_level": 3})
        assert (made.local.lid, made.local.mtu_bytes) == (0, 2048)
        assert "ignores options.ack_timeout" in made.notes[0]
        assert "ignores options.service_level" in made.notes[1]


def test_intels_writes_never_pass_for_messages():
    with through("intel") as daemon:
        daemon.pair(slot_count=2, region={"page_bytes": 64, "page_count": 8, "remote_write": True})
        stream = daemon.watch_frames("in", include_payload=True)
        for number in range(8):
            data = bytes([number]) * 64
            if number % 3 == 0:
                daemon.send("out", payload=data, immediate=0)
            else:
                daemon.client.write("out", data, remote_offset=number * 64,
                                    immediate=number << 8)
            (frame,) = take_frames(stream, 1)[0]
            assert (frame.kind, frame.integrity, frame.payload) == (
                rdmad.Kind.PAGE if number % 3 else rdmad.Kind.MESSAGE, rdmad.Integrity.VERIFIED,
                data)


def test_the_receives_last_a_millisecond_while_there_is_memory_to_spare():
    with through("connectx", "--max-memory=64MiB") as daemon:
        first, second = (daemon.create(name, profile="surf") for name in "ab")
        assert (first.slot_count, first.options.receive_depth) == (2752, 1376)
        assert 256 < second.slot_count < 2752
        assert daemon.create("c", slot_bytes=9000, slot_count=64).options.receive_depth == 16
