"""Reading Rogue's format, with or without an index."""

import bisect
import functools
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .errors import DamageError
from .events import Event, merge
from .losses import NO_NEWS, News, OnLoss
from .recorded_frame import RecordedFrame
from .recording import Found, Recording, Since
from .recording_index import Listed
from .recording_part import Damage, Outline, Part, Record


def find_parts(path: Path) -> dict[int, Path]:
    if os.path.lexists(path) or not path.parent.is_dir():
        return {0: path}
    pattern = re.compile(re.escape(path.name) + r"\.([1-9][0-9]*)")
    found = {int(match[1]): entry for entry in path.parent.iterdir()
             if (match := pattern.fullmatch(entry.name))}
    return dict(sorted(found.items())) or {0: path}


def _gap_between(one: Listed, other: Listed, frames_between: int) -> range:
    return range(one.sequence + 1 + frames_between, other.sequence)


def _found(part: Part, record: Record, news: News) -> Found:
    return Found(RecordedFrame.of(part, record, news), part.path, record.offset)


def _sequence_of(record: Record) -> int | None:
    return record.listed.sequence if record.listed else None


class _Place(NamedTuple):
    """A part within the recording."""

    path: Path
    outline: Outline
    #: Whether it goes on from the part before.
    follows: bool


class RogueRecording(Recording):
    def __init__(self, path: Path, strict: bool, on_loss: OnLoss) -> None:
        super().__init__(path, strict, on_loss)
        self._paths = find_parts(path)
        # There may be more parts than a process can map, so only the one last used stays open.
        self._open = functools.lru_cache(maxsize=1)(Part)
        first = self._open(next(iter(self._paths.values()))).index
        self.endpoint, self.endpoint_id = first.endpoint, first.endpoint_id

    def __len__(self) -> int:
        return self._starts[-1]

    def __exit__(self, *_: object) -> None:
        self._open.cache_clear()

    def _read_index(self) -> NDArray[Any]:
        if len(self._paths) == 1:
            return self._open(*self._paths.values()).index.table()
        return np.concatenate([self._open(path).index.table().copy()
                               for path in self._paths.values()])

    def _find_gaps(self) -> Iterator[range]:
        before: Outline | None = None
        for path, outline, follows in self._places:
            if outline.first and outline.last:
                if follows and before and before.last:
                    yield _gap_between(before.last, outline.first,
                                       len(before.unlisted) + outline.first.number)
                for one, other in self._open(path).index.breaks(outline.first, outline.last):
                    yield _gap_between(one, other, other.number - one.number - 1)
            if outline.frame_count or not follows:
                before = outline

    def _read_events(self) -> Iterator[Event]:
        for path, (first, last, _, _), _ in self._places:
            index = self._open(path).index
            spans = [(0, index.count)]
            if first and last:
                spans = [(0, first.place), *((one.place + 1, other.place) for one, other
                                             in index.breaks(first, last)),
                         (last.place + 1, index.count)]
            for start, stop in spans:
                yield from index.events(start, stop)

    def _find(self, number: int) -> Found | Damage:
        which = bisect.bisect_right(self._starts, number) - 1
        part, record, news = self._find_in(which, number - self._starts[which])
        return part.check(record) or _found(part, record, news)

    def _find_in(self, which: int, number: int) -> tuple[Part, Record, News]:
        """That part's frame, by reading on from the last whole entry before it."""
        path, outline, _ = self._places[which]
        if number >= outline.listed_count:
            part = self._open(path)
            plain = part.read_plain(outline.unlisted[number - outline.listed_count], len(part.data))
            assert isinstance(plain, Record)
            return part, plain, NO_NEWS
        before = self._open(path).index.last_frame(lambda frame: frame.number < number)
        since = Since(before.sequence) if before else self._since_last_part(which)
        part, reached = self._open(path), before.number if before else -1
        for found in part.scan(after=before):
            if isinstance(found, Damage):
                self._report(found)
            elif isinstance(found, Event):
                merge(found, since.events)
            else:
                reached = found.listed.number if found.listed else reached + 1
                news = since.take(_sequence_of(found))
                if reached == number:
                    return part, found, news
                if reached > number:
                    break
        raise DamageError(f"damage in {str(path)!r}: its frame {number} cannot be found")

    def _since_last_part(self, which: int) -> Since:
        """As it is at the start of that part."""
        first = which
        while first > 0 and self._places[first].follows:
            first -= 1
            if self._places[first].outline.frame_count:
                break
        since = Since()
        for path, outline, _ in self._places[first:which]:
            if outline.last and not outline.unlisted:
                since = Since(outline.last.sequence)
            index = self._open(path).index
            for event in index.events(outline.last.place + 1 if outline.last else 0, index.count):
                merge(event, since.events)
        return since

    @functools.cached_property
    def _places(self) -> list[_Place]:
        places = []
        for part, between in self._parts():
            if part is not None:
                places.append(_Place(part.path, part.outline, not between))
            for damage in between + (part.outline.damage if part else []):
                self._misplaced = self._misplaced or damage
                self._note(damage)
        return places

    @functools.cached_property
    def _starts(self) -> list[int]:
        """How many frames come before each part, and how many there are in all."""
        return [0, *itertools.accumulate(place.outline.frame_count for place in self._places)]

    def _parts(self) -> Iterator[tuple[Part | None, list[Damage]]]:
        """Each, with what is wrong between the last and it. None stands for the end."""
        expected = min(self._paths)
        for number, path in self._paths.items():
            part, between = self._open(path), []
            if number != expected:
                between.append(Damage(path.with_suffix(f".{expected}"), 0, "this part is missing"))
            if len({part.index.endpoint_id, self.endpoint_id} - {None}) > 1:
                between.append(Damage(path, 0, "this part is from another recording"))
            expected = number + 1
            yield part, between
        # An index whose data is gone shows that the recording was longer.
        if number and os.path.lexists(path.with_suffix(f".{expected}.idx")) and not os.path.lexists(
                missing := path.with_suffix(f".{expected}")):
            yield None, [Damage(missing, 0, "this part is missing")]

    def _scan(self, since: Since) -> Iterator[Found | Event | Damage]:
        for part, between in self._parts():
            for damage in between:
                since.expected = None
                yield damage
            if part is None:
                return
            for found in part.scan():
                if isinstance(found, Record):
                    yield part.check(found) or _found(part, found, since.take(_sequence_of(found)))
                else:
                    yield found
