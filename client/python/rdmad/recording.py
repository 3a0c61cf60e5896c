"""What recordings of both formats have."""

import abc
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, overload

from numpy.typing import NDArray

from .columns import Integrity
from .errors import DamageError, DamageWarning
from .events import Certainty, Event, EventKind, merge
from .losses import NO_NEWS, Losses, News, OnLoss, warn
from .recorded_frame import RecordedFrame
from .recording_part import Damage

_MOST_WARNINGS = 10
_GAP = "they came while no named reader (--reader) was keeping them for the recorder"


class Since:
    """What has happened since the last frame that was given."""

    def __init__(self, last_sequence: int | None = None) -> None:
        self.events: list[Event] = []
        self.expected = None if last_sequence is None else last_sequence + 1

    def take(self, sequence: int | None) -> News:
        missed = 0
        if sequence is not None and self.expected is not None:
            missed = max(sequence - self.expected, 0)
        self.expected = None if sequence is None else sequence + 1
        if not missed and not self.events:
            return NO_NEWS
        events, self.events = tuple(self.events), []
        return News(missed, missed + sum(event.lost_count for event in events), events)


class Found(NamedTuple):
    frame: RecordedFrame
    path: Path
    #: As for Damage.
    offset: int
    unit: str = "offset"


class Recording(abc.ABC):
    """A sequence of frames. See `open_recording`."""

    #: The endpoint's name and id. None without an index.
    endpoint: str | None
    endpoint_id: int | None

    def __init__(self, path: Path, strict: bool, on_loss: OnLoss) -> None:
        #: What `--metadata` has given.
        self.metadata: dict[str, Any] = {}
        self._strict = strict
        self._new_losses = functools.partial(Losses, str(path), on_loss, lossy=False)
        self._new_losses()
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
        return self._read_index()

    @functools.cached_property
    def gaps(self) -> list[range]:
        """The sequence numbers that the endpoint received, and the recorder did not."""
        return [gap for gap in self._find_gaps() if gap]

    @functools.cached_property
    def events(self) -> list[Event]:
        """All of them, also those after the last frame."""
        events: list[Event] = []
        for event in self._read_events():
            merge(event, events)
        return events

    @property
    def lost_count(self) -> int:
        """The frames of every event, and of every gap."""
        return sum(event.lost_count for event in self.events) + sum(map(len, self.gaps))

    def __iter__(self) -> Iterator[RecordedFrame]:
        since, losses = Since(), self._new_losses()
        for found in self._scan(since):
            if isinstance(found, Damage):
                self._report(found)
            elif isinstance(found, Event):
                merge(found, since.events)
                losses.add([found])
            else:
                frame = self._checked(found)
                if frame.missed:
                    losses.add([Event(EventKind.DROPPED, 0, 0, frame.missed, Certainty.EXACT, 1,
                                      "gap", _GAP)])
                if losses.has_news:
                    losses.reach(None)
                    losses.take()
                yield frame
        losses.reach(None)
        losses.sum_up()

    @abc.abstractmethod
    def __len__(self) -> int:
        """Counts a frame that fails its checksum too, though iterating leaves it out."""

    @overload
    def __getitem__(self, key: int) -> RecordedFrame: ...

    @overload
    def __getitem__(self, key: slice) -> list[RecordedFrame]: ...

    def __getitem__(self, key: int | slice) -> RecordedFrame | list[RecordedFrame]:
        count = len(self)
        if self._strict and self._misplaced:
            raise DamageError(f"damage in {self._misplaced}")
        if isinstance(key, slice):
            return [self[number] for number in range(count)[key]]
        if not -count <= key < count:
            raise IndexError(f"there is no frame {key}: the recording has {count}")
        found = self._find(int(key % count))
        if isinstance(found, Damage):
            self._damage[found] = None
            raise DamageError(f"damage in {found}")
        return self._checked(found)

    def __enter__(self) -> "Recording":
        return self

    @abc.abstractmethod
    def __exit__(self, *_: object) -> None:
        """Closes the files. They open again if they are needed."""

    @abc.abstractmethod
    def _read_index(self) -> NDArray[Any]: ...

    @abc.abstractmethod
    def _find_gaps(self) -> Iterator[range]: ...

    @abc.abstractmethod
    def _read_events(self) -> Iterator[Event]: ...

    @abc.abstractmethod
    def _scan(self, since: Since) -> Iterator[Found | Event | Damage]:
        """All in their order. The caller adds each event to `since`."""

    @abc.abstractmethod
    def _find(self, number: int) -> Found | Damage: ...

    def _checked(self, found: Found) -> RecordedFrame:
        frame = found.frame
        if frame.integrity is Integrity.DAMAGED:
            which = "a frame" if frame.sequence is None else f"frame {frame.sequence}"
            what = str(Damage(found.path, found.offset,
                              f"{which} was already DAMAGED when it was recorded", found.unit))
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
