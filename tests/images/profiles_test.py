"""Each profile that comes with rdmad, against packets that are built here and against `send`."""

import json
import random
import struct

import numpy as np
import pytest
from rdmad import EventKind, Integrity

from tests.images.feeding import EIGER, MOENCH, PATIENT, Feed, cut, noise, psi, ramp, spead
from tests.support.harness import RDMACTL, run


def test_jungfrau_with_two_modules_in_any_order(daemon):
    feed = Feed(daemon, "jungfrau", ports=2, image=PATIENT)
    image = noise((2, 512, 1024), "<u2")
    packets = [psi(module, 41, bunch=99) for module in image]
    feed.send(packets[0])
    feed.send(random.Random(1).sample(packets[1], 128), 1)
    (frame,) = feed.take(1)
    assert frame.array.dtype == np.uint16 and np.array_equal(frame.array, image)
    assert (frame.frame_number, frame.integrity) == (41, Integrity.VERIFIED)
    assert frame.packet_mask.dtype == bool and frame.packet_mask.tolist() == [True] * 256
    assert frame.raw_header == packets[0][0][:48]
    assert frame.header == {
        "frame_number": 41, "exposure": 100, "packet_number": 0, "bunch_id": 99, "timestamp": 7,
        "module_id": 1, "row": 0, "column": 0, "daq_info": 0, "detector_type": 3, "version": 2}
    assert feed.stats().counter_backward_count == 0 and not feed.drops()


def test_jungfraus_halves_go_by_their_row_and_not_by_their_port(daemon):
    feed = Feed(daemon, "jungfrau", ports=2, parameters={"ports": 2}, image=PATIENT)
    image = noise((512, 1024), "<u2")
    feed.send(psi(image[256:], 1, row=1), 0)
    feed.send(psi(image[:256], 1, row=0), 1)
    assert np.array_equal(feed.take(1)[0].array, image[None])


def test_a_partial_readout_is_whole(daemon):
    feed = Feed(daemon, "jungfrau", parameters={"rows": 16}, image=PATIENT)
    image = noise((512, 1024), "<u2")
    feed.send(psi(image, 1)[62:66])
    (frame,) = feed.take(1)
    image[:248] = image[264:] = 0xffff
    assert np.array_equal(frame.array[0], image) and frame.integrity is Integrity.VERIFIED
    assert np.flatnonzero(frame.packet_mask).tolist() == [62, 63, 64, 65]


def test_moench(daemon):
    feed = Feed(daemon, "moench", image=PATIENT)
    image = noise((1, 400, 400), "<u2")
    feed.send(psi(image, 5, 6400, MOENCH))
    assert np.array_equal(feed.take(1)[0].array, image)


@pytest.mark.parametrize("bits, dtype, width, size", [
    (4, "u1", 256, 1024), (8, "u1", 512, 4096), (12, "u1", 768, 4096), (32, "<u4", 512, 4096)])
def test_eiger(daemon, bits, dtype, width, size):
    feed = Feed(daemon, "eiger", ports=2, parameters={"bits": bits, "packet_bytes": size},
                image=PATIENT)
    image = noise((2, 256, width), dtype)
    for port, tile in enumerate(image):
        feed.send(psi(tile, 1, size, EIGER), port)
    (frame,) = feed.take(1)
    assert frame.array.dtype == dtype and np.array_equal(frame.array, image)


