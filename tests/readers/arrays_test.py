"""Whose the arrays are that the Python package gives, and how long they stay right."""

import contextlib
import sys
import threading

import numpy as np
import pytest
import rdmad
from rdmad.columns import Columns

from tests.support.harness import PATIENCE, eventually, finish, pattern, run

SIZE = 5000


def rows_of(item):
    return [item.data] if isinstance(item, rdmad.Frame) else list(item.array())


def patterns(count, size=SIZE):
    return [pattern(n << 8, size) for n in range(count)]


@pytest.mark.parametrize("form, payloads, slots", [
    ("frames", "shared", 2), ("frames", "stream", 16), ("batches", "shared", 16),
    ("batches", "stream", 2)])
def test_they_are_the_callers_own_and_never_stop_the_sender(daemon, form, payloads, slots):
    daemon.create("cam", slot_bytes=SIZE, slot_count=slots)
    items = getattr(daemon.client, form)("cam", count=60, payloads=payloads)
    sender = daemon.start_pattern("cam", 60 + slots * 2, SIZE)
    kept = []
    for item in items:
        kept.append(item)
        for row in rows_of(item):
            row[:8] = 0xEE
    finish(sender)
    assert [np.from_dlpack(row).tobytes() for item in kept for row in rows_of(item)] == [
        b"\xee" * 8 + sent[8:] for sent in patterns(60)]


def test_a_lossy_readers_are_too(daemon):
    daemon.pair()
    loops = [daemon.client.frames("in", lossy=True), daemon.client.batches("in", lossy=True)]
    daemon.send("out", payload=b"abc")
    for loop in loops:
        (row,) = rows_of(next(loop))
        row -= 32
        assert np.from_dlpack(row).tobytes() == b"ABC"


@pytest.mark.parametrize("keep", [
    lambda rows: rows[0], lambda rows: rows.view("<u2")[0].view("u1"),
    lambda rows: memoryview(rows[0]), lambda rows: np.from_dlpack(rows[0])],
    ids=["row", "other-dtype", "memoryview", "dlpack"])
def test_a_batchs_memory_is_used_again_only_when_nothing_is_left_of_it(daemon, keep):
    size = 200_000
    daemon.pair(slot_bytes=size)
    batches = daemon.client.batches("in", gather_time=0)
    kept, places = {}, set()
    for number in range(30):
        daemon.send("out", payload=pattern(number << 8, size))
        rows = next(batches).array()
        places.add(rows.ctypes.data)
        if number % 10 == 0:
            kept[number] = keep(rows)
        # With this in the way, malloc would not come back to the same place by itself.
        kept[number, "ballast"] = np.empty(size, np.uint8)
    assert [bytes(kept[number]) for number in (0, 10, 20)] == patterns(21, size)[::10]
    assert len(places) <= 6


