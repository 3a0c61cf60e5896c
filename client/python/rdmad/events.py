"""What happens between frames. The API's Event message describes each kind and field."""

import dataclasses
from typing import Any

from .columns import Named


class EventKind(Named):
    CONNECTED = 1
    RESET = 2
    FAILED = 3
    DROPPED = 4
    COUNTER_GAP = 5
    SENDER_RESTARTED = 6
    BLOCKED = 7
    DAEMON_RESTARTED = 8


class Certainty(Named):
    EXACT = 1
    ESTIMATED = 2
    UNCOUNTED = 3


@dataclasses.dataclass(frozen=True)
class Event:
    kind: EventKind
    #: Of the frame that follows it.
    sequence: int
    time_ns: int
    lost_count: int
    certainty: Certainty
    repeat_count: int
    reason: str
    text: str

    @classmethod
    def of(cls, message: Any) -> "Event":
        return cls(EventKind(message.kind), message.sequence, message.time.ToNanoseconds(),
                   message.lost_count, Certainty(message.certainty), message.repeat_count,
                   message.reason, message.text)

    @property
    def is_loss(self) -> bool:
        if self.kind is EventKind.DAEMON_RESTARTED:
            return self.certainty is not Certainty.EXACT
        return self.kind in (EventKind.DROPPED, EventKind.COUNTER_GAP)

    def after(self, earlier: "Event") -> "Event":
        """One for the two, which are of one kind and reason."""
        return dataclasses.replace(self, lost_count=earlier.lost_count + self.lost_count,
                                   repeat_count=earlier.repeat_count + self.repeat_count,
                                   certainty=max(earlier.certainty, self.certainty))

    def __str__(self) -> str:
        if not self.is_loss:
            return self.text
        if not self.lost_count:
            return f"frames may be lost: {self.text}"
        lead = {Certainty.EXACT: "", Certainty.ESTIMATED: "about "}.get(self.certainty, "at least ")
        return f"lost {lead}{self.lost_count} frames: {self.text}"


def merge(event: Event, events: list[Event]) -> None:
    """Appends it, but makes one of like events before the same frame."""
    for back, earlier in enumerate(reversed(events), 1):
        if earlier.sequence != event.sequence:
            break
        if (earlier.kind, earlier.reason) == (event.kind, event.reason):
            event = event.after(events.pop(-back))
            break
    events.append(event)
