"""Reading what `rdmactl record` or Rogue has written."""

import bisect
import functools
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from .columns import Integrity
from .errors import DamageError, DamageWarning
from .events import Certainty, Event, EventKind, merge
from .losses import NO_NEWS, Losses, News, OnLoss, warn
from .recorded_frame import RecordedFrame
from .recording_index import Listed
from .recording_part import Damage, Outline, Part, Record

_MOST_WARNINGS = 10
_GAP = "they came while no named reader (--reader) was keeping them for the recorder"


def _find_parts(path: Path) -> dict[int, Path]:
    if os.path.lexists(path) or not path.parent.is_dir():
        return {0: path}
    pattern = re.compile(re.escape(path.name) + r"\.([1-9][0-9]*)")
    found = {int(match[1]): entry for entry in path.parent.iterdir()
             if (match := pattern.fullmatch(entry.name))}
    return dict(sorted(found.items())) or {0: path}


def _gap_between(one: Listed, other: Listed, frames_between: int) -> range:
    return range(one.sequence + 1 + frames_between, other.sequence)


class _Since:
    """What has happened since the last frame that was given."""

    def __init__(self, last: Listed | None = None) -> None:
        self.events: list[Event] = []
        self.expected = last.sequence + 1 if last else None

    def take(self, record: Record) -> News:
        sequence = record.listed.sequence if record.listed else None
        missed = 0
        if sequence is not None and self.expected is not None:
            missed = max(sequence - self.expected, 0)
        self.expected = None if sequence is None else sequence + 1
        if not missed and not self.events:
            return NO_NEWS
        events, self.events = tuple(self.events), []
        return News(missed, missed + sum(event.lost_count for event in events), events)


class _Place(NamedTuple):
    """A part within the recording."""

    path: Path
    outline: Outline
    #: Whether it goes on from the part before.
    follows: bool


