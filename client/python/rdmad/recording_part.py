"""One data file of a recording, with its index. docs/recording.md describes their bytes."""

import array
import fcntl
import functools
import os
import stat
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from google.protobuf import json_format

from .arrays import PLAIN, Arrays
from .columns import Integrity
from .errors import InvalidArgumentError
from .events import Event
from .memory import map_file
from .recording_index import HEADER_BYTES, MAGIC, Index, Listed, is_sealed
from .v1.image_pb2 import Layout

_PCAP_MAGICS = ("a1b2c3d4", "d4c3b2a1", "a1b23c4d", "4d3cb2a1", "0a0d0d0a")
_ROGUE = struct.Struct("<IHBB")
# Of a Rogue header's eight bytes, its size field counts the last four.
_COUNTED = 4
_HAS_MARKED_HEADER = 2
_START_OF_FRAME = 2
_FLOCK = struct.Struct("hhqqi4x")


class Damage(NamedTuple):
    path: Path
    offset: int
    what: str
    #: In HDF5 that is a "row".
    unit: str = "offset"

    def __str__(self) -> str:
        return f"{str(self.path)!r} at {self.unit} {self.offset}: {self.what}"


class Record(NamedTuple):
    """A frame in the data file. Without its entry in the index, only its header tells of it."""

    offset: int
    length: int
    channel: int
    rogue_flags: int
    rogue_error: int
    listed: Listed | None = None

    @classmethod
    def of(cls, listed: Listed) -> "Record":
        marks = (0, 0)
        if listed.flags & _HAS_MARKED_HEADER:
            marks = (_START_OF_FRAME, listed.integrity * (listed.integrity == Integrity.DAMAGED))
        return cls(listed.offset, listed.length, listed.channel, *marks, listed)


class Outline(NamedTuple):
    """What a part has, as its two ends show."""

    #: Its first and its last frame that have an entry.
    first: Listed | None
    last: Listed | None
    #: Where the frames after that start.
    unlisted: "array.array[int]"
    damage: list[Damage]

    @property
    def listed_count(self) -> int:
        return self.last.number + 1 if self.last else 0

    @property
    def frame_count(self) -> int:
        return self.listed_count + len(self.unlisted)


