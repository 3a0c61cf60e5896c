"""rdmactl push and cat."""

import json
import random
import signal
import subprocess

import pytest

from tests.support.harness import count, eventually, finish

FIRST = 1 << 31


def start_cat(daemon, *flags):
    cat = daemon.start_ctl("cat", "in", *flags, text=False)
    assert cat.stderr.readline() == b"reading in\n"
    return cat


def test_a_file_larger_than_the_slots_crosses(daemon, tmp_path):
    daemon.pair(slot_bytes=1000, slot_count=16)
    data = random.Random(1).randbytes(count(300_001, 5_000_001))
    (tmp_path / "file").write_bytes(data)
    cat = start_cat(daemon)
    push = daemon.start_ctl("--json", "push", "out", str(tmp_path / "file"))
    assert finish(cat)[0] == data
    summary = json.loads(finish(push)[0])
    assert (summary["byteCount"], summary["messageCount"]) == (len(data), len(data) // 1000 + 2)


def test_a_reader_named_cat_keeps_streams_apart_until_they_are_read(daemon):
    daemon.pair(readers=["cat"])
    for text in ("", "second"):
        assert daemon.ctl("push", "out", "--message-bytes=4", input=text).returncode == 0
    for text in ("", "second"):
        result = daemon.ctl("cat", "in")
        assert (result.returncode, result.stdout) == (0, text)
    assert daemon.reader("in").pending_count == 0


@pytest.mark.parametrize("cut, words", [("interrupt", b"push was interrupted"),
                                        ("reset", b"the connection was reset")])
def test_both_ends_fail_if_the_stream_is_cut_short(daemon, cut, words):
    daemon.pair()
    cat = start_cat(daemon)
    push = daemon.start_ctl("push", "out", stdin=subprocess.PIPE)
    push.stdin.write("begun")
    push.stdin.flush()
    assert cat.stdout.read(5) == b"begun"
    if cut == "interrupt":
        push.send_signal(signal.SIGINT)
    else:
        eventually(lambda: daemon.get("out").stats.sent_count == 1)
        daemon.reset("in"), daemon.reset("out")
    error = finish(cat, 1)[1]
    assert b"cut short after 5 bytes" in error and words in error
    assert ("interrupted" if cut == "interrupt" else "not sent") in finish(push, 1)[1]


def test_a_push_that_is_held_up_can_be_interrupted_and_a_later_cat_sees_the_break(daemon):
    daemon.pair(slot_count=4, readers=["cat"], options={"rnr_timer": {"nanos": 20_000_000}})
    push = daemon.start_ctl("push", "out", "/dev/zero")
    eventually(lambda: daemon.get("in").stats.frame_count == 4)
    assert "waiting for the peer" in push.stderr.readline()
    push.send_signal(signal.SIGINT)
    assert "interrupted" in finish(push, 1)[1]
    daemon.reset("out")
    assert daemon.dial("out", daemon, "in", replace=True).first_sequence == 0
    assert daemon.get("in").first_sequence == 4
    assert "after 16384 bytes: the connection was reset" in daemon.ctl("cat", "in").stderr


@pytest.mark.parametrize("immediates, words", [([1 << 8], "not the start of a push"),
                                               ([FIRST, 2 << 8], "2 came where 1 was due"),
                                               ([FIRST, FIRST], "another push has begun")])
def test_cat_takes_only_a_whole_stream(daemon, immediates, words):
    daemon.pair(readers=["cat"])
    for immediate in immediates:
        daemon.send("out", payload=b"x", immediate=immediate)
    result = daemon.ctl("cat", "in")
    assert (result.returncode, result.stdout) == (1, "x" * (len(immediates) - 1))
    assert words in result.stderr
    assert daemon.reader("in").pending_count == 1


def test_cat_can_skip_to_the_next_push_and_the_reader_stays(daemon):
    daemon.pair(readers=["cat"])
    daemon.send("out", payload=b"stray")
    daemon.send("out", payload=b"rest", immediate=5 << 8)
    assert daemon.ctl("push", "out", input="whole").returncode == 0
    assert "--skip" in daemon.ctl("cat", "in").stderr
    result = daemon.ctl("cat", "in", "--skip")
    assert (result.returncode, result.stdout) == (0, "whole")
    assert "skipped 2 frames" in result.stderr
    assert daemon.reader("in", "cat").pending_count == 0


def test_push_says_what_is_wrong_and_sends_nothing(daemon):
    daemon.pair()
    daemon.create("idle")
    for arguments, words in [(["out", "/no/such"], 'cannot open "/no/such"'),
                             (["out", "/"], 'cannot read "/"'),
                             (["out", "--message-bytes=4097"], "allow 4096"),
                             (["idle"], "connect it first")]:
        result = daemon.ctl("push", *arguments, input="x")
        assert result.returncode == 1 and words in result.stderr
    assert daemon.get("in").stats.frame_count == 0