LOCKS_AND_FORKS = """
import ctypes, os, sys, rdmad
frames = rdmad.Client(sys.argv[1]).frames("cam", reader="r", count=40)
# What mlockall does to the slots, within an ordinary user's limit.
mappings = [line.split()[0] for line in open("/proc/self/maps") if ".slots" in line]
assert mappings
for slots in mappings:
    start, end = (int(edge, 16) for edge in slots.split("-"))
    assert ctypes.CDLL(None).mlock(ctypes.c_void_p(start), ctypes.c_size_t(end - start)) == 0
hear, tell = os.pipe()
for frame in frames:
    assert int(frame.data[:8].view("<u8")[0]) == frame.sequence
    if frame.sequence == 7 and os.fork() == 0:
        os.close(tell)
        os.read(hear, 1)
        os._exit(frame.data[0])
os.write(tell, b"x")
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def test_they_stay_right_in_a_program_that_locks_its_memory_and_forks(daemon):
    daemon.create("cam", slot_count=4, readers=["r"])
    sender = daemon.start_pattern("cam", 40, 64)
    result = run(sys.executable, "-c", LOCKS_AND_FORKS, daemon.target)
    assert result.stdout == "7\n", result.stderr
    finish(sender)


def test_a_view_is_read_only_and_of_the_slot_until_the_loop_moves_on(daemon):
    daemon.pair()
    frames = daemon.client.frames("in", copy=False)
    daemon.send("out", payload=b"first", immediate=0x107)
    daemon.send("out")
    first = next(frames)
    assert (first.sequence, first.immediate, first.channel, first.length) == (0, 0x107, 7, 5)
    with daemon.slot_files()[0].open("r+b") as slots:
        slots.write(b"F")
    assert first.data.tobytes() == b"First"
    with pytest.raises(ValueError, match="read-only"):
        first.data[0] = 0
    with pytest.raises(ValueError, match="WRITEABLE"):
        first.data.flags.writeable = True
    with open("/proc/self/maps") as maps:
        assert {line.split()[1] for line in maps if ".slots" in line} == {"r--s"}

    second = next(frames)
    assert (second.immediate, second.data.size) == (None, 0)
    with pytest.raises(rdmad.ReleasedError, match="frame 0"):
        first.data


@pytest.mark.parametrize("form", ["frames", "batches"])
def test_a_loop_that_would_wait_for_its_own_views_says_so_and_can_go_on(daemon, form):
    daemon.create("cam", slot_bytes=SIZE, slot_count=8)
    with daemon.client.subscribe("cam", copy=False) as subscription:
        sender = daemon.start_pattern("cam", 20, SIZE)
        kept = []
        with pytest.raises(rdmad.KeptViewsError, match="view of frame 0.*copy=False"):
            for item in getattr(subscription, form)():
                kept += rows_of(item)
        assert [row.tobytes() for row in kept] == patterns(8) and not kept[0].flags.writeable
        kept.clear()
        assert [bytes(frame.data) for frame in subscription.frames(12)] == patterns(20)[8:]
    finish(sender)


def test_so_does_one_whose_view_holds_up_another_channel_or_loop(daemon):
    daemon.create("cam", slot_count=8)
    frames = daemon.client.frames("cam", channels=[1], count=1, copy=False)
    finish(daemon.start_pattern("cam", 1, 100, "--channel=1"))
    (kept,) = [frame.data for frame in frames]
    flood = daemon.start_pattern("cam", 50, 4096, "--channel=2")
    with pytest.raises(rdmad.KeptViewsError, match="frame 0"):
        next(daemon.client.frames("cam", channels=[1]))
    assert kept.tobytes() == pattern(1, 100)
    del kept
    finish(flood)
    assert not daemon.get("cam").readers


def test_another_thread_may_drop_the_views_while_the_loop_waits(daemon):
    daemon.create("cam", slot_count=4, readers=["r"])
    sender = daemon.start_pattern("cam", 8, 64)
    kept, seen = [], []

    def drop():
        eventually(lambda: len(kept) == 4)
        seen.extend(kept.pop(0).tobytes() for _ in range(4))

    dropper = threading.Thread(target=drop)
    dropper.start()
    for frame in daemon.client.frames("cam", reader="r", count=8, copy=False):
        kept.append(frame.data)
    dropper.join(PATIENCE)
    assert seen + [view.tobytes() for view in kept] == patterns(8, 64)
    finish(sender)


def test_the_frame_that_a_loop_is_left_at_stays_readable_and_frees_the_sender(daemon):
    daemon.create("cam", slot_count=4)
    loops = [daemon.client.frames("cam", copy=False), daemon.client.batches("cam", copy=False)]
    sender = daemon.start_pattern("cam", 50, 4096)
    frame, batch = next(loops.pop(0)), next(loops.pop())
    finish(sender)
    assert frame.data.tobytes() == batch[0].tobytes() == pattern(0, 4096)


@pytest.mark.parametrize("ending", ["timeout", "closed client"])
def test_a_view_holds_its_slot_whatever_ends_the_reading(daemon, ending):
    daemon.create("cam", slot_count=8)
    with rdmad.Client(daemon.target) as client:
        subscription = client.subscribe("cam", timeout=0.05, copy=False)
        finish(daemon.start_pattern("cam", 2, 64))
        kept = []
        # A timeout only ends the loop, and the next goes on from there.
        while len(kept) < 2:
            with contextlib.suppress(rdmad.DeadlineExceededError):
                kept += (frame.data for frame in subscription.frames(1))
        if ending == "timeout":
            with pytest.raises(rdmad.DeadlineExceededError, match="for 0.05 s"):
                next(iter(subscription))
            subscription.close()
    sender = daemon.start_pattern("cam", 20, 4096, "--channel=1")
    eventually(lambda: daemon.reader("cam").blocking)
    assert [view.tobytes() for view in kept] == patterns(2, 64)
    kept.clear()
    finish(sender)


def test_a_named_reader_that_attaches_again_still_holds_its_views(daemon):
    daemon.create("cam", slot_count=8, readers=["r"])
    sender = daemon.start_pattern("cam", 30, 64)
    kept = [frame.data for frame in daemon.client.frames("cam", reader="r", count=3, copy=False)]
    assert [frame.sequence for frame in daemon.client.frames("cam", reader="r", count=5)] == [
        3, 4, 5, 6, 7]
    assert daemon.reader("cam").pending_count == 8
    assert [view.tobytes() for view in kept] == patterns(3, 64)
    del kept
    assert [frame.sequence for frame in daemon.client.frames("cam", reader="r", count=22)] == list(
        range(8, 30))
    finish(sender)


def test_a_reader_that_was_thrown_out_gives_no_overwritten_slot(daemon):
    daemon.create("cam", slot_count=4, readers=["views", "copies"])
    sender = daemon.start_pattern("cam", 20, 100)
    eventually(lambda: daemon.reader("cam", "views").blocking)
    views = daemon.client.frames("cam", reader="views", copy=False)
    copies = daemon.client.frames("cam", reader="copies")
    kept, frame, own = next(views).data, next(views), next(copies)
    for reader in ("views", "copies"):
        daemon.client.delete_reader("cam", reader, force=True)
    finish(sender)
    assert own.data.tobytes() == pattern(0, 100)
    with pytest.raises(rdmad.AbortedError, match="frame 1 has been overwritten"):
        next(copies)
    with pytest.raises(rdmad.ReleasedError, match="overwritten"):
        frame.data
    with pytest.warns(RuntimeWarning, match="kept from frame 0"):
        with pytest.raises(rdmad.AbortedError, match="was deleted"):
            list(views)
    del kept


def test_any_order_of_slots_is_copied_right():
    rng = np.random.default_rng(7)
    slots = rng.integers(256, size=16 * 8, dtype=np.uint8)
    for _ in range(500):
        count = int(rng.integers(17))
        order = rng.permutation(16) if rng.random() < 0.3 else np.roll(range(16), rng.integers(16))
        offsets = (order[:count] * 8).astype(np.uint64)
        lengths = np.resize(rng.integers(9, size=rng.choice([1, 16]), dtype=np.uint32), count)
        columns = Columns(*[None] * len(Columns._fields))._replace(offsets=offsets, lengths=lengths)
        packed, copies = columns.copy_from(slots.data)
        assert len(copies) == lengths.sum()
        assert [bytes(copies[at:at + size]) for at, size in packed.spans()] == [
            bytes(slots[at:at + size]) for at, size in columns.spans()]
