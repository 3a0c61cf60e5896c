"""Aravis' fake GigE Vision camera, which leaves out packets at random."""

import socket
import struct

import numpy as np
from rdmad import Integrity

from tests.images.feeding import Feed
from tests.support.harness import PATIENCE, eventually, run, start

CONTROL_PORT = 3956
PAYLOAD_BYTES = 1400 - 36
# Its block IDs wrap after about 135.
COUNT = 160


def write_registers(values):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as control:
        control.settimeout(PATIENCE)
        for request, (address, value) in enumerate(values, 1):
            control.sendto(struct.pack(">BBHHHII", 0x42, 1, 0x82, 8, request, address, value),
                           ("127.0.0.1", CONTROL_PORT))
            assert control.recv(100)[:4] == b"\0\0\0\x83"


def test_pixels_and_masks(isolation, daemon):
    feed = Feed(daemon, "gvsp", parameters={"width": 256, "height": 128}, slot_count=1024)
    camera = start("arv-fake-gv-camera-0.8", "--interface=lo", "--gvsp-lost-ratio=20")
    try:
        eventually(lambda: run("ss", "-Hlun", f"src 127.0.0.1:{CONTROL_PORT}").stdout)
        write_registers([
            (0xa00, 2), (0x938, 1000 * PATIENCE),  # control, and its heartbeat
            (0x100, 256), (0x104, 128), (0x138, 10_000),  # width, height, and period in us
            (0xd18, 0x7f000001), (0xd00, feed.address()[1]), (0x124, 1)])
        frames = feed.take(COUNT)
    finally:
        camera.kill()
        camera.communicate()

    rows, columns = np.indices((128, 256))
    for frame in frames:
        came = np.repeat(frame.packet_mask, PAYLOAD_BYTES)[:rows.size].reshape(rows.shape)
        assert np.array_equal(frame.array, (rows + columns + frame.frame_number) % 255 * came)
        assert (frame.integrity is Integrity.DAMAGED) == (not came.all())
    for frame, following in zip(frames, frames[1:]):
        assert following.frame_number == (frame.frame_number + following.lost_before) % 65535 + 1
    assert frames[-1].frame_number < frames[0].frame_number
    assert 0 < sum(frame.integrity is Integrity.DAMAGED for frame in frames) < COUNT
    assert set(feed.drops()) <= {"socket_overflow", "reader_blocking"}