class Recording:
    """A sequence of frames. See `open_recording`."""

    def __init__(self, path: Path, strict: bool, on_loss: OnLoss) -> None:
        self._paths = _find_parts(path)
        self._strict = strict
        self._new_losses = functools.partial(Losses, str(path), on_loss, lossy=False)
        self._new_losses()
        # There may be more parts than a process can map, so only the one last used stays open.
        self._open = functools.lru_cache(maxsize=1)(Part)
        first = self._open(next(iter(self._paths.values()))).index
        #: The endpoint's name and id. None without an index.
        self.endpoint, self.endpoint_id = first.endpoint, first.endpoint_id
        self._damage: dict[Damage, None] = {}
        self._warning_count = 0
        # The first damage that may have taken frames, which shifts the numbers of the rest.
        self._misplaced: Damage | None = None

    @property
    def damage(self) -> list[Damage]:
        """What has been found in the files so far. Iterating to the end finds all."""
        return list(self._damage)

    @functools.cached_property
    def index(self) -> NDArray[Any]:
        """The frames' entries in the index, unchecked, with the fields of INDEX_DTYPE."""
        if len(self._paths) == 1:
            return self._open(*self._paths.values()).index.table()
        return np.concatenate([self._open(path).index.table().copy()
                               for path in self._paths.values()])

    @functools.cached_property
    def gaps(self) -> list[range]:
        """The sequence numbers that the endpoint received, and the recorder did not."""
        gaps: list[range] = []
        before: Outline | None = None
        for path, outline, follows in self._places:
            if outline.first and outline.last:
                if follows and before and before.last:
                    gaps.append(_gap_between(before.last, outline.first,
                                             len(before.unlisted) + outline.first.number))
                gaps += (_gap_between(one, other, other.number - one.number - 1) for one, other
                         in self._open(path).index.breaks(outline.first, outline.last))
            if outline.frame_count or not follows:
                before = outline
        return [gap for gap in gaps if gap]

    @functools.cached_property
    def events(self) -> list[Event]:
        """All of them, also those after the last frame."""
        events: list[Event] = []
        for path, (first, last, _, _), _ in self._places:
            index = self._open(path).index
            spans = [(0, index.count)]
            if first and last:
                spans = [(0, first.place), *((one.place + 1, other.place) for one, other
                                             in index.breaks(first, last)),
                         (last.place + 1, index.count)]
            for start, stop in spans:
                for event in index.events(start, stop):
                    merge(event, events)
        return events

    @property
    def lost_count(self) -> int:
        """The frames of every event, and of every gap."""
        return sum(event.lost_count for event in self.events) + sum(map(len, self.gaps))

    def __iter__(self) -> Iterator[RecordedFrame]:
        since, losses = _Since(), self._new_losses()
        for part, found in self._scan(since):
            if isinstance(found, Damage):
                self._report(found)
            elif isinstance(found, Event):
                merge(found, since.events)
                losses.add([found])
            elif damage := part.check(found):
                self._report(damage)
            else:
                frame = self._checked(part, found, since.take(found))
                if frame.missed:
                    losses.add([Event(EventKind.DROPPED, 0, 0, frame.missed, Certainty.EXACT, 1,
                                      "gap", _GAP)])
                if losses.has_news:
                    losses.reach(None)
                    losses.take()
                yield frame
        losses.reach(None)
        losses.sum_up()

    def __len__(self) -> int:
        """Counts a frame that fails its checksum too, though iterating leaves it out."""
        return self._starts[-1]

    @overload
    def __getitem__(self, key: int) -> RecordedFrame: ...

    @overload
    def __getitem__(self, key: slice) -> list[RecordedFrame]: ...

    def __getitem__(self, key: int | slice) -> RecordedFrame | list[RecordedFrame]:
        starts = self._starts
        if self._strict and self._misplaced:
            raise DamageError(f"damage in {self._misplaced}")
        if isinstance(key, slice):
            return [self[number] for number in range(len(self))[key]]
        if not -len(self) <= key < len(self):
            raise IndexError(f"there is no frame {key}: the recording has {len(self)}")
        which = bisect.bisect_right(starts, key % len(self)) - 1
        part, record, news = self._find(which, int(key % len(self)) - starts[which])
        if damage := part.check(record):
            self._damage[damage] = None
            raise DamageError(f"damage in {damage}")
        return self._checked(part, record, news)

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self._open.cache_clear()

    def _find(self, which: int, number: int) -> tuple[Part, Record, News]:
        """That part's frame, by reading on from the last whole entry before it."""
        path, outline, _ = self._places[which]
        if number >= outline.listed_count:
            part = self._open(path)
            plain = part.read_plain(outline.unlisted[number - outline.listed_count], len(part.data))
            assert isinstance(plain, Record)
            return part, plain, NO_NEWS
        before = self._open(path).index.last_frame(lambda frame: frame.number < number)
        since = _Since(before) if before else self._since_last_part(which)
        part, reached = self._open(path), before.number if before else -1
        for found in part.scan(after=before):
            if isinstance(found, Damage):
                self._report(found)
            elif isinstance(found, Event):
                merge(found, since.events)
            else:
                reached = found.listed.number if found.listed else reached + 1
                news = since.take(found)
                if reached == number:
                    return part, found, news
                if reached > number:
                    break
        raise DamageError(f"damage in {str(path)!r}: its frame {number} cannot be found")

    def _since_last_part(self, which: int) -> _Since:
        """As it is at the start of that part."""
        first = which
        while first > 0 and self._places[first].follows:
            first -= 1
            if self._places[first].outline.frame_count:
                break
        since = _Since()
        for path, outline, _ in self._places[first:which]:
            if outline.last and not outline.unlisted:
                since = _Since(outline.last)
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

    def _scan(self, since: _Since) -> Iterator[tuple[Part, Record | Event | Damage]]:
        for part, between in self._parts():
            for damage in between:
                since.expected = None
                self._report(damage)
            if part is not None:
                yield from zip(itertools.repeat(part), part.scan())

    def _checked(self, part: Part, record: Record, news: News) -> RecordedFrame:
        frame = RecordedFrame.of(part, record, news)
        if frame.integrity is Integrity.DAMAGED:
            which = "a frame" if frame.sequence is None else f"frame {frame.sequence}"
            what = (f"{str(part.path)!r} at offset {record.offset}: {which} was already DAMAGED "
                    "when it was recorded")
            if self._strict:
                raise DamageError(what)
            self._warn(what)
        return frame

    def _report(self, damage: Damage) -> None:
        self._note(damage)
        if self._strict:
            raise DamageError(f"damage in {damage}")

    def _note(self, damage: Damage) -> None:
        if damage not in self._damage and not self._strict:
            self._warn(f"damage in {damage}")
        self._damage[damage] = None

    def _warn(self, message: str) -> None:
        self._warning_count += 1
        if self._warning_count <= _MOST_WARNINGS:
            is_last = self._warning_count == _MOST_WARNINGS
            warn(message + "; any more will not be warned of" * is_last, DamageWarning)


def open_recording(path: str | os.PathLike[str], *, strict: bool = False,
                   on_loss: OnLoss = "warn") -> Recording:
    """Opens a recording, or a plain Rogue file. If `path` does not exist, `path`.1 and so on.

    Iterating gives the frames that are whole in the file. It warns of damage to the file, with its
    offset, and of frames that were DAMAGED when they came. With `strict` it raises DamageError
    there instead, and on indexing if frames may be missing. `on_loss` is as for a live loop.
    """
    return Recording(Path(path), strict, on_loss)
