"""Where a subscription's batches come from: the ring, or its Subscribe stream."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from .channel import Channel
from .columns import Bytes, Columns, Kind
from .events import Event


class Arrival(NamedTuple):
    columns: Columns
    kind: Kind
    missed: int
    events: Sequence[Event]
    #: Whether nothing follows.
    is_last: bool
    #: Where the next batch starts.
    end_sequence: int
    #: One after the other, if they come inside the stream.
    payloads: Bytes | None = None
    is_repeat: bool = False


class Silence(Exception):
    """Nothing came in time."""


class Source(Protocol):
    channel: Channel
    #: Whether a release costs so little that none need be put off.
    tells_cheaply: bool

    def receive(self, timeout: float | None) -> Arrival | None:
        """None at the end. Raises Silence, and can then be called again."""

    def acknowledge(self) -> None:
        """Until this, `receive` gives the same again. So Ctrl-C cannot cost a batch."""

    async def await_news(self) -> None:
        """Until `receive` may give something at once."""

    def tell(self, release_before: int = 0, overwritten_count: int = 0) -> None:
        """A member of a group releases the first so many frames that it has got."""

    def keep_alive(self) -> None:
        ...

    def has_hung(self) -> bool:
        """Whether a member's seat shows so. That of an earlier daemon has no stream to tell."""

    def note_failure(self) -> None:
        """Has the frames that a member leaves blamed for its end."""

    def close(self) -> None:
        """Returns once the daemon has counted a lossless reader's releases."""
