"""Readers and recordings that start with frames that have come."""

import datetime

import pytest
import rdmad

from tests.support.harness import Code, eventually, finish, pattern, refused


def sequences(daemon, count=None, **arguments):
    frames = list(daemon.client.frames("cam", count=count, **arguments))
    assert all(frame.data.tobytes() == pattern(frame.immediate, 100) for frame in frames)
    return [frame.sequence for frame in frames]


@pytest.fixture
def lapped(daemon):
    """It has had 40 frames in 16 slots, and is stopped."""
    daemon.create("cam", slot_count=16)
    finish(daemon.start_pattern("cam", 40, 100))
    assert daemon.client.stop_endpoint("cam").history_count == 8
    return daemon


@pytest.mark.parametrize("manner", [{}, {"lossy": True}, {"payloads": "stream"}, {"copy": False}])
def test_a_reader_starts_at_the_oldest_frame_or_at_a_number(lapped, manner):
    def starting(start):
        return [frame.sequence for frame in lapped.client.frames("cam", start=start, **manner)]

    assert starting("oldest") == starting(32) == list(range(32, 40))
    assert (starting(38), starting(40)) == ([38, 39], [])
    with pytest.warns(rdmad.LossWarning, match="before 32 are no longer kept"):
        assert starting(31) == list(range(32, 40))


def test_a_start_that_cannot_be_leaves_no_reader(lapped):
    future = datetime.datetime.now() + datetime.timedelta(hours=1)
    for start, error, words in ((3, rdmad.LossError, "no longer kept"),
                                (datetime.timedelta(hours=1), rdmad.LossError, "no longer kept"),
                                (41, rdmad.InvalidArgumentError, "has not come"),
                                (future, rdmad.InvalidArgumentError, "in the future"),
                                (-5, rdmad.InvalidArgumentError, "from 0"),
                                ("10s", rdmad.InvalidArgumentError, "timedelta")):
        with pytest.raises(error, match=words):
            lapped.client.frames("cam", reader="r", start=start, on_loss="raise")
        assert not lapped.get("cam").readers


def test_a_named_reader_starts_there_once(lapped):
    assert sequences(lapped, 3, reader="r", start="oldest") == [32, 33, 34]
    assert sequences(lapped, 1, reader="r", start="oldest") == [35]
    with pytest.raises(rdmad.FailedPreconditionError, match="goes on where it is"):
        lapped.client.frames("cam", reader="r", start=33)
    assert lapped.reader("cam").pending_count == 4


def test_a_reader_starts_at_a_time_and_is_told_of_the_losses_since(daemon):
    daemon.pair("cam", options={"counter_bits": "31:8"})
    for number in (0, 2, 3, 7):
        if number == 3:
            then = datetime.datetime.now()
        daemon.send("out", payload=pattern(number << 8, 100), immediate=number << 8)
    eventually(lambda: daemon.get("cam").stats.frame_count == 4)
    frames = daemon.client.frames("cam", start=then, count=2, on_loss="ignore")
    assert [(frame.sequence, frame.lost_before) for frame in frames] == [(2, 0), (3, 3)]
    assert sequences(daemon, 4, start=datetime.timedelta(days=1), on_loss="ignore") == [0, 1, 2, 3]
    events = daemon.client.get_endpoint("cam", event_count=2).events
    assert [event.lost_count for event in events] == [1, 3]


def test_the_history_is_on_top_of_the_slots_that_readers_need(daemon):
    usual = daemon.create("usual")
    for name, options in (("a", {"history_bytes": "8MiB"}),
                          ("b", {"history_time": 2, "frame_rate": 1024})):
        made = daemon.client.create_endpoint(name, address=usual.local.gid,
                                             options={**options, "udp_port": 0})
        assert (made.slot_count - usual.slot_count, made.history_count - usual.history_count,
                made.options.receive_depth) == (2048, 2048, usual.options.receive_depth)
    for fields, words in (({"options": {"history_time": {"seconds": 1}}}, "frame_rate"),
                          ({"options": {"history_bytes": 1}, "slot_count": 8}, "give one"),
                          ({"options": {"history_bytes": 1 << 63}}, "give less"),
                          ({"options": {"history_bytes": 1},
                            "region": {"page_bytes": 64, "page_count": 4}}, "more pages")):
        with refused(Code.INVALID_ARGUMENT, words):
            daemon.create("cam", **fields)


def test_pages_start_after_the_last_that_was_written_again(daemon):
    daemon.create("cam", region={"page_bytes": 128, "page_count": 4, "remote_write": True})
    finish(daemon.start_pattern("cam", 10, 128, "--write"))
    daemon.client.stop_endpoint("cam")
    frames = list(daemon.client.frames("cam", start="oldest"))
    assert [frame.sequence for frame in frames] == [6, 7, 8, 9]
    assert all(frame.data.tobytes() == pattern(frame.immediate, 128) for frame in frames)


def test_record_dumps_the_past_and_may_go_on(daemon, tmp_path):
    daemon.create("cam", slot_bytes=100, slot_count=200)
    finish(daemon.start_pattern("cam", 500, 100))

    def dumped(name):
        frames = list(rdmad.open_recording(tmp_path / name, on_loss="ignore"))
        assert all(frame.data.tobytes() == pattern(frame.immediate, 100) for frame in frames)
        return [frame.sequence for frame in frames]

    daemon.ctl_json("record", "cam", str(tmp_path / "a"), "--last=5KB")
    assert dumped("a") == list(range(450, 500))
    summary = daemon.ctl_json("record", "cam", str(tmp_path / "b"), "--last=1h", status=3)
    assert dumped("b") == list(range(400, 500)) and summary["events"][0]["reason"] == "not_kept"
    recorder = daemon.start_ctl("record", "cam", str(tmp_path / "c"), "--last=1KB", "--follow")
    assert recorder.stderr.readline().startswith("recording")
    finish(daemon.start_pattern("cam", 300, 100))
    daemon.client.stop_endpoint("cam")
    finish(recorder)
    assert dumped("c") == list(range(490, 800))
