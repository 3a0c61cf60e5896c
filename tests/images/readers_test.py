"""An image is the same for every reader, and so are its losses."""

import base64
import json
import struct

import numpy as np
import pytest
import rdmad
from rdmad import Certainty, EventKind, Integrity

from tests.images.feeding import PATIENT, Feed, noise, psi, ramp
from tests.support.harness import PATIENCE, Daemon, eventually, take_frames

IMAGES = noise((4, 1, 8, 1024), "<u2")
NUMBERS = [10, 11, 13, 14]
MASKS = [[True] * 4, [True, False, True, True], [True] * 4, [True] * 4]
FILLED = IMAGES.copy()
FILLED[1, 0, 2:4] = 0xffff


def send_run(feed):
    for number, image, mask in zip(NUMBERS, IMAGES, MASKS):
        feed.send(p for p, came in zip(psi(image, number, 4096, bunch=2 * number), mask) if came)


def assert_is_the_run(frames):
    assert np.array_equal([f.array for f in frames], FILLED)
    assert [f.frame_number for f in frames] == NUMBERS
    assert [f.packet_mask.tolist() for f in frames] == MASKS
    assert [f.header for f in frames] == [{"number": n, "packet": 0, "bunch": 2 * n}
                                          for n in NUMBERS]
    assert [f.raw_header[:8] for f in frames] == [struct.pack("<Q", n) for n in NUMBERS]
    assert [f.integrity is Integrity.DAMAGED for f in frames] == [False, True, False, False]
    assert [f.lost_before for f in frames] == [0, 0, 1, 0]
    assert {f.source[0] for f in frames} == {"127.0.0.1"}


@pytest.fixture
def feed(daemon, small):
    return Feed(daemon, small, image=PATIENT)


@pytest.mark.parametrize("payloads", ["shared", "stream"])
def test_frames(daemon, feed, payloads):
    send_run(feed)
    daemon.client.stop_endpoint("cam")
    with pytest.warns(rdmad.LossWarning, match="lost 1 frames"):
        assert_is_the_run(list(daemon.client.frames("cam", reader="r", payloads=payloads)))
    stats = feed.stats()
    assert (stats.image.packet_count, stats.image.missing_packet_count, stats.damaged_count,
            stats.counter_missing_count) == (15, 1, 1, 1)


@pytest.mark.parametrize("payloads, copy", [("shared", True), ("shared", False), ("stream", True)])
def test_batches(daemon, feed, payloads, copy):
    send_run(feed)
    daemon.client.stop_endpoint("cam")
    columns = [(b.array().copy(), b.frame_numbers, b.packet_masks, b.headers["bunch"],
                b.raw_headers[:, 0])
               for b in daemon.client.batches("cam", reader="r", payloads=payloads, copy=copy,
                                              on_loss="ignore")]
    for parts, wanted in zip(zip(*columns),
                             (FILLED, NUMBERS, MASKS, 2 * np.array(NUMBERS), NUMBERS)):
        assert np.array_equal(np.concatenate(parts), wanted)


def test_grpc_and_watch(daemon, feed):
    stream = daemon.watch_frames("cam", include_payload=True)
    send_run(feed)
    layout = daemon.client.stop_endpoint("cam").layout
    assert (layout.dtype, layout.shape, layout.packet_count) == ("uint16", [1, 8, 1024], 4)
    frames, _ = take_frames(stream, 4)
    assert [f.payload for f in frames] == [image.tobytes() for image in FILLED]
    assert [(f.image.frame_number, f.image.packet_mask, f.image.header["bunch"])
            for f in frames[:2]] == [(10, b"\x0f", 20), (11, b"\x0d", 22)]
    lines = daemon.ctl("--json", "watch", "cam", "--reader=r").stdout.splitlines()
    assert [base64.b64decode(frame["image"]["packetMask"]) for batch in map(json.loads, lines)
            for frame in batch["frames"]] == [b"\x0f", b"\x0d", b"\x0f", b"\x0f"]


@pytest.mark.filterwarnings("ignore::rdmad.DamageWarning")
@pytest.mark.parametrize("flags", [[], ["--rotate=40KiB"]])
def test_a_recording_that_is_resumed(daemon, feed, tmp_path, flags):
    send_run(feed)
    daemon.client.stop_endpoint("cam")
    record = ["record", "cam", tmp_path / "run.dat", "--reader=r", "--resume", *flags]
    assert daemon.ctl(*record, "--count=1").returncode == 0
    assert daemon.ctl(*record).returncode == 3
    recording = rdmad.open_recording(tmp_path / "run.dat", on_loss="ignore")
    assert_is_the_run(list(recording))
    assert np.array_equal(recording[-1].array, FILLED[-1]) and recording.damage == []
    assert daemon.ctl_json("inspect", tmp_path / "run.dat", status=3)["checkedCount"] == 4


