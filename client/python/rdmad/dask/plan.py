"""What the caller's process and the workers' tasks tell each other."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ..errors import InvalidArgumentError
from ..events import Event
from ..losses import OnLoss
from ..tls import Tls

#: Each side hears from the other at least so often.
BEAT_SECONDS = 0.5
#: A task then ends. The caller starts it again if it has only been busy.
LONGEST_SILENCE_SECONDS = 15

_FOR_READING = ("copy", "payloads", "most_held", "hold_timeout", "restart_timeout", "create_reader")


@dataclasses.dataclass(frozen=True)
class Plan:
    function: Callable[[Any], Any]
    name: str
    group: str
    target: str | None
    tls: Tls | None
    on_loss: OnLoss
    #: For `Client.subscribe`.
    reading: Mapping[str, Any]
    in_batches: bool = False
    combine: Callable[[Any, Any], Any] | None = None

    @classmethod
    def of(cls, function: Callable[[Any], Any], name: str, group: str, how: Mapping[str, Any],
           **form: Any) -> "Plan":
        reading = dict(how)
        target, tls = reading.pop("target", None), reading.pop("tls", None)
        on_loss = reading.pop("on_loss", "warn")
        if unknown := reading.keys() - _FOR_READING:
            raise TypeError(f"there is no argument {min(unknown)!r} here; there are target, tls, "
                            f"on_loss, {', '.join(_FOR_READING)}")
        if not callable(function):
            raise TypeError("give the function before the endpoint's name")
        if not group:
            raise InvalidArgumentError("group is empty; give the name that the workers share")
        return cls(function, name, group, target, tls, on_loss, reading, **form)


class Result(NamedTuple):
    #: The frames that it is of.
    runs: list[range]
    pickled: bytes


class Report(NamedTuple):
    """From a task."""

    task: str
    endpoint_id: int
    results: Sequence[Result]
    events: Sequence[Event]
    missed_count: int
    #: Why it had to join again.
    troubles: Sequence[str]


class Answer(NamedTuple):
    """To a task."""

    #: Of all its results, so many are safe.
    safe_count: int
    stop: bool