def _map(path: Path) -> tuple[memoryview, bool]:
    """The file's bytes, and whether a recorder has it locked."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        info = os.fstat(descriptor)
        if not stat.S_ISREG(info.st_mode):
            raise InvalidArgumentError(f"{str(path)!r} is not a regular file; name one that is")
        locked = hasattr(fcntl, "F_OFD_GETLK") and _FLOCK.unpack(fcntl.fcntl(
            descriptor, fcntl.F_OFD_GETLK, _FLOCK.pack(fcntl.F_RDLCK, 0, 0, 0, 0)
        ))[0] != fcntl.F_UNLCK
        if info.st_size == 0:
            return memoryview(b""), locked
        return map_file(descriptor, info.st_size), locked
    finally:
        os.close(descriptor)


def _index_of(data: Path) -> Path:
    return Path(f"{data}.idx")


class Part:
    def __init__(self, path: Path) -> None:
        # The index of a link like "latest.dat" is beside the file that it points to.
        if not os.path.lexists(_index_of(path)) and os.path.lexists(_index_of(path.resolve())):
            path = path.resolve()
        self.path = path
        self._has_index = os.path.lexists(_index_of(path))
        # The index first, which a recorder writes second: all that it lists is then in the data.
        entries = _map(_index_of(path))[0] if self._has_index else memoryview(b"")
        self.data, self.being_recorded = _map(path)
        if self.data[:len(MAGIC)] == MAGIC and is_sealed(self.data[:HEADER_BYTES]):
            raise InvalidArgumentError(f"{str(path)!r} is an index; leave out the .idx")
        if not self._has_index and self.data[:4].hex() in _PCAP_MAGICS:
            raise InvalidArgumentError(
                f"{str(path)!r} is a packet capture and no recording; read it with scapy or tshark")
        self.index = Index(_index_of(path), entries)

    @functools.cached_property
    def arrays(self) -> Arrays:
        """Plain ones if the layout is corrupt, which a scan tells of."""
        try:
            return Arrays(json_format.Parse(self.index.layout_text() or "{}", Layout(),
                                            ignore_unknown_fields=True))
        except (json_format.ParseError, TypeError, ValueError):
            return PLAIN

    def check(self, record: Record) -> Damage | None:
        if record.listed is None or record.listed.checksum == zlib.crc32(
                self.data[record.offset:record.offset + record.length]):
            return None
        return Damage(self.path, record.offset - _ROGUE.size,
                      f"frame {record.listed.sequence} fails its checksum")

    @functools.cached_property
    def outline(self) -> Outline:
        last = self.index.last_frame(lambda frame: frame.offset + frame.length <= len(self.data))
        outline = Outline(last and self.index.first_frame(range(self.index.count)), last,
                          array.array("Q"), list(self._header_damage()) if last else [])
        for found in self.scan(after=last):
            if isinstance(found, Record):
                outline.unlisted.append(found.offset - _ROGUE.size)
            elif isinstance(found, Damage):
                outline.damage.append(found)
        return outline

    def scan(self, after: Listed | None = None) -> Iterator[Record | Event | Damage]:
        """Finds the events, and the frames that are all there, without reading their payloads."""
        index, size = self.index, len(self.data)
        place, offset = (after.place + 1, after.offset + after.length) if after else (0, 0)
        used, good_place, good_start = offset, 0, 0
        if after is None:
            yield from self._header_damage()
        while place < index.count:
            read = index.read(place)
            entry, end = read or (None, place + 1)
            found: Record | Damage
            if read is None or isinstance(entry, Listed) and entry.offset < used + _ROGUE.size:
                yield Damage(index.path, index.offset_of(place),
                             "a record is corrupt, so its frame is unchecked, or its event unknown")
                if good_place <= place:
                    good_place, good_start = self._next_good_frame(end, used)
                place = end
                if offset >= good_start:
                    continue
                found = self.read_plain(offset, good_start)
            elif not isinstance(entry, Listed):
                yield from [entry] if entry else []
                place = end
                continue
            elif entry.offset + entry.length > size:
                yield Damage(self.path, entry.offset - _ROGUE.size, f"the file ends at {size}, and "
                             f"lacks the frames from {entry.sequence} on")
                return
            else:
                found, place = Record.of(entry), end
                if (_ROGUE.unpack_from(self.data, found.offset - _ROGUE.size)
                        != (found.length + _COUNTED, found.rogue_flags, found.rogue_error,
                            found.channel & 0xFF)):
                    yield Damage(self.path, found.offset - _ROGUE.size,
                                 f"the header of frame {entry.sequence} is corrupt")
            yield found
            if isinstance(found, Damage):
                offset = size
            else:
                used = offset = found.offset + found.length
        if not self.being_recorded:
            yield from self._scan_past_index(offset)

    def _header_damage(self) -> Iterator[Damage]:
        if self._has_index and self.index.endpoint is None and not self.being_recorded:
            yield Damage(self.index.path, 0, "the header of the index is cut short or corrupt")

    def _scan_past_index(self, offset: int) -> Iterator[Record | Damage]:
        if len(self.index) >= HEADER_BYTES:
            end = self.index.offset_of(self.index.count)
            if offset < len(self.data):
                yield Damage(self.path, offset, "the index ends here, so what follows is "
                             "unchecked; a recorder that was killed leaves this")
            elif end < len(self.index):
                yield Damage(self.index.path, end, "the index ends inside a record")
        while offset < len(self.data):
            yield (found := self.read_plain(offset, len(self.data)))
            if isinstance(found, Damage):
                return
            offset = found.offset + found.length

    def _next_good_frame(self, place: int, used: int) -> tuple[int, int]:
        """Its place, and where it starts, which no unchecked frame may pass.

        The first `used` bytes of the data are those of earlier frames.
        """
        while frame := self.index.first_frame(range(place, self.index.count)):
            if frame.offset >= used + _ROGUE.size:
                return frame.place, min(frame.offset - _ROGUE.size, len(self.data))
            place = frame.place + 1
        return self.index.count, len(self.data)

    def read_plain(self, offset: int, limit: int) -> Record | Damage:
        left = limit - offset - _ROGUE.size
        if left < 0:
            return Damage(self.path, offset, "the file ends inside a frame's header")
        size, flags, error, channel = _ROGUE.unpack_from(self.data, offset)
        if not _COUNTED <= size <= left + _COUNTED:
            return Damage(self.path, offset, f"a header gives the size {size} with {left} bytes "
                          "left, so the file is cut short, corrupt, or no recording")
        return Record(offset + _ROGUE.size, size - _COUNTED, channel, flags, error)
