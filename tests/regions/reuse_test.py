"""A sender that comes round to a page again: it waits, or the reader is told."""

import concurrent.futures

import pytest
import rdmad
from rdmad import Integrity

from tests.support.harness import ENGINE, PATIENCE, eventually, finish, pattern

SIZE = 1000
#: A device does not show a WRITE before its immediate.
SEES_WRITES = ENGINE == "soft"


def pages(count):
    return {"page_bytes": SIZE, "page_count": count, "remote_write": True}


def image(number):
    return pattern(number << 8, SIZE)


def write(daemon, number, page, halves=(0, 1)):
    for half in halves:
        start = half * SIZE // 2
        daemon.client.write(
            "out", image(number)[start:start + SIZE // 2], timeout=PATIENCE,
            remote_offset=page * SIZE + start, immediate=page << 8 if half else None)


def write_in_turn(daemon, numbers, page_count=4):
    for number in numbers:
        write(daemon, number, number % page_count)


def outcomes(frames):
    """Nothing that is VERIFIED may be wrong."""
    found = [(frame.sequence, frame.integrity, bytes(frame.data)) for frame in frames]
    assert all(data == image(n) for n, integrity, data in found if integrity is Integrity.VERIFIED)
    return [(n, integrity) for n, integrity, _ in found]


def verified(numbers):
    return [(n, Integrity.VERIFIED) for n in numbers]


@pytest.mark.parametrize("page_count, used", [(2, 2), (4, 4), (16, 16)]
                         + [(1, 1), (16, 1), (16, 3)] * SEES_WRITES)
def test_by_default_an_rc_sender_waits_for_a_held_page(daemon, page_count, used):
    daemon.pair(region=pages(page_count), readers=["r"])
    with concurrent.futures.ThreadPoolExecutor() as pool:
        sender = pool.submit(write_in_turn, daemon, range(20), used)
        eventually(lambda: daemon.reader("in").blocking)
        assert "HOLDS THE NEXT PAGE" in daemon.ctl("get", "in").stdout
        assert outcomes(daemon.client.frames("in", reader="r", count=20)) == verified(range(20))
        sender.result()
    assert daemon.get("in").stats.reused_page_count == 0


def test_it_waits_for_a_reader_that_attaches_late_and_for_its_views(daemon):
    daemon.pair(region=pages(4))
    write_in_turn(daemon, range(6))
    kept = []
    with concurrent.futures.ThreadPoolExecutor() as pool:
        with daemon.client.subscribe("in", copy=False) as reader:
            sender = pool.submit(write_in_turn, daemon, range(6, 14))
            with pytest.raises(rdmad.KeptViewsError, match="frame 6"):
                kept += (frame.data for frame in reader)
            assert [bytes(view) for view in kept] == [image(6), image(7), image(8)]
            kept.clear()
        sender.result()


def test_a_sender_that_uses_fewer_pages_is_waited_for_once_that_shows(daemon):
    daemon.pair(region=pages(16))
    write_in_turn(daemon, range(20), 8)
    frames = daemon.client.frames("in", count=30)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        sender = pool.submit(write_in_turn, daemon, range(20, 50), 8)
        eventually(lambda: daemon.reader("in").blocking)
        assert outcomes(frames) == verified(range(20, 50))
        sender.result()


def test_one_page_on_a_device_is_never_verified(daemon):
    daemon.pair(region=pages(1), readers=["r"])
    write(daemon, 0, 0)
    assert outcomes(daemon.client.frames("in", reader="r", count=1)) == [
        (0, Integrity.VERIFIED if SEES_WRITES else Integrity.UNKNOWN)]
    assert ("two or more pages" in str(daemon.get("in").notes)) != SEES_WRITES


def test_a_new_peer_may_begin_with_a_held_page(daemon):
    daemon.pair(region=pages(4), readers=["r"])
    write(daemon, 0, 0)
    daemon.reset("in")
    daemon.connect("out", peer={"target": daemon.target, "name": "in"}, replace=True)
    frames = daemon.client.frames("in", reader="r", count=1)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        sender = pool.submit(write, daemon, 1, 0, halves=[0])
        eventually(lambda: sender.done() or daemon.get("in").stats.rnr_nak_sent_count)
        assert outcomes(frames) == [(0, Integrity.VERIFIED if SEES_WRITES else Integrity.UNKNOWN)]


@pytest.mark.parametrize("how", [{}, {"copy": False}, {"payloads": "stream"}])
def test_with_a_chosen_slot_count_a_half_written_page_is_not_verified(daemon, how):
    daemon.pair(region=pages(4), slot_count=64, readers=["r"])
    write_in_turn(daemon, range(4))
    write(daemon, 4, 0, halves=[0])
    found = outcomes(daemon.client.frames("in", reader="r", count=4, **how))
    if SEES_WRITES:
        assert found == verified([1, 2, 3])
    else:
        assert found[0] == (0, Integrity.UNKNOWN) and found[3] == (3, Integrity.VERIFIED)


def test_with_a_chosen_slot_count_a_reader_within_the_lap_gets_all(daemon):
    daemon.pair(region=pages(8), slot_count=64, readers=["r"])
    write_in_turn(daemon, range(6), 8)
    assert outcomes(daemon.client.frames("in", reader="r", count=6)) == verified(range(6))


@pytest.mark.parametrize("form, how", [
    ("frames", {}), ("frames", {"payloads": "stream"}), ("frames", {"copy": False}),
    ("frames", {"lossy": True}), ("batches", {})])
def test_what_is_overwritten_is_skipped_and_counted(daemon, form, how):
    daemon.pair(region=pages(4), slot_count=64, readers=["r"])
    if "lossy" in how:
        daemon.client.delete_reader("in", "r")
        reader = daemon.client.subscribe("in", **how)
    write_in_turn(daemon, range(10))
    daemon.client.stop_endpoint("in")
    if "lossy" not in how:
        reader = daemon.client.subscribe("in", reader="r", **how)
    # On a device, the pages that there were receives for may be changing.
    first = 6 if SEES_WRITES else 9
    with reader:
        items = [(item.missed, [bytes(item.data)] if form == "frames" else list(map(bytes, item)))
                 for item in getattr(reader, form)()]
        assert [row for _, rows in items for row in rows] == [image(n) for n in range(first, 10)]
        assert items[0][0] == reader.missed_count == first
    if "lossy" not in how:
        counts = daemon.reader("in")
        assert (counts.missed_count, counts.delivered_count) == (first, 10 - first)


def test_a_copy_stays_good_and_a_view_that_was_overwritten_stays_so(daemon):
    daemon.pair(region=pages(4), slot_count=64)
    copies, views = (daemon.client.frames("in", copy=copy) for copy in (True, False))
    batches = daemon.client.batches("in", copy=False)
    write(daemon, 0, 0)
    copy, view, batch = next(copies), next(views), next(batches)
    assert not view.overwritten
    write_in_turn(daemon, range(1, 5))
    for _ in range(2):
        assert outcomes([copy]) == verified([0]) and not copy.overwritten
        assert (view.overwritten, view.integrity) == (True, Integrity.DAMAGED)
        assert (batch.overwritten[0], batch.integrities[0]) == (True, Integrity.DAMAGED)
        view.release(), batch.release()
    # It goes on far enough ahead of the sender to finish the next.
    assert next(views).sequence >= 3


def test_a_page_that_was_read_in_place_in_time_stays_good(daemon):
    daemon.pair(region=pages(4), readers=["r"])
    with concurrent.futures.ThreadPoolExecutor() as pool:
        sender = pool.submit(write_in_turn, daemon, range(12))
        frames = []
        for frame in daemon.client.frames("in", reader="r", count=12, copy=False):
            # This view outlives the loop's step.
            data = frame.data
            assert bytes(data) == image(frame.sequence)
            frames.append(frame)
        sender.result()
    assert [(frame.sequence, frame.integrity) for frame in frames] == verified(range(12))


def test_a_profiles_slot_count_does_not_let_the_sender_lap(daemon):
    daemon.pair(profile="surf", region=pages(4), readers=["r"])
    with concurrent.futures.ThreadPoolExecutor() as pool:
        sender = pool.submit(write_in_turn, daemon, range(10))
        eventually(lambda: daemon.reader("in").blocking or sender.done())
        assert outcomes(daemon.client.frames("in", reader="r", count=10)) == verified(range(10))


def test_a_recording_has_an_empty_damaged_frame_for_each_lost_page(daemon, tmp_path):
    daemon.create("cam", region=pages(4), slot_count=64, readers=["disk"])
    finish(daemon.start_pattern("cam", 6, SIZE, "--write"))
    lost = 2 if SEES_WRITES else 5
    path = tmp_path / "run.dat"
    summary = daemon.ctl_json("record", "cam", str(path), "--reader=disk", "--count=6", status=3)
    inspected = daemon.ctl_json("inspect", str(path), status=3)
    assert summary["damagedCount"] == inspected["damagedCount"] == lost
    with pytest.warns(rdmad.DamageWarning):
        assert [(f.integrity, bytes(f.data)) for f in rdmad.open_recording(path)] == [
            (Integrity.DAMAGED, b"")] * lost + [
                (Integrity.VERIFIED, image(n % 4)) for n in range(lost, 6)]
    # Rogue sees it too, which has no index.
    path.with_suffix(".dat.idx").unlink()
    assert [(f.error, f.flags) for f in rdmad.open_recording(path)] == [
        (2 * (n < lost), 2) for n in range(6)]
