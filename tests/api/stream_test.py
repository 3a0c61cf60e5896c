"""Data/SendStream, and sends that gather."""

import contextlib
import random
import threading

import pytest
import rdmad

from tests.support.harness import Code, count, eventually, refused, take_frames

REGION = {"size_bytes": 4096, "local_write": True}


def test_messages_arrive_in_order(daemon):
    daemon.pair(slot_count=2048, readers=["r"])
    rng = random.Random(1)
    payloads = [rng.randbytes(rng.choice([0, 1, 48, 49, 4096])) for _ in range(count(300, 2000))]
    with daemon.client.send_stream("out") as sender:
        for number, payload in enumerate(payloads):
            sender.send(payload, immediate=number)
        sender.flush()
        assert sender.acknowledged_count == len(payloads)
    frames = daemon.client.frames("in", reader="r", count=len(payloads))
    assert [(f.immediate, f.data.tobytes()) for f in frames] == list(enumerate(payloads))
    with pytest.raises(rdmad.FailedPreconditionError, match="closed"):
        sender.send()


def test_a_stalled_peer_holds_the_caller_back_and_a_reset_tells_each_fate(daemon):
    daemon.pair(slot_bytes=65536, slot_count=4, readers=["r"], options={
        "rnr_timer": {"nanos": 20_000_000}})
    sender = daemon.client.send_stream("out")

    def flood():
        with contextlib.suppress(rdmad.AbortedError):
            while sender.written_count < 2000:
                sender.send(bytes(65536))

    thread = threading.Thread(target=flood)
    thread.start()
    eventually(lambda: daemon.get("in").stats.frame_count == 4 and sender.written_count > 20)
    # Each of these is a round trip through the daemon, in which a stream could run ahead.
    for _ in range(50):
        daemon.get("out")
    daemon.reset("out")
    thread.join()
    with pytest.raises(rdmad.AbortedError, match="outcome unknown: the endpoint was reset"):
        sender.close()
    assert sender.acknowledged_count <= 4 < sender.acknowledged_count + sender.unknown_count <= 32
    assert sender.written_count < 400


def test_a_refused_request_ends_the_stream_after_those_before_it(daemon):
    daemon.pair()
    good, bad = {"payload": b"x"}, {"payload": bytes(4097)}
    call = daemon.start_stream({"name": "out", "messages": [good] * 3},
                               {"messages": [good, bad]}, {"messages": [good]})
    responses = []
    with refused(Code.INVALID_ARGUMENT, "after 3 messages", "not sent", "at most 4096"):
        responses.extend(call)
    last = responses[-1]
    assert (last.acknowledged_count, last.unknown_count, last.last) == (3, 0, True)
    assert daemon.get("in").stats.frame_count == 3


def test_a_stream_is_tied_to_one_connection(daemon):
    daemon.create("in")
    daemon.create("out")
    daemon.dial("out", daemon, "in")
    sender = daemon.client.send_stream("out")
    with pytest.raises(rdmad.AbortedError, match="not sent"), sender:
        sender.send(b"first")
        sender.flush()
        daemon.reset("in")
        daemon.await_link("out", connections=2)
        sender.send(b"second")
    assert (sender.acknowledged_count, sender.unknown_count) == (1, 0)
    assert daemon.get("in").stats.frame_count == 1


def test_bad_streams_are_refused(daemon):
    daemon.pair()
    daemon.create("idle")
    for request, code, words in [
        ({"name": "ghost"}, Code.NOT_FOUND, "no endpoint"),
        ({"name": "idle"}, Code.FAILED_PRECONDITION, "connect it first"),
        ({"name": "out", "generation": 1}, Code.ABORTED, "stale"),
        ({"name": "out", "messages": [{}] * 4097}, Code.INVALID_ARGUMENT, "4096"),
        ({"name": "out", "messages": [{"ranges": [{}]}]}, Code.FAILED_PRECONDITION, "region"),
    ]:
        with refused(code, words):
            list(daemon.start_stream(request))
    assert daemon.get("out").stats.sent_count == 0


def test_a_send_gathers_ranges_of_the_region(daemon):
    daemon.pair(sender_region=REGION)
    data = random.Random(2).randbytes(4096)
    daemon.client.map_region("out", writable=True)[:] = list(data)
    stream = daemon.watch_frames("in", include_payload=True)
    ranges = [(4000, 96), (7, 0), (0, 3000)]
    daemon.client.send("out", ranges=ranges)
    with daemon.client.send_stream("out") as sender:
        sender.send(b"between")
        sender.send(ranges=[(5, 2), (1, 3)])
    assert [frame.payload for frame in take_frames(stream, 3)[0]] == [
        data[4000:] + data[:3000], b"between", data[5:7] + data[1:4]]
    for fields, words in [({"ranges": [(0, 1)] * 4}, "gather_ranges"),
                          ({"ranges": [(4096, 1)]}, "past the end"),
                          ({"ranges": [(0, 4096), (0, 1)]}, "at most 4096"),
                          ({"ranges": [(0, 1)], "payload": b"x"}, "ranges")]:
        with pytest.raises(rdmad.InvalidArgumentError, match=words):
            daemon.client.send("out", **fields)
