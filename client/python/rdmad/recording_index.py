"""The index of one data file. docs/recording.md describes its bytes."""

import bisect
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .errors import FailedPreconditionError
from .events import Certainty, Event, EventKind

VERSION = 2
MAGIC = b"RDMADIDX"
HEADER_BYTES = 128

INDEX_DTYPE = np.dtype([
    ("sequence", "<u8"), ("receive_time_ns", "<i8"), ("offset", "<u8"), ("length", "<u4"),
    ("immediate", "<u4"), ("checksum", "<u4"), ("channel", "<u2"), ("integrity", "u1"),
    ("flags", "u1"), ("reserved", "<u4"), ("seal", "<u4")])

_HEADER = struct.Struct("<8sIIQ16x64s24x")
# By version: where the entries start, and the size of each.
_LAYOUTS = {1: (HEADER_BYTES, 48), 2: (HEADER_BYTES + 8, 96)}
_FRAME = struct.Struct("<QqQIIIHBB")
_REST_OF_FRAME = struct.Struct("<40sQB")
_EVENT = struct.Struct("<QqQQBBH44s")
_KIND_OFFSET, _TEXT_BYTES = 88, 80
_IS_EVENT, _IS_TEXT, _IS_LAYOUT = 128, 129, 130
_FLAGS_OF_FORMAT_1 = 3
_ROGUE_HEADER_BYTES = 8
_PLACES_TO_GUESS_BY = 64


def is_sealed(content: memoryview) -> bool:
    return zlib.crc32(content[:-4]) == int.from_bytes(content[-4:], "little")


def printable(words: bytes) -> str:
    return re.sub(b"[^ -~]", lambda found: b"\\x%02x" % found[0][0], words).decode()


class Listed(NamedTuple):
    """A frame's entry."""

    sequence: int
    time_ns: int
    offset: int
    length: int
    immediate: int
    checksum: int
    channel: int
    integrity: int
    flags: int
    #: Its metadata or its source.
    detail: bytes
    #: The frames before it in this part.
    number: int
    kind: int
    #: The entries before it.
    place: int


class Index:
    def __init__(self, path: Path, content: memoryview) -> None:
        self.path, self._content = path, content
        #: These two are None if the header is cut short or corrupt.
        self.endpoint: str | None = None
        self.endpoint_id: int | None = None
        header = content[:HEADER_BYTES]
        if len(header) == HEADER_BYTES and header[:len(MAGIC)] == MAGIC and is_sealed(header):
            _, version, _, self.endpoint_id, name = _HEADER.unpack(header)
            self.endpoint = name.split(b"\0")[0].decode(errors="backslashreplace")
            self._lay_out(version)
            return
        self._lay_out(VERSION)
        if not any(self._sealed(place) for place in range(min(self.count, _PLACES_TO_GUESS_BY))):
            self._lay_out(1)

    def _lay_out(self, version: int) -> None:
        if version not in _LAYOUTS:
            raise FailedPreconditionError(
                f"{str(self.path)!r} has format version {version}, and this release knows up to "
                f"{VERSION}; use a newer rdmad package")
        self._version = version
        self._start, self._size = _LAYOUTS[version]
        self.count = max(0, len(self._content) - self._start) // self._size

    def __len__(self) -> int:
        """In bytes."""
        return len(self._content)

    def offset_of(self, place: int) -> int:
        return self._start + place * self._size

    def table(self) -> NDArray[Any]:
        """The frames' entries, unchecked, as INDEX_DTYPE."""
        rows = np.frombuffer(self._content[self._start:self.offset_of(self.count)], np.uint8)
        if self._version == 1:
            return rows.view(INDEX_DTYPE)
        rows = rows.reshape(self.count, self._size)
        are_frames = rows[:, _KIND_OFFSET] < _IS_EVENT
        table = rows[are_frames, :INDEX_DTYPE.itemsize]
        table[:, _FRAME.size:] = 0
        table[:, -4:] = rows[are_frames, -4:]
        return table.reshape(-1).view(INDEX_DTYPE)

    def _sealed(self, place: int) -> memoryview | None:
        start = self._start + place * self._size
        entry = self._content[start:start + self._size]
        return entry if is_sealed(entry) else None

    def layout_text(self) -> bytes:
        """The JSON at its start, as far as that is whole."""
        text = b""
        for place in range(self.count if self._version > 1 else 0):
            if (entry := self._sealed(place)) is None or entry[_KIND_OFFSET] != _IS_LAYOUT:
                break
            text += entry[:_TEXT_BYTES]
        return text.rstrip(b"\0")

    def read(self, place: int) -> tuple[Listed | Event | None, int] | None:
        """What starts there, and the place after it. None if that is corrupt.

        What starts there is None for the rest of an event.
        """
        if (entry := self._sealed(place)) is None:
            return None
        if self._version == 1:
            *fields, flags = _FRAME.unpack_from(entry)
            frame = Listed._make((*fields, flags & _FLAGS_OF_FORMAT_1, b"", place, 0, place))
        elif entry[_KIND_OFFSET] < _IS_EVENT:
            frame = Listed._make((*_FRAME.unpack_from(entry),
                                  *_REST_OF_FRAME.unpack_from(entry, _FRAME.size), place))
        elif entry[_KIND_OFFSET] == _IS_EVENT:
            return self._read_event(entry, place + 1)
        else:
            return None, place + 1
        return (frame, place + 1) if frame.offset >= _ROGUE_HEADER_BYTES else None

    def _read_event(self, entry: memoryview, end: int) -> tuple[Event, int] | None:
        sequence, time_ns, lost, repeats, kind, certainty, size, words = _EVENT.unpack_from(entry)
        while len(words) < size and end < self.count:
            if (more := self._sealed(end)) is None or more[_KIND_OFFSET] != _IS_TEXT:
                break
            words, end = words + more[:_TEXT_BYTES], end + 1
        reason, _, text = map(printable, words[:size].partition(b"\0"))
        try:
            return Event(EventKind(kind), sequence, time_ns, lost, Certainty(certainty), repeats,
                         reason, text), end
        except ValueError:
            return None

    def first_frame(self, places: range) -> Listed | None:
        """The first whole entry of a frame at those places, which may run backwards."""
        for place in places:
            if (found := self.read(place)) and isinstance(found[0], Listed):
                return found[0]
        return None

    def last_frame(self, is_before: Callable[[Listed], bool]) -> Listed | None:
        """The last for which that holds, which it does for all before it too."""
        def at_or_before(place: int) -> Listed | None:
            return self.first_frame(range(place, -1, -1))

        def is_after(place: int) -> bool:
            frame = at_or_before(place)
            return frame is not None and not is_before(frame)

        return at_or_before(bisect.bisect_left(range(self.count), True, key=is_after) - 1)

    def breaks(self, first: Listed, last: Listed) -> Iterator[tuple[Listed, Listed]]:
        """Neighbours with a gap or other entries between them. A plain run costs nothing."""
        spans = [(first, last)]
        while spans:
            one, other = spans.pop()
            if other.number - one.number == other.sequence - one.sequence == (other.place
                                                                              - one.place):
                continue
            middle = (one.place + other.place) // 2
            between = (self.first_frame(range(middle, one.place, -1))
                       or self.first_frame(range(middle + 1, other.place)))
            if between is None:
                yield one, other
            else:
                spans += (between, other), (one, between)

    def events(self, start: int, stop: int) -> Iterator[Event]:
        """Those that start at these places."""
        while start < stop:
            found, start = self.read(start) or (None, start + 1)
            if isinstance(found, Event):
                yield found
