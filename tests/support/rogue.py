"""Recordings built from the manual's description, not by the code under test."""

import struct
import zlib

from tests.support.harness import pattern


def rogue_bytes(frames, error=0, flags=0):
    """`frames` are (channel, payload)."""
    return b"".join(struct.pack("<II", len(payload) + 4, channel << 24 | error << 16 | flags)
                    + payload
                    for channel, payload in frames)


def pattern_file(numbers, size):
    return rogue_bytes(((0, pattern(number << 8, size)) for number in numbers), flags=2)


def _sealed(content):
    return content + struct.pack("<I", zlib.crc32(content))


def write_recording(path, frames, version=1, part=0, endpoint_id=7):
    """`frames` are (sequence, time_ns, immediate or None, payload)."""
    index = _sealed(struct.pack("<8sIIQQQ64s20x", b"RDMADIDX", version, part, endpoint_id, 0, 0,
                                b"cam"))
    data = b""
    for sequence, time_ns, immediate, payload in frames:
        channel = (immediate or 0) & 0xFF
        index += _sealed(struct.pack(
            "<QqQIIIHBB4x", sequence, time_ns, len(data) + 8, len(payload), immediate or 0,
            zlib.crc32(payload), channel, 1, immediate is not None))
        data += rogue_bytes([(channel, payload)])
    path.write_bytes(data)
    index_of(path).write_bytes(index)
    return path


def index_of(path):
    return path.with_name(path.name + ".idx")
