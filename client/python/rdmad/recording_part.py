"""One data file of a recording, and its index. docs/recording.md describes their bytes."""

import fcntl
import os
import stat
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .columns import Integrity
from .errors import FailedPreconditionError, InvalidArgumentError
from .memory import map_file

VERSION = 1
INDEX_DTYPE = np.dtype([
    ("sequence", "<u8"), ("receive_time_ns", "<i8"), ("offset", "<u8"), ("length", "<u4"),
    ("immediate", "<u4"), ("checksum", "<u4"), ("channel", "<u2"), ("integrity", "u1"),
    ("flags", "u1"), ("reserved", "<u4"), ("seal", "<u4")])

_MAGIC = b"RDMADIDX"
_PCAP_MAGICS = ("a1b2c3d4", "d4c3b2a1", "a1b23c4d", "4d3cb2a1", "0a0d0d0a")
_HEADER = struct.Struct("<8sIIQ16x64s24x")
_RECORD = struct.Struct("<QqQIIIHBB8x")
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

    def __str__(self) -> str:
        return f"{str(self.path)!r} at offset {self.offset}: {self.what}"


class Record(NamedTuple):
    """A frame without an index record has a sequence of None, and only what its header tells."""

    sequence: int | None
    time_ns: int
    offset: int
    length: int
    immediate: int
    checksum: int
    channel: int
    integrity: int
    flags: int
    rogue_flags: int
    rogue_error: int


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


def _is_sealed(content: memoryview) -> bool:
    return zlib.crc32(content[:-4]) == int.from_bytes(content[-4:], "little")


class Part:
    def __init__(self, path: Path) -> None:
        # The index of a link like "latest.dat" is beside the file that it points to.
        if not os.path.lexists(_index_of(path)) and os.path.lexists(_index_of(path.resolve())):
            path = path.resolve()
        self.path, self._index_path = path, _index_of(path)
        # The index first, which a recorder writes second: all that it lists is then in the data.
        self._index = _map(self._index_path)[0] if os.path.lexists(self._index_path) else None
        self.data, self.being_recorded = _map(path)
        if self.data[:len(_MAGIC)] == _MAGIC and _is_sealed(self.data[:_HEADER.size]):
            raise InvalidArgumentError(f"{str(path)!r} is an index; leave out the .idx")
        if self._index is None and self.data[:4].hex() in _PCAP_MAGICS:
            raise InvalidArgumentError(
                f"{str(path)!r} is a packet capture and no recording; read it with scapy or tshark")
        self.endpoint: str | None = None
        self.endpoint_id: int | None = None
        self._count = max(0, len(self._index or b"") - _HEADER.size) // _RECORD.size
        if self._index and len(self._index) >= _HEADER.size:
            self._read_header(self._index[:_HEADER.size])

    def _read_header(self, header: memoryview) -> None:
        magic, version, _, endpoint_id, name = _HEADER.unpack(header)
        if magic != _MAGIC or not _is_sealed(header):
            return
        if version != VERSION:
            raise FailedPreconditionError(
                f"{str(self._index_path)!r} has format version {version}, and this release knows "
                f"{VERSION}; use a newer rdmad package")
        self.endpoint = name.split(b"\0")[0].decode(errors="backslashreplace")
        self.endpoint_id = endpoint_id

    def index(self) -> NDArray[Any]:
        if not self._count or not self._index:
            return np.empty(0, INDEX_DTYPE)
        return np.frombuffer(self._index, INDEX_DTYPE, self._count, _HEADER.size)

    def check(self, record: Record) -> Damage | None:
        if record.sequence is None or record.checksum == zlib.crc32(
                self.data[record.offset:record.offset + record.length]):
            return None
        return Damage(self.path, record.offset - _ROGUE.size,
                      f"frame {record.sequence} fails its checksum")

    def scan(self) -> Iterator[Record | Damage]:
        """Finds the frames that are all there, without reading their payloads."""
        offset, size = 0, len(self.data)
        used = good_record = good_start = 0
        if self._index is not None and self.endpoint is None and not self.being_recorded:
            yield Damage(self._index_path, 0, "the header of the index is cut short or corrupt")
        for number in range(self._count):
            found = self._read_record(number, used)
            if isinstance(found, Damage):
                yield found
                if good_record <= number:
                    good_record, good_start = self._next_good_record(number + 1, used)
                if offset >= good_start:
                    continue
                found = self._read_plain(offset, good_start)
            elif found.offset + found.length > size:
                yield Damage(self.path, found.offset - _ROGUE.size, f"the file ends at {size}, and "
                             f"lacks the last {self._count - number} frames of its index")
                return
            elif (_ROGUE.unpack_from(self.data, found.offset - _ROGUE.size)
                  != (found.length + _COUNTED, found.rogue_flags, found.rogue_error,
                      found.channel & 0xFF)):
                yield Damage(self.path, found.offset - _ROGUE.size,
                             f"the header of frame {found.sequence} is corrupt")
            yield found
            if isinstance(found, Damage):
                offset = size
            else:
                used = offset = found.offset + found.length
        if not self.being_recorded:
            yield from self._scan_past_index(offset)

    def _scan_past_index(self, offset: int) -> Iterator[Record | Damage]:
        if self._index and len(self._index) >= _HEADER.size:
            end = _HEADER.size + self._count * _RECORD.size
            if offset < len(self.data):
                yield Damage(self.path, offset, "the index ends here, so what follows is "
                             "unchecked; a recorder that was killed leaves this")
            elif end < len(self._index):
                yield Damage(self._index_path, end, "the index ends inside a record")
        while offset < len(self.data):
            yield (found := self._read_plain(offset, len(self.data)))
            if isinstance(found, Damage):
                return
            offset = found.offset + found.length

    def _next_good_record(self, first: int, used: int) -> tuple[int, int]:
        """Its number, and where its frame starts, which no unchecked frame may pass."""
        for number in range(first, self._count):
            if not isinstance(found := self._read_record(number, used), Damage):
                return number, min(found.offset - _ROGUE.size, len(self.data))
        return self._count, len(self.data)

    def _read_record(self, number: int, used: int = 0) -> Record | Damage:
        """The first `used` bytes of the data are those of earlier frames."""
        assert self._index is not None
        start = _HEADER.size + number * _RECORD.size
        content = self._index[start:start + _RECORD.size]
        *fields, integrity, flags = _RECORD.unpack(content)
        marks = (0, 0)
        if flags & _HAS_MARKED_HEADER:
            marks = (_START_OF_FRAME, integrity if integrity == Integrity.DAMAGED else 0)
        record = Record._make((*fields, integrity, flags, *marks))
        if _is_sealed(content) and record.offset >= used + _ROGUE.size:
            return record
        return Damage(self._index_path, start, "a record is corrupt, so its frame is unchecked")

    def _read_plain(self, offset: int, limit: int) -> Record | Damage:
        left = limit - offset - _ROGUE.size
        if left < 0:
            return Damage(self.path, offset, "the file ends inside a frame's header")
        size, flags, error, channel = _ROGUE.unpack_from(self.data, offset)
        if not _COUNTED <= size <= left + _COUNTED:
            return Damage(self.path, offset, f"a header gives the size {size} with {left} bytes "
                          "left, so the file is cut short, corrupt, or no recording")
        return Record(None, 0, offset + _ROGUE.size, size - _COUNTED, 0, 0, channel, 0, 0, flags,
                      error)
