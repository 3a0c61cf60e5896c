"""Subscribe, StopEndpoint and DeleteReader, through the generated stubs."""

import json
import signal

import pytest
from rdmad.v1 import control_pb2, data_pb2

from tests.support.harness import (Code, Endpoint, count, eventually, finish, pattern, refused,
                                   take_frames)
from tests.support.raw_reader import RawReader


def test_columns_describe_frames_in_shared_memory(daemon):
    daemon.pair()
    reader = RawReader(daemon, "in", lossless=True)
    assert reader.trailer() == (daemon.get("in").id, 0) == (reader.attachment.endpoint_id, 0)
    watch = daemon.watch_frames("in")
    for payload, immediate in ((b"", None), (b"hello", 0), (bytes(4096), 0xFFFFFF07)):
        daemon.send("out", payload=payload, immediate=immediate)
        batch, frame = next(reader.stream), next(watch).frames[0]
        assert batch == data_pb2.SubscribeResponse(
            kind="MESSAGE",
            sequences=[frame.sequence], offsets_bytes=[frame.offset_bytes],
            lengths_bytes=[len(payload)], immediates=[immediate or 0],
            has_immediates=[immediate is not None], channels=[frame.channel],
            receive_times_ns=[frame.receive_time.ToNanoseconds()], integrities=["VERIFIED"],
            end_sequence=frame.sequence + 1)
        assert reader.slots[frame.offset_bytes:][:len(payload)] == payload
    reader.kill()


def test_a_stalled_lossless_reader_is_named_and_its_death_frees_the_sender(daemon):
    daemon.create("cam", slot_count=16)
    stalled = daemon.start_ctl("watch", "cam", "--lossless")
    assert stalled.stderr.readline().startswith("watching")
    stalled.send_signal(signal.SIGSTOP)
    other = daemon.start_ctl("--json", "watch", "cam", "--reader=r", "--count=200", "--verify",
                             "--quiet")
    assert "reader r is new" in other.stderr.readline()
    sender = daemon.start_pattern("cam", 200, 1000)

    eventually(lambda: daemon.reader("cam", "#1").blocking
               and daemon.reader("cam", "r").delivered_count == 16)
    assert (daemon.get("cam").stats.frame_count, sender.poll()) == (16, None)
    (line,) = (x for x in daemon.ctl("get", "cam").stdout.splitlines() if "EVERY SLOT" in x)
    assert "#1 (lossless, from ipv4:127.0.0.1:" in line

    stalled.kill()
    finish(sender)
    assert json.loads(finish(other)[0]) == {
        "frameCount": 200, "byteCount": 200_000, "missedCount": 0, "damagedCount": 0,
        "lostCount": 0, "wrongCount": 0}
    assert (daemon.reader("cam").delivered_count, daemon.reader("cam").attached) == (200, False)


def test_a_named_reader_resumes_at_its_first_unreleased_frame(daemon):
    daemon.pair(readers=["r"])
    for number in range(5):
        daemon.send("out", payload=b"%d" % number)
    first = RawReader(daemon, "in", reader="r")
    assert [payload for _, payload in first.take(5)] == [b"0", b"1", b"2", b"3", b"4"]
    first.say(release_before=2)
    first.close_own_side()
    assert list(first.stream) == []
    assert daemon.reader("in").pending_count == 3

    second = RawReader(daemon, "in", reader="r")
    assert second.take(3)[0] == (2, b"2") and not second.attachment.reader_is_new
    third = RawReader(daemon, "in", reader="r")
    with refused(Code.ABORTED, "another client has attached"):
        next(second.stream)
    assert third.attachment.first_sequence == 2
    third.kill()


def test_releasing_twice_or_what_was_never_held_harms_nobody(daemon):
    daemon.pair(slot_count=4)
    careless, careful = (RawReader(daemon, "in", reader=name) for name in ("careless", "careful"))
    for number in range(4):
        daemon.send("out", payload=b"%d" % number)
    careless.take(4)
    for sequence in (5, 2**64 - 1, 3, 3, 1, 4, 4, 99):
        careless.say(release_before=sequence)
    eventually(lambda: daemon.reader("in", "careless").ignored_release_count == 3)
    assert daemon.reader("in", "careless").delivered_count == 4

    fifth = daemon.start_send("out", payload=b"4")
    assert daemon.reader("in", "careful").blocking
    assert [payload for _, payload in careful.take(4)] == [b"0", b"1", b"2", b"3"]
    assert not fifth.done()
    careful.say(release_before=1)
    fifth.result()
    assert careless.take(1) == [(4, b"4")]


