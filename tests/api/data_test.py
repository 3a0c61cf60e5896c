"""Send and WatchFrames."""

import random
import time

from rdmad.v1 import data_pb2

from tests.support.harness import (FAR, Code, Endpoint, count, eventually, pattern, refused,
                                   take_frames)


def test_frames_carry_their_metadata_both_ways(daemon):
    daemon.pair(slot_bytes=10_000)
    plain, full = daemon.watch_frames("in"), daemon.watch_frames("in", include_payload=True)
    back = daemon.watch_frames("out", include_payload=True)
    messages = [(b"", None), (b"", 0), (b"hello", 0xFFFFFF07), (bytes(range(250)) * 40, None)]
    start = time.time_ns()
    for payload, immediate in messages:
        assert daemon.send("out", payload=payload, immediate=immediate).length_bytes == len(payload)
    daemon.send("in", payload=b"thanks")

    frames, _ = take_frames(full, 4)
    assert [(f.payload, f.immediate if f.HasField("immediate") else None)
            for f in frames] == messages
    assert [(f.sequence, f.channel, f.length_bytes) for f in frames] == [
        (0, 0, 0), (1, 0, 0), (2, 7, 5), (3, 0, 10_000)]
    slots = daemon.slot_files()[0].read_bytes()
    for frame in frames:
        assert frame.integrity == data_pb2.Frame.VERIFIED
        assert start <= frame.receive_time.ToNanoseconds() <= time.time_ns()
        assert slots[frame.offset_bytes:][:frame.length_bytes] == frame.payload
        frame.ClearField("payload")
    assert take_frames(plain, 4) == (frames, 0)
    assert take_frames(back, 1)[0][0].payload == b"thanks"

    received, sent = daemon.get("in").stats, daemon.get("out").stats
    assert (received.frame_count, received.byte_count) == (4, 10_005)
    assert (sent.sent_count, sent.sent_byte_count) == (4, 10_005)


def test_channels_filter(daemon):
    daemon.pair()
    stream = daemon.watch_frames("in", channels=[1, 3])
    for channel in (0, 1, 2, 3):
        daemon.send("out", immediate=0x100 | channel)
    assert [frame.sequence for frame in take_frames(stream, 2)[0]] == [1, 3]


def test_sends_at_once_each_arrive_once(daemon):
    daemon.pair()
    stream = daemon.watch_frames("in", include_payload=True)
    rng = random.Random(1)
    payloads = [rng.randbytes(rng.randrange(4097)) for _ in range(200)]
    for call in [daemon.start_send("out", payload=p, immediate=i) for i, p in enumerate(payloads)]:
        call.result()
    frames, _ = take_frames(stream, len(payloads))
    assert sorted((f.immediate, f.payload) for f in frames) == list(enumerate(payloads))


def test_a_stream_outlives_a_reset_and_ends_after_the_last_frame(daemon):
    daemon.pair()
    stream = daemon.watch_frames("in", include_payload=True)
    daemon.send("out", payload=b"before")
    daemon.reset("in")
    daemon.connect("out", peer={"target": daemon.target, "name": "in"}, replace=True)
    daemon.send("out", payload=b"after")
    assert daemon.delete("in").stats.frame_count == 2
    frames, _ = take_frames(stream, 2)
    assert [(f.sequence, f.payload) for f in frames] == [(0, b"before"), (1, b"after")]
    with refused(Code.NOT_FOUND, "was deleted"):
        next(stream)
    eventually(lambda: daemon.footprint()["mappings"] == 1)


def test_a_stalled_reader_does_not_slow_the_sender_and_learns_what_it_missed(daemon):
    total, size = count(1000, 10_000), 32768
    daemon.create("cam", slot_bytes=size, slot_count=32)
    stream = daemon.watch_frames("cam", include_payload=True)
    daemon.ctl_json("send", "cam", f"--from={FAR}", f"--count={total}", f"--size={size}")

    expected = missed = 0
    while expected < total:
        batch = next(stream)
        expected += batch.missed_count
        missed += batch.missed_count
        for frame in batch.frames:
            assert (frame.sequence, frame.immediate) == (expected, expected << 8)
            assert frame.payload == pattern(frame.immediate, size)
            expected += 1
    assert expected == total
    assert daemon.get("cam").stats.unread_count == missed > 0


def test_a_message_too_large_for_the_peer_is_refused_before_it_breaks_the_link(daemon):
    daemon.pair(slot_bytes=100)
    with refused(Code.INVALID_ARGUMENT, "101 bytes", "at most 100"):
        daemon.send("out", payload=bytes(101))
    daemon.send("out", payload=bytes(100))


def test_a_broken_connection_is_reported_to_the_sender_and_to_watchers(daemon):
    deaf = daemon.create("deaf").local
    daemon.create("out", FAR, options={"ack_timeout": {"nanos": 10**7}, "retry_count": 1})
    daemon.connect("out", remote=deaf)
    stream = daemon.watch_endpoints(name="out")
    next(stream)
    with refused(Code.UNAVAILABLE, "outcome unknown", "in 2 tries"):
        daemon.send("out")
    change = next(stream).endpoints[0]
    assert change.state == Endpoint.ERROR and "in 2 tries" in change.error
    with refused(Code.FAILED_PRECONDITION, "in ERROR", "reset"):
        daemon.send("out")
    assert daemon.reset("out").error == ""