@pytest.mark.parametrize("value_bits", [40, 48])
def test_spead_among_descriptors_and_control_with_pointers_in_any_order(daemon, value_bits):
    feed = Feed(daemon, "spead", parameters={"heap_bytes": 5000}, dtype="int16", shape=(50, 50),
                image=PATIENT)
    heaps = noise((3, 50, 50), "<i2")
    described = [(0, 5, 0), (0, 0x1000, 300)]
    feed.send(spead(1, b"", 100, [(1, 6, 0)], value_bits)
              + spead(2, b"d" * 300 + heaps[0].tobytes(), 200, described, value_bits)
              + spead(3, b"d" * 300, 200, described[:1], value_bits)
              + spead(4, heaps[1].tobytes(), 1432, [(0, 0x1000, 0)], value_bits)[::-1]
              + spead(5, heaps[2].tobytes(), 777, (), value_bits, slice(None, None, -1))
              + spead(6, b"", 100, [(1, 6, 2)], value_bits))
    frames = feed.take(3)
    assert [(f.frame_number, f.lost_before) for f in frames] == [(2, 0), (4, 0), (5, 0)]
    assert np.array_equal([f.array for f in frames], heaps) and not feed.drops()


@pytest.mark.parametrize("size", [70, 500, 2000])
def test_spead_with_a_descriptor_before_each_item_as_spead2s_python_sends(daemon, size):
    feed = Feed(daemon, "spead", parameters={"heap_bytes": 900}, image=PATIENT)
    items = noise((3, 300), "u1")
    pointers = [(0, item, 400 * i + skip) for i in range(3) for item, skip in ((5, 0), (99, 100))]
    feed.send(spead(1, b"".join(b"d" * 100 + item.tobytes() for item in items), size, pointers))
    assert np.array_equal(feed.take(1)[0].array, items.ravel()) and not feed.drops()


def test_a_spead_control_packet_with_a_stray_counter_is_no_leap(daemon):
    feed = Feed(daemon, "spead", parameters={"heap_bytes": 4}, image=PATIENT)
    feed.send(spead(1, b"heap", 4))
    feed.take(1)
    feed.send(spead(1 << 40, b"", 4, [(1, 6, 2)]))
    assert feed.finish() == [] and feed.stats().counter_missing_count == 0


def test_a_hole_in_a_heap_is_filled_to_the_byte_and_masks_each_block_that_it_touches(daemon):
    feed = Feed(daemon, "spead", parameters={"heap_bytes": 5000}, image=PATIENT)
    heap = noise(5000, "u1")
    packets = spead(1, heap.tobytes(), 1000)
    feed.send(packets[:1] + packets[2:])
    (frame,) = feed.finish()
    heap[1000:2000] = 0
    assert np.array_equal(frame.array, heap) and frame.integrity is Integrity.DAMAGED
    assert frame.packet_mask.tolist() == [False, False, True, True, True]


def test_vdif_across_a_second_with_an_invalid_frame(daemon):
    feed = Feed(daemon, "vdif", image=PATIENT, parameters={
        "frames_per_second": 4, "frames": 2, "threads": 2, "first_thread": 6, "payload_bytes": 64})
    samples = noise((4, 2, 64), "u1")
    feed.send(struct.pack("<4I16x", ((step, thread) == (3, 0)) << 31 | 1000 + (step + 2) // 4,
                          50 << 24 | (step + 2) % 4, 1 << 29 | 12, 1 << 26 | 6 + thread << 16 | 77)
              + samples[step, thread].tobytes() for step in range(4) for thread in range(2))
    first, second = feed.finish()
    samples[3, 0] = 0
    assert np.array_equal([first.array, second.array], samples.reshape(2, 2, 2, 64))
    assert (first.frame_number, second.frame_number, second.lost_before) == (2001, 2002, 0)
    assert second.packet_mask.tolist() == [True, True, False, True]
    assert [second.header[key] for key in ("seconds", "epoch", "station")] == [1001, 50, 77]


