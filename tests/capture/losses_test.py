"""Readers of plain UDP are told of every datagram that the endpoint has dropped, once."""

import struct

import pytest
import rdmad
from capturing import accounted_for, address_of, await_all, capture

from tests.support.harness import PATIENCE, Daemon, eventually

COUNTER = {"counter_bytes": 8, "counter_byte_order": "little"}


def numbered(number, size=1000):
    return struct.pack("<Q", number).ljust(size, b"x")


@pytest.mark.parametrize("options", [{}, COUNTER], ids=["plain", "counter"])
@pytest.mark.parametrize("stall", ["daemon", "reader"])
def test_each_drop_is_told_in_its_place_and_named_for_its_cause(out, stall, options):
    with Daemon("--socket-buffer=64KiB") as daemon:
        target = address_of(capture(daemon, "127.0.0.2:0", slot_bytes=1000, options=options,
                                    slot_count=16 if stall == "reader" else 1024))
        subscription = daemon.client.subscribe("udp", reader="r", on_loss="ignore", timeout=0.01)
        frames, sent = [], 0

        def send(many):
            nonlocal sent
            for sent in range(sent + 1, sent + many + 1):
                out.sendto(numbered(sent + 1, 1001 if sent % 7 == 0 else 1000), target)

        def has_all():
            with pytest.raises(rdmad.DeadlineExceededError):
                frames.extend(subscription.frames())
            return len(frames) + subscription.lost_count == sent

        for _ in range(3):
            if stall == "reader":
                # The reader is known for the cause once a datagram has found no slot.
                blocked = daemon.get("udp").stats.drops["reader_blocking"]
                eventually(lambda: send(5) or
                           daemon.get("udp").stats.drops["reader_blocking"] > blocked)
                send(500)
            else:
                with daemon.paused():
                    send(500)
            # No frame follows these drops, and yet they are told.
            eventually(has_all)
        send(2)
        eventually(has_all)

        numbers = [1] + [int(frame.data[:8].view("<u8")[0]) for frame in frames]
        assert [frame.lost_before for frame in frames] == [
            number - before - 1 for before, number in zip(numbers, numbers[1:])]
        full = "reader_blocking" if stall == "reader" else "socket_overflow"
        assert {event.reason for frame in frames for event in frame.events if event.is_loss} == {
            "too_large", full}
        assert {name for name, many in daemon.get("udp").stats.drops.items() if many} == {
            "too_large", full}


def test_a_waiting_loop_is_warned_of_datagrams_that_are_too_large(daemon, out):
    target = address_of(capture(daemon, "127.0.0.2:0", slot_bytes=100))
    frames = daemon.client.frames("udp", on_loss="raise", timeout=PATIENCE)
    out.sendto(bytes(101), target)
    with pytest.raises(rdmad.LossError, match="lost 1 frames.*too_large.*larger slot_bytes"):
        next(frames)


def test_what_a_stop_discards_is_told_after_the_last_frame(daemon, out):
    target = address_of(capture(daemon, "127.0.0.2:0", slot_count=4))
    for number in range(10):
        out.sendto(numbered(number), target)
    await_all(daemon, 4)
    assert accounted_for(daemon.client.stop_endpoint("udp").stats) == 10
    with pytest.warns(rdmad.LossWarning, match="lost 6 frames: dropped as discarded"):
        assert len(list(daemon.client.frames("udp", reader="r"))) == 4


@pytest.mark.parametrize("payloads", ["shared", "stream"])
def test_a_forgotten_loop_is_skipped_ahead_and_costs_a_named_reader_nothing(daemon, out, payloads):
    # More in all than gRPC buffers for a stream.
    size = 60_000
    target = address_of(capture(daemon, "127.0.0.2:0", slot_count=16))
    forgotten = daemon.client.frames("udp", payloads=payloads, timeout=PATIENCE)
    named = daemon.client.frames("udp", reader="r", on_loss="raise", timeout=PATIENCE)
    for number in range(500):
        out.sendto(numbered(number, size), target)
        assert bytes(next(named).data) == numbered(number, size)
        if number == 0:
            kept = next(forgotten)
    assert await_all(daemon, 500).frame_count == 500

    frames = [kept]
    with pytest.warns(rdmad.LossWarning, match="skipped ahead.*reader="):
        while frames[-1].sequence < 499:
            frames.append(next(forgotten))
        forgotten.close()
    assert all(bytes(frame.data) == numbered(frame.sequence, size) for frame in frames)
    assert len(frames) + sum(frame.lost_before for frame in frames) == 500


def test_drops_behind_a_slow_reader_are_named_for_it(out):
    with Daemon("--socket-buffer=64KiB") as daemon:
        target = address_of(capture(daemon, "127.0.0.2:0", slot_bytes=1000, slot_count=16))
        frames = daemon.client.frames("udp", reader="r", on_loss="ignore", timeout=PATIENCE)
        eventually(lambda: out.sendto(numbered(0), target) and daemon.reader("udp").blocking)
        for _ in range(300):
            for _ in range(3):
                out.sendto(numbered(0), target)
            next(frames)
            # A worker that is kept from a free slot is a true overflow.
            eventually(lambda: daemon.reader("udp").blocking)
        drops = daemon.get("udp").stats.drops
        assert drops["reader_blocking"] > 10 * drops["socket_overflow"]


def test_what_a_reset_has_discarded_does_not_excuse_a_later_gap(daemon, out):
    endpoint = capture(daemon, "127.0.0.2:0", "127.0.0.3:0", slot_count=4, options=COUNTER)
    for number in range(100, 130):
        out.sendto(numbered(number), address_of(endpoint))
    await_all(daemon, 4)
    daemon.reset("udp")
    for number in (0, 1, 20):
        out.sendto(numbered(number), address_of(endpoint))
    frames = daemon.client.frames("udp", reader="r", count=7, on_loss="ignore", timeout=PATIENCE)
    assert [frame.lost_before for frame in frames] == [0, 0, 0, 0, 26, 0, 18]
