"""Images of RDMA messages, and arrays of plain frames, on either engine."""

import struct

import numpy as np
import pytest
import rdmad
from rdmad import Integrity

from tests.images.feeding import PATIENT, noise, psi, ramp
from tests.support.harness import FAR, NEAR, PATIENCE, eventually, finish


def create(daemon, **fields):
    return daemon.client.create_endpoint("cam", address=NEAR, readers=["r"], **{
        **fields, "options": {"udp_port": 0, **fields.get("options", {})}})


def connect(daemon, **fields):
    near = create(daemon, **fields)
    far = daemon.create("out", FAR, transport=near.transport)
    daemon.connect("cam", remote=far.local)
    daemon.connect("out", remote=near.local)


def take(daemon, count):
    return list(daemon.client.frames("cam", reader="r", count=count, on_loss="ignore",
                                     timeout=PATIENCE))


@pytest.mark.parametrize("transport", ["rc", "uc"])
def test_messages_in_any_order_with_a_hole(daemon, small, transport):
    connect(daemon, profile=small, transport=transport, slot_count=8,
            image={"window": 1, **PATIENT})
    images = noise((2, 1, 8, 1024), "<u2")
    for packet in psi(images[0], 1, 4096)[:0:-1] + psi(images[1], 2, 4096)[::-1]:
        daemon.send("out", payload=packet)
    first, second = take(daemon, 2)
    images[0, 0, :2] = 0xffff
    assert np.array_equal([first.array, second.array], images)
    assert first.packet_mask.tolist() == [False, True, True, True]
    assert first.integrity is Integrity.DAMAGED and second.integrity is not Integrity.DAMAGED


def test_the_immediate_can_be_the_whole_header(daemon):
    connect(daemon, dtype=">u4", shape=3, image={
        "fields": [{"name": "frame", "immediate": True, "bits": "31:8"},
                   {"name": "part", "immediate": True, "bits": "7:0"}],
        "frame": {"field": "frame"}, "axes": [{"field": "part"}], "packet_bytes": 4, **PATIENT})
    for part in (2, 0, 1):
        daemon.send("out", payload=struct.pack(">I", 100 + part), immediate=9 << 8 | part)
    (frame,) = take(daemon, 1)
    assert (frame.frame_number, frame.array.tolist()) == (9, [100, 101, 102])


def test_an_rc_sender_waits_for_a_reader_and_loses_nothing(daemon, small):
    create(daemon, profile=small, slot_count=8, image=PATIENT)
    sender = daemon.start_ctl("send", "cam", f"--from={FAR}", "--count=40")
    eventually(lambda: daemon.reader("cam").blocking)
    frames = take(daemon, 40)
    finish(sender)
    assert [(f.frame_number, f.lost_before) for f in frames] == [(n, 0) for n in range(1, 41)]
    assert all(np.array_equal(f.array, ramp((1, 8, 1024), "<u2", f.frame_number)) for f in frames)


def test_a_plain_message_is_an_array_and_one_of_another_size_says_so(daemon):
    connect(daemon, dtype=np.float32, shape=(2, 3))
    values = np.arange(6, dtype=np.float32).reshape(2, 3)
    daemon.send("out", payload=values.tobytes())
    daemon.send("out", payload=b"short")
    whole, short = take(daemon, 2)
    assert whole.array.dtype == np.float32 and np.array_equal(whole.array, values)
    assert (whole.frame_number, whole.packet_mask, whole.header) == (None, None, None)
    with pytest.raises(rdmad.FailedPreconditionError, match="5 bytes is no array of float32"):
        short.array


def test_a_holoscan_page_is_an_array_without_its_metadata(daemon):
    create(daemon, profile="holoscan", dtype="uint16", shape=(10, 100), region={"page_count": 4})
    daemon.ctl("send", "cam", f"--from={FAR}", "--count=2", check=True)
    first, second = take(daemon, 2)
    assert second.array.shape == (10, 100) and second.integrity is Integrity.VERIFIED
    assert second.array.tobytes() == bytes(second.data[:2000])
    assert second.frame_number == first.frame_number + 1
