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


def _event_entries(number, sequence, kind, lost_count, reason, text):
    words = f"{reason}\0{text}".encode()
    entries = _sealed(struct.pack("<QqQQBBH44sQB3x", sequence, 5, lost_count, 1, kind, 1,
                                  len(words), words, number, 128))
    for start in range(44, len(words), 80):
        entries += _sealed(struct.pack("<80sQB3x", words[start:], number, 129))
    return entries


def write_recording(path, frames, version=2, part=0, endpoint_id=7, events=()):
    """`frames` are (sequence, time_ns, immediate or None, payload), and `events` (sequence, kind,
    lost_count, reason, text)."""
    index = [_sealed(struct.pack("<8sIIQQQ64s20x", b"RDMADIDX", version, part, endpoint_id, 0, 0,
                                 b"cam")), bytes(8 * (version > 1))]
    data, events = bytearray(), list(events)
    for number, (sequence, time_ns, immediate, payload) in enumerate(frames):
        while events and events[0][0] <= sequence:
            index.append(_event_entries(number, *events.pop(0)))
        channel = (immediate or 0) & 0xFF
        entry = struct.pack("<QqQIIIHBB", sequence, time_ns, len(data) + 8, len(payload),
                            immediate or 0, zlib.crc32(payload), channel, 1, immediate is not None)
        index.append(_sealed(entry + (bytes(4) if version == 1
                                      else struct.pack("<40xQB3x", number, 1))))
        data += rogue_bytes([(channel, payload)])
    index += (_event_entries(len(frames), *event) for event in events)
    path.write_bytes(data)
    index_of(path).write_bytes(b"".join(index))
    return path


def entry_offset(place, version=2):
    return 128 + 48 * place if version == 1 else 136 + 96 * place


def index_of(path):
    return path.with_name(path.name + ".idx")
