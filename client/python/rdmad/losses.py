"""Tells a reader's program of its losses: with each frame, and by a warning or an error."""

import collections
import inspect
import time
import warnings
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from .errors import BlockedWarning, InvalidArgumentError, LossError, LossWarning
from .events import Certainty, Event, EventKind, merge

OnLoss = Literal["warn", "raise", "ignore"]

_SECONDS_BETWEEN_WARNINGS = 5.0

_GAVE_WAY = ("this loop was too slow, and was skipped ahead so that the other readers lose "
             "nothing; speed it up, or give it a name with reader=")
_OVERWRITTEN = ("their pages were written again before this loop had read them; speed it up, or "
                "give the sender more pages")

_Like = tuple[EventKind, str]


class News(NamedTuple):
    """What has happened before a frame, or before and within a batch."""

    missed: int = 0
    lost_before: int = 0
    events: tuple[Event, ...] = ()


NO_NEWS = News()


def warn(message: str, category: type[Warning]) -> None:
    """In the name of the program's own line."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def _add(event: Event, to: dict[_Like, Event]) -> None:
    earlier = to.pop((event.kind, event.reason), None)
    to[event.kind, event.reason] = event.after(earlier) if earlier else event


class Losses:
    """One reader's. A lossy one has asked to miss frames, so those raise no alarm."""

    def __init__(self, name: str, on_loss: OnLoss, lossy: bool) -> None:
        if on_loss not in get_args(OnLoss):
            raise InvalidArgumentError(f"on_loss is {on_loss!r}; give one of {get_args(OnLoss)}")
        self.missed_count = self.lost_count = 0
        #: Whether `reach` or `take` has anything to do.
        self.has_news = False
        self._name, self._on_loss, self._lossy = name, on_loss, lossy
        # Events that the loop has not come to, and those for the next frame.
        self._ahead: collections.deque[Event] = collections.deque()
        self._reached: list[Event] = []
        self._missed = 0
        # What keeps frames from arriving.
        self._obstacle: Event | None = None
        # For warnings: since the last, and in all.
        self._untold: dict[_Like, Event] = {}
        self._all: dict[_Like, Event] = {}
        # Errors that wait until a frame has been given. See `resume_at`.
        self._put_off: dict[_Like, Event] = {}
        self._resumed_at = (-1, 0)
        self._warning_count = 0
        self._next_warning: dict[str, float] = {}

    @property
    def obstacle(self) -> str:
        return self._obstacle.text if self._obstacle else ""

    def resume_at(self, sequence: int) -> None:
        """The losses before a named reader's first frame come with every attachment. They raise
        only after that frame, or a program that is started again could never get past them."""
        self._resumed_at = sequence, time.time_ns()

    def stop_putting_off(self) -> None:
        """A frame has been given, or none will be."""
        self._resumed_at = (-1, 0)
        for event in self._put_off.values():
            _add(event, self._untold)
        self._put_off = {}

    def add(self, events: Iterable[Event]) -> None:
        self._ahead.extend(events)
        self.has_news |= bool(self._ahead)

    def miss(self, count: int, of_pages: bool) -> None:
        if not count:
            return
        self.missed_count += count
        self.lost_count += count
        self._missed += count
        self.has_news = True
        if not self._lossy:
            self._note(Event(EventKind.DROPPED, 0, time.time_ns(), count, Certainty.EXACT, 1,
                             "overwritten" if of_pages else "missed",
                             _OVERWRITTEN if of_pages else _GAVE_WAY))

    def next_stop(self, after: int) -> int | None:
        """The first frame past `after` that an error must come before."""
        if self._on_loss != "raise":
            return None
        return next((event.sequence for event in self._ahead if event.sequence > after
                     and (event.is_loss or event.kind is EventKind.FAILED)), None)

    def reach(self, sequence: int | None, may_raise: bool = True) -> None:
        """The loop has come to this frame, or with None has had all so far. Warns, or raises.

        With a frame in hand it must not raise, and leaves that to the next time.
        """
        while self._ahead and (sequence is None or self._ahead[0].sequence <= sequence):
            event = self._ahead.popleft()
            self.lost_count += event.lost_count
            merge(event, self._reached)
            if event.kind in (EventKind.RESET, EventKind.DAEMON_RESTARTED):
                self._obstacle = None
            if event.is_loss:
                self._note(event)
            elif event.kind is EventKind.FAILED:
                self._obstacle = event
                if self._on_loss == "raise":
                    _add(event, self._pile_for(event))
                elif self._is_due(event.text):
                    self.alarm(event.text)
            elif event.kind is EventKind.BLOCKED and sequence is None:
                self._obstacle = self._obstacle or event
                if self._on_loss != "ignore" and self._is_due(event.text):
                    warn(f"{self._name!r}: {event.text}", BlockedWarning)
        if (sequence is None and self._obstacle and self._obstacle.kind is EventKind.FAILED
                and (EventKind.FAILED, "") in self._put_off):
            del self._put_off[EventKind.FAILED, ""]
            _add(self._obstacle, self._untold)
        if self._untold and (may_raise if self._on_loss == "raise" else self._is_due("")):
            untold, self._untold = self._untold, {}
            self._warning_count += 1
            self.alarm("; and ".join(map(str, untold.values())))

    def take(self) -> News:
        """For the frames that the loop has reached."""
        if self._obstacle and self._obstacle.kind is EventKind.BLOCKED:
            self._obstacle = None
        self.stop_putting_off()
        events, self._reached = tuple(self._reached), []
        missed, self._missed = self._missed, 0
        self.has_news = bool(self._ahead or self._untold or self._obstacle)
        return News(missed, missed + sum(event.lost_count for event in events), events)

    def sum_up(self) -> None:
        if self._on_loss == "warn" and (self._untold or self._warning_count > 1):
            self._untold, self._warning_count = {}, 0
            warn(f"{self._name!r}: in all, " + "; and ".join(map(str, self._all.values())),
                 LossWarning)

    def _pile_for(self, event: Event) -> dict[_Like, Event]:
        sequence, time_ns = self._resumed_at
        is_replayed = event.sequence <= sequence and event.time_ns < time_ns
        return self._put_off if is_replayed and self._on_loss == "raise" else self._untold

    def _note(self, loss: Event) -> None:
        if self._on_loss != "ignore":
            _add(loss, self._pile_for(loss))
            _add(loss, self._all)

    def alarm(self, message: str, may_raise: bool = True) -> None:
        if self._on_loss == "raise" and may_raise:
            raise LossError(f"{self._name!r}: {message}")
        if self._on_loss != "ignore":
            warn(f"{self._name!r}: {message}", LossWarning)

    def _is_due(self, topic: str) -> bool:
        now = time.monotonic()
        if now < self._next_warning.get(topic, now):
            return False
        self._next_warning = {key: at for key, at in self._next_warning.items() if at > now}
        self._next_warning[topic] = now + _SECONDS_BETWEEN_WARNINGS
        return True
