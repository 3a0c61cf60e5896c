"""Reading a recording in HDF5, with h5py."""

import bisect
import contextlib
import functools
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import DamageError
from .events import Event, merge
from .hdf5_part import Hdf5Part
from .losses import OnLoss
from .recording import Found, Recording, Since
from .recording_part import Damage

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_CORRUPT_EVENT = "an event is corrupt, so a loss may be unknown"


def _part_path(path: Path, number: int) -> Path:
    return path.with_name(f"{path.stem}_{number:06}{path.suffix}")


def _find_parts(path: Path) -> dict[int, Path]:
    pattern = re.compile(re.escape(path.stem) + "_([0-9]+)" + re.escape(path.suffix))
    found = {int(match[1]): entry for entry in path.parent.glob("*")
             if (match := pattern.fullmatch(entry.name))
             and int(match[1]) and entry == _part_path(path, int(match[1]))}
    return dict(sorted(found.items()))


def is_hdf5(path: Path) -> bool:
    """It, or if there is none its first part."""
    first = path if os.path.lexists(path) else next(iter(_find_parts(path).values()), path)
    if not first.is_file():
        return False
    with open(first, "rb") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def _is_being_made(part: Path) -> bool:
    """Or its recorder has died at that. It has no frame yet."""
    with open(part, "rb") as file:
        return not any(file.read(len(_SIGNATURE))) and Path(f"{part}.journal").exists()


class Hdf5Recording(Recording):
    def __init__(self, path: Path, strict: bool, on_loss: OnLoss) -> None:
        super().__init__(path, strict, on_loss)
        self._part: Hdf5Part | None = None
        self._counts: dict[Path, tuple[int, int]] = {}
        self._paths = {0: path}
        # The parts that there should be.
        self._numbers = range(1)
        joins = self._open(path).description.get("joins") if path.exists() else None
        if joins or not path.exists():
            path = path.resolve() if path.is_symlink() else path
            if not (parts := _find_parts(path)):
                raise DamageError(f"{str(path)!r} only joins its parts, and those are not beside "
                                  "it; bring them, under their own names")
            if len(parts) > 1 and _is_being_made(parts[max(parts)]):
                parts.popitem()
            known = [*parts, *(joins or ())]
            self._paths, self._numbers = parts, range(min(known), max(known) + 1)
        self._whole = path
        # A recorder may go on with it, and it may be opened again.
        with contextlib.suppress(DamageError):
            last = self._open(list(self._paths.values())[-1])
            self._counts[last.path] = last.frame_count, last.event_count
        first = self._open(next(iter(self._paths.values())))
        self.endpoint = first.description["endpoint"]
        self.endpoint_id = first.description["endpoint_id"]
        self.metadata = first.metadata()

    def __len__(self) -> int:
        return self._starts[-1]

    def __exit__(self, *_: object) -> None:
        if self._part is not None:
            self._part.close()
        self._part = None

    def _open(self, path: Path) -> Hdf5Part:
        """There may be more parts than a process can have open."""
        if self._part is None or self._part.path != path:
            self._part = Hdf5Part(path)
            if path in self._counts:
                self._part.frame_count, self._part.event_count = self._counts[path]
        return self._part

    def _parts(self) -> Iterator[Hdf5Part | Damage]:
        for number in self._numbers:
            if number not in self._paths:
                yield Damage(_part_path(self._whole, number), 0, "this part is missing")
                continue
            part = self._open(self._paths[number])
            if part.description["endpoint_id"] != self.endpoint_id:
                yield Damage(part.path, 0, "this part is from another recording")
            yield part

    @functools.cached_property
    def _starts(self) -> list[int]:
        """How many frames come before each part, and how many there are in all."""
        counts = []
        for found in self._parts():
            if isinstance(found, Damage):
                self._misplaced = self._misplaced or found
                self._note(found)
            else:
                counts.append(found.frame_count)
        return [0, *itertools.accumulate(counts)]

    def _read_index(self) -> NDArray[Any]:
        return np.concatenate([self._open(path).table() for path in self._paths.values()])

    def _find_gaps(self) -> Iterator[range]:
        last = None
        for part in self._parts():
            if isinstance(part, Damage):
                last = None
            elif part.frame_count:
                sequences = part.sequences
                if last is not None:
                    yield range(last + 1, int(sequences[0]))
                last = int(sequences[part.frame_count - 1])
                if last - int(sequences[0]) + 1 != part.frame_count:
                    sequences = sequences[:part.frame_count]
                    for row in np.flatnonzero(np.diff(sequences) != 1):
                        yield range(int(sequences[row]) + 1, int(sequences[row + 1]))

    def _read_events(self) -> Iterator[Event]:
        for path in self._paths.values():
            for event in self._open(path).events:
                if event is None:
                    self._report(Damage(path, 0, _CORRUPT_EVENT, "row"))
                else:
                    yield event

    def _scan(self, since: Since) -> Iterator[Found | Event | Damage]:
        for part in self._parts():
            if isinstance(part, Damage):
                since.expected = None
                yield part
                continue
            if None in part.events:
                yield Damage(part.path, 0, _CORRUPT_EVENT, "row")
            events = [event for event in reversed(part.events) if event]
            for number in range(part.frame_count):
                row = part.row(number)
                while row is not None and events and events[-1].sequence <= row["sequence"]:
                    yield events.pop()
                yield self._take(part, number, row, since)
            yield from reversed(events)

    @staticmethod
    def _take(part: Hdf5Part, number: int, row: Any, since: Since) -> Found | Damage:
        if row is None:
            since.expected = None
            return Damage(part.path, number, "a frame's record is corrupt", "row")
        if (frame := part.frame(number, row)) is None:
            return Damage(part.path, number, f"frame {row['sequence']} fails its checksum", "row")
        frame.missed, frame.lost_before, frame.events = since.take(frame.sequence)
        return Found(frame, part.path, number, "row")

    def _locate(self, number: int) -> tuple[Hdf5Part, int]:
        which = bisect.bisect_right(self._starts, number) - 1
        return self._open(list(self._paths.values())[which]), number - self._starts[which]

    def _find(self, number: int) -> Found | Damage:
        last = None
        if number > 0:
            part, place = self._locate(number - 1)
            last = None if (row := part.row(place)) is None else int(row["sequence"])
        since = Since(last)
        part, place = self._locate(number)
        if (row := part.row(place)) is not None:
            sequence = int(row["sequence"])
            after = -1 if number == 0 else sequence - 1 if last is None else last
            for event in self.events:
                if after < event.sequence <= sequence:
                    merge(event, since.events)
        return self._take(part, place, row, since)