@pytest.mark.parametrize("is_killed", [False, True])
def test_images_outlive_the_daemon_and_their_numbers_are_followed_on(short_dir, small, is_killed):
    place = {"listen": f"unix:{short_dir}/rdmad.sock", "shm_dir": short_dir}
    with Daemon(**place) as daemon:
        feed = Feed(daemon, small, image={"window": 1, **PATIENT})
        send_run(feed)
        eventually(lambda: feed.stats().frame_count == 4)
        # The profile is kept with the endpoint.
        small.unlink()
        if is_killed:
            daemon.process.kill()
            daemon.process.wait()
    with Daemon(**place) as daemon:
        daemon.ctl("send", "cam", "--count=2", "--first-frame=20", check=True)
        frames = list(daemon.client.frames("cam", reader="r", count=6, on_loss="ignore",
                                           timeout=PATIENCE))
        assert_is_the_run(frames[:4])
        assert (frames[4].frame_number, frames[4].lost_before) == (20, 5)
        assert np.array_equal(frames[5].array, ramp((1, 8, 1024), "<u2", 21))
        daemon.delete_all()


def test_holes_never_have_old_bytes(daemon, small):
    feed = Feed(daemon, small, slot_count=4, image={"window": 1, **PATIENT})
    for number in range(1, 9):
        feed.send(psi(IMAGES[0], number, 4096))
        feed.take(1)
    feed.send(psi(IMAGES[1], 9, 4096)[1:3])
    (frame,) = feed.finish()
    assert (frame.array[0, [0, 1, 6, 7]] == 0xffff).all()
    assert np.array_equal(frame.array[0, 2:6], IMAGES[1, 0, 2:6])


def test_the_last_image_comes_by_itself_though_a_module_is_silent(daemon, small):
    feed = Feed(daemon, small, ports=2)
    with daemon.paused():
        feed.send(psi(IMAGES[0], 1, 4096), 1, waits=False)
    (frame,) = feed.take(1)
    assert frame.packet_mask.tolist() == [False] * 4 + [True] * 4
    daemon.await_cause("cam", "silent_destination", feed.endpoint.destinations[0])


def test_an_incomplete_image_can_be_dropped_and_is_then_a_loss(daemon, small):
    feed = Feed(daemon, small, image={"incomplete": "drop", **PATIENT})
    send_run(feed)
    frames = feed.finish()
    assert [(f.frame_number, f.lost_before) for f in frames] == [(10, 0), (13, 2), (14, 0)]
    assert [(e.kind, e.lost_count, e.certainty) for e in frames[1].events] == [
        (EventKind.DROPPED, 1, Certainty.EXACT), (EventKind.COUNTER_GAP, 1, Certainty.EXACT)]
    assert feed.drops() == {"incomplete_image": 1}


def test_images_that_find_no_slot_are_counted_once(daemon, small):
    feed = Feed(daemon, small, slot_count=4, image=PATIENT)
    for number in range(1, 11):
        feed.send(psi(IMAGES[0], number, 4096))
    assert [f.frame_number for f in feed.take(4)] == [1, 2, 3, 4]
    feed.send(psi(IMAGES[1], 11, 4096))
    (frame,) = feed.take(1)
    assert (frame.frame_number, frame.lost_before) == (11, 6)
    assert np.array_equal(frame.array, IMAGES[1])


def test_doctor_names_the_field_that_no_packet_fits(daemon):
    feed = Feed(daemon, "jungfrau")
    feed.send(psi(IMAGES[0], 1, kind=5))
    daemon.await_cause("cam", "unfit_packet", "detector_type is 5", "has 3")
    feed.send(psi(IMAGES[0], 1, 4096))
    daemon.await_cause("cam", "unfit_packet", "4096 bytes", "8192")
    assert feed.drops() == {"unmatched_packet": 2, "misfit_packet": 4}


def test_doctor_notices_numbers_that_keep_repeating(daemon, small):
    feed = Feed(daemon, small, image={"frame": {"divisor": 2}, **PATIENT})
    for number in range(2, 14):
        feed.send(psi(noise((8, 1024), "<u2", number), number, 4096))
    daemon.await_finding("cam", "counter_step_back", "check image.frame")


def test_the_metrics_count_packets(small):
    with Daemon("--metrics=127.0.0.1:0") as daemon:
        feed = Feed(daemon, small, image=PATIENT)
        send_run(feed)
        feed.finish()
        assert [daemon.metrics()[f'image_packets_total{{endpoint="cam",fate="{fate}"}}']
                for fate in ("came", "missing")] == [15, 1]
