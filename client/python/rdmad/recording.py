"""Reading what `rdmactl record` or Rogue has written."""

import bisect
import functools
import itertools
import os
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from .columns import Bytes, Integrity
from .errors import DamageError, DamageWarning
from .recording_part import Damage, Part, Record

_HAS_IMMEDIATE = 1
_MOST_WARNINGS = 10
_INTEGRITIES = {integrity.value: integrity for integrity in Integrity}


@dataclass(slots=True, eq=False)
class RecordedFrame:
    """`data` is a read-only view of the file. What only an index tells is None without one.

    `flags` and `error` are from Rogue's header. A frame with an error is DAMAGED.
    """

    data: Bytes
    channel: int
    sequence: int | None
    receive_time_ns: int | None
    immediate: int | None
    integrity: Integrity | None
    flags: int = 0
    error: int = 0

    @property
    def length(self) -> int:
        return len(self.data)


def _frame_of(part: Part, record: Record) -> RecordedFrame:
    data = np.frombuffer(part.data, np.uint8, record.length, record.offset)
    if record.sequence is None:
        return RecordedFrame(data, record.channel, None, None, None,
                             Integrity.DAMAGED if record.rogue_error else None,
                             record.rogue_flags, record.rogue_error)
    return RecordedFrame(data, record.channel, record.sequence, record.time_ns,
                         record.immediate if record.flags & _HAS_IMMEDIATE else None,
                         _INTEGRITIES.get(record.integrity, Integrity.UNKNOWN),
                         record.rogue_flags, record.rogue_error)


def _find_parts(path: Path) -> dict[int, Path]:
    if os.path.lexists(path) or not path.parent.is_dir():
        return {0: path}
    pattern = re.compile(re.escape(path.name) + r"\.([1-9][0-9]*)")
    found = {int(match[1]): entry for entry in path.parent.iterdir()
             if (match := pattern.fullmatch(entry.name))}
    return dict(sorted(found.items())) or {0: path}


class Recording:
    """A sequence of frames. See `open_recording`."""

    def __init__(self, path: Path, strict: bool) -> None:
        self._paths = _find_parts(path)
        self._strict = strict
        # There may be more parts than a process can map, so only the one last used stays open.
        self._open = functools.lru_cache(maxsize=1)(Part)
        first = self._open(next(iter(self._paths.values())))
        #: The endpoint's name and id. None without an index.
        self.endpoint, self.endpoint_id = first.endpoint, first.endpoint_id
        self._damage: dict[Damage, None] = {}
        # The first damage that may have taken frames, which shifts the numbers of the rest.
        self._misplaced: Damage | None = None

    @property
    def damage(self) -> list[Damage]:
        """What has been found so far. Iterating to the end finds all."""
        return list(self._damage)

    @functools.cached_property
    def index(self) -> NDArray[Any]:
        """The index records as they are on disk, unchecked, with the fields of INDEX_DTYPE."""
        if len(self._paths) == 1:
            return self._open(*self._paths.values()).index()
        return np.concatenate([self._open(path).index().copy() for path in self._paths.values()])

    @functools.cached_property
    def gaps(self) -> list[range]:
        """The sequence numbers that the endpoint received, and the recorder did not."""
        gaps: list[range] = []
        expected = None
        for _, found in self._scan():
            sequence = None if isinstance(found, Damage) else found.sequence
            if sequence is not None and expected is not None and sequence > expected:
                gaps.append(range(expected, sequence))
            expected = None if sequence is None else sequence + 1
        return gaps

    def __iter__(self) -> Iterator[RecordedFrame]:
        for part, found in self._scan():
            if isinstance(found, Damage):
                self._report(found)
            elif damage := part.check(found):
                self._report(damage)
            else:
                yield _frame_of(part, found)

    def __len__(self) -> int:
        """Counts a frame that fails its checksum too, though iterating leaves it out."""
        return self._table[0][-1]

    @overload
    def __getitem__(self, key: int) -> RecordedFrame: ...

    @overload
    def __getitem__(self, key: slice) -> list[RecordedFrame]: ...

    def __getitem__(self, key: int | slice) -> RecordedFrame | list[RecordedFrame]:
        starts, tables = self._table
        if self._strict and self._misplaced:
            raise DamageError(f"damage in {self._misplaced}")
        if isinstance(key, slice):
            return [self[number] for number in range(len(self))[key]]
        if not -len(self) <= key < len(self):
            raise IndexError(f"there is no frame {key}: the recording has {len(self)}")
        number = key % len(self)
        which = bisect.bisect_right(starts, number) - 1
        path, table = tables[which]
        indexed, sequence, *rest = table[number - starts[which]].item()
        part, record = self._open(path), Record(sequence if indexed else None, *rest)
        if damage := part.check(record):
            self._damage[damage] = None
            raise DamageError(f"damage in {damage}")
        return _frame_of(part, record)

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self._open.cache_clear()

    @functools.cached_property
    def _table(self) -> tuple[list[int], list[tuple[Path, NDArray[Any]]]]:
        """Each part's frames, and how many come before each part. Made when first needed."""
        def rows(scanned: Iterator[tuple[Part, Record | Damage]]) -> Iterator[tuple[Any, ...]]:
            for _, found in scanned:
                if isinstance(found, Record):
                    yield (found.sequence is not None, found.sequence or 0, *found[1:])
                else:
                    self._misplaced = self._misplaced or found
                    self._note(found)

        row = np.dtype("?,u8,i8,u8,u4,u4,u4,u2,u1,u1,u2,u1")
        tables = [(part.path, np.fromiter(rows(scanned), row))
                  for part, scanned in itertools.groupby(self._scan(), key=lambda pair: pair[0])]
        return np.cumsum([0] + [len(table) for _, table in tables]).tolist(), tables

    def _scan(self) -> Iterator[tuple[Part, Record | Damage]]:
        expected = min(self._paths)
        for number, path in self._paths.items():
            part = self._open(path)
            if number != expected:
                yield part, Damage(path.with_suffix(f".{expected}"), 0, "this part is missing")
            if None not in (part.endpoint_id, self.endpoint_id) and (part.endpoint_id
                                                                     != self.endpoint_id):
                yield part, Damage(path, 0, "this part is from another recording")
            expected = number + 1
            for found in part.scan():
                yield part, found
        # An index whose data is gone shows that the recording was longer.
        if number and os.path.lexists(path.with_suffix(f".{expected}.idx")) and not os.path.lexists(
                missing := path.with_suffix(f".{expected}")):
            yield part, Damage(missing, 0, "this part is missing")

    def _report(self, damage: Damage) -> None:
        self._note(damage)
        if self._strict:
            raise DamageError(f"damage in {damage}")

    def _note(self, damage: Damage) -> None:
        is_new = damage not in self._damage
        self._damage[damage] = None
        if is_new and not self._strict and len(self._damage) <= _MOST_WARNINGS:
            warnings.warn(f"damage in {damage}", DamageWarning, stacklevel=4)


def open_recording(path: str | os.PathLike[str], *, strict: bool = False) -> Recording:
    """Opens a recording, or a plain Rogue file. If `path` does not exist, `path`.1 and so on.

    Iterating gives the frames that are whole, and warns of the first damage, with its offset.
    With `strict` it raises DamageError there instead, and on indexing if frames may be missing.
    """
    return Recording(Path(path), strict)