def test_a_stop_lets_readers_finish_and_a_delete_waits_for_them(daemon):
    daemon.pair(readers=["r"])
    watch, lossy = daemon.watch_frames("in"), RawReader(daemon, "in")
    lossy.close_own_side()
    daemon.send("out", payload=b"last")
    eventually(lambda: daemon.reader("in", "r").pending_count == 1)
    delete_reader = control_pb2.DeleteReaderRequest(name="in", reader="r")
    for call in (lambda: daemon.delete("in"), lambda: daemon.control.DeleteReader(delete_reader)):
        with refused(Code.FAILED_PRECONDITION, 'reader "r" has 1 frames', "force"):
            call()
    assert daemon.get("in").state == Endpoint.RTS

    for _ in range(2):
        stopped = daemon.ctl_json("stop", "in")
        assert (stopped["state"], stopped["stats"]["frameCount"]) == ("STOPPED", "1")
    for call in (daemon.reset, daemon.send):
        with refused(Code.FAILED_PRECONDITION, "stopped for good"):
            call("in")
    assert [len(batch.frames) for batch in watch] == [1]
    assert [(list(b.sequences), b.last) for b in lossy.stream] == [([0], False), ([], True)]

    late = RawReader(daemon, "in", reader="r")
    assert late.take(1) == [(0, b"last")] and next(late.stream).last
    late.say(release_before=1)
    assert list(late.stream) == []
    assert daemon.delete("in").readers[0].delivered_count == 1


def test_a_forced_delete_tells_the_reader_and_leaves_its_frames_readable(daemon):
    daemon.pair()
    kicked, last = (RawReader(daemon, "in", lossless=True) for _ in range(2))
    daemon.send("out", payload=b"held")
    assert kicked.take(1) == last.take(1) == [(0, b"held")]
    assert daemon.ctl_json("delete", "in", "--reader=#1", "--force")["pendingCount"] == "1"
    with refused(Code.ABORTED, "was deleted"):
        next(kicked.stream)
    daemon.ctl_json("delete", "in", "--force")
    with refused(Code.NOT_FOUND, "1 frames that this reader had not released"):
        next(last.stream)
    last.say(release_before=1)
    assert last.slots[:4] == b"held"


def test_a_frame_above_the_message_limit_comes_in_pieces(daemon):
    size = (7 << 20) + 5
    daemon.create("cam", slot_bytes=size, slot_count=2)
    watch = daemon.watch_frames("cam", include_payload=True)
    frames = daemon.client.frames("cam", payloads="stream", count=1)
    ctl = daemon.start_ctl("watch", "cam", "--lossless", "--in-stream", "--verify", "--count=1")
    assert ctl.stderr.readline().startswith("watching")
    finish(daemon.start_pattern("cam", 1, size))

    pieces, _ = take_frames(watch, 3)
    assert [(p.sequence, p.length_bytes, p.payload_offset_bytes) for p in pieces] == [
        (0, size, offset << 20) for offset in (0, 3, 6)]
    assert [b"".join(p.payload for p in pieces)] == [f.data.tobytes() for f in frames] == [
        pattern(0, size)]
    finish(ctl)


@pytest.mark.parametrize("payloads", ["shared", "stream"])
def test_a_lossy_reader_never_sees_a_torn_slot_and_counts_exactly(daemon, payloads):
    total, size = count(300, 1500), 65536
    daemon.create("cam", slot_bytes=size, slot_count=4)
    flags = ["--in-stream"] if payloads == "stream" else []
    ctl = daemon.start_ctl("--json", "watch", "cam", "--verify", "--quiet", f"--count={total}",
                           *flags)
    assert ctl.stderr.readline().startswith("watching")
    racing, stalled = (daemon.client.subscribe("cam", lossy=True, payloads=payloads)
                       for _ in range(2))
    sender = daemon.start_pattern("cam", total, size)
    for subscription in (racing, stalled):
        expected = 0
        for frame in subscription:
            assert frame.sequence == expected + frame.missed
            assert frame.data.tobytes() == pattern(frame.sequence << 8, size)
            expected = frame.sequence + 1
            if expected == total:
                break
        name = subscription.attachment.reader
        eventually(lambda: daemon.reader("cam", name).missed_count == subscription.missed_count)
        assert daemon.reader("cam", name).delivered_count == total - subscription.missed_count
        # Before the stalled one has read anything.
        sender.wait()
    assert sender.returncode == 0 and stalled.missed_count > 0
    summary = json.loads(ctl.communicate()[0])
    assert (summary["frameCount"] + summary["missedCount"], summary["wrongCount"]) == (total, 0)


@pytest.mark.parametrize("fields, code, words", [
    ({"name": "none"}, Code.NOT_FOUND, "no endpoint"),
    ({"name": ""}, Code.INVALID_ARGUMENT, "name is"),
    ({"name": "cam", "reader": "#1\n"}, Code.INVALID_ARGUMENT, r'"#1\n"'),
    ({"name": "cam", "reader": "r", "channels": [256]}, Code.INVALID_ARGUMENT, "0 to 255"),
    ({"name": "cam", "reader": "r", "gather_time": {"seconds": 2}}, Code.INVALID_ARGUMENT, "to 1s"),
    ({"name": "cam", "reader": "r", "generation": 1}, Code.ABORTED, "stale"),
])
def test_a_refused_attachment_makes_no_reader(daemon, fields, code, words):
    before = daemon.create("cam")
    with refused(code, words):
        RawReader(daemon, **fields)
    with refused(Code.INVALID_ARGUMENT, "without a request"):
        next(daemon.data.Subscribe(iter([])))
    with refused(Code.INVALID_ARGUMENT, "a reader is"):
        daemon.create("other", readers=["a b"])
    assert daemon.list() == [before]