@pytest.mark.parametrize("extended, numbers", [(0, [65535, 1]), (1, [65535, 65536])])
def test_gvsp_past_block_65535(daemon, extended, numbers):
    feed = Feed(daemon, "gvsp", image=PATIENT, parameters={
        "width": 30, "height": 20, "bits": 16, "packet_size": 576, "extended": extended})

    def header(block, kind, index):
        return (struct.pack(">HHIQI", 0, 0, (0x80 | kind) << 24, block, index) if extended
                else struct.pack(">HHI", 0, block, kind << 24 | index))

    images = noise((2, 20, 30), "<u2")
    for block, image in zip(numbers, images):
        parts = cut(image, 576 - (48 if extended else 36))
        feed.send([header(block, 1, 0) + bytes(36),
                   *(header(block, 3, 1 + index) + part for index, part in enumerate(parts)),
                   header(block, 2, 1 + len(parts)) + bytes(8)])
    frames = feed.take(2)
    assert [(f.frame_number, f.lost_before) for f in frames] == [(n, 0) for n in numbers]
    assert np.array_equal([f.array for f in frames], images) and not feed.drops()
    assert EventKind.SENDER_RESTARTED not in [event.kind for event in frames[1].events]


def test_ska_pst(daemon):
    feed = Feed(daemon, "ska-pst", image=PATIENT,
                parameters={"channels": 72, "first_channel": 432, "steps": 2})
    samples = noise((2, 3, 3072), "<i2")
    feed.send(struct.pack("<QQIIQ16xIHHHHI8xQ16x", 10 + step, 0, 5, 0, 0, 432 + 24 * group, 24, 24,
                          32, 1, 0xBEADFEED, 9) + b"w" * 48 + samples[step, group].tobytes()
              for group in range(3) for step in range(2))
    (frame,) = feed.take(1)
    assert np.array_equal(frame.array, samples) and frame.frame_number == 5
    assert frame.header["scan_id"] == 9 and frame.raw_header[96:] == b"w" * 48


EMULATED = {
    "jungfrau": (2, {"ports": 2}), "moench": (2, {}), "eiger": (2, {"bits": 8}),
    "spead": (1, {"heap_bytes": 100_000}), "gvsp": (1, {"width": 300, "height": 200}),
    "vdif": (1, {"frames_per_second": 100, "threads": 2}), "ska-pst": (1, {"channels": 48})}


@pytest.mark.parametrize("profile", EMULATED)
def test_send_emulates_it(daemon, profile):
    ports, parameters = EMULATED[profile]
    feed = Feed(daemon, profile, ports, parameters=parameters, image=PATIENT)
    daemon.ctl("send", "cam", "--count=2", "--rate=4", "--first-frame=7", check=True)
    frames = feed.finish()
    assert [frame.frame_number for frame in frames] == [7, 8]
    # A busy host's socket may overflow, which is not what is tried here.
    assert all(f.packet_mask.all() for f in frames) or "socket_overflow" in feed.drops()
    for frame in frames:
        wanted = ramp(frame.array.shape, frame.array.dtype, frame.frame_number)
        size = feed.endpoint.image.packet_bytes
        for came, got, sent in zip(frame.packet_mask, cut(frame.array, size), cut(wanted, size)):
            assert (got == sent) == came


def test_the_list_has_each_and_marks_those_that_have_met_no_sender():
    listed = [json.loads(line) for line in run(RDMACTL, "--json", "profiles").stdout.splitlines()]
    assert {each["name"] for each in listed} == {*EMULATED, "surf", "holoscan"}
    untried = sum(not each["triedWith"] for each in listed)
    assert run(RDMACTL, "profiles").stdout.count("has met no real sender") == untried > 0


def test_the_demo_shows_images():
    result = run(RDMACTL, "demo", "--profile=jungfrau", "--count=2", "--set=image.timeout=60s")
    assert result.returncode == 0, result.stderr
    assert "uint16 [1, 512, 1024]" in result.stdout and "verified" in result.stdout


def test_send_needs_no_daemon_and_its_pattern_has_the_dtypes_byte_order(daemon, small):
    feed = Feed(daemon, small, ports=2, dtype=">u2", image=PATIENT)
    run(RDMACTL, "--server=unix:/nowhere", "send", ",".join(feed.endpoint.destinations),
        f"--profile={small}", "--set=dtype=>u2", "--count=1", check=True)
    assert np.array_equal(feed.take(1)[0].array, ramp((2, 8, 1024), "u2", 1))
