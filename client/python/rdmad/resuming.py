"""Carries a named reader from one daemon to the next."""

import asyncio
import itertools
import time
from collections.abc import Callable

from .errors import AbortedError, Error, FailedPreconditionError, UnavailableError, is_silence
from .source import Arrival, Silence, Source
from .stream import Stream
from .v1.data_pb2 import Attachment, SubscribeRequest

_PAUSE_SECONDS = 0.05
_GRACE_SECONDS = 1


def _is_away(error: Exception) -> bool:
    """A daemon that is stopping cancels the calls that it has not begun, or cannot finish."""
    return not isinstance(error, Error) or error.code in ("UNAVAILABLE", "CANCELLED")


class Resuming:
    """A source that waits for its daemon to come back, and then goes on where it was.

    `request` has brought `first` and `attachment`. `complete` makes a source of a later stream and
    its attachment, or raises OSError. `let_go` is called when the memory is no longer needed.
    """

    def __init__(self, first: Source, request: SubscribeRequest, attachment: Attachment,
                 patience: float, complete: Callable[[Stream, Attachment], Source],
                 let_go: Callable[[], None]) -> None:
        self.channel, self.tells_cheaply = first.channel, first.tells_cheaply
        #: What keeps frames from arriving.
        self.obstacle = ""
        self._source: Source | None = first
        self._request = SubscribeRequest()
        self._request.CopyFrom(request)
        self._request.generation = 0
        self._resume = self._request.resume
        self._resume.endpoint_id = attachment.endpoint_id
        self._resume.next_sequence = attachment.first_sequence
        self._patience, self._complete, self._let_go = patience, complete, let_go
        self._arrival: Arrival | None = None
        self._released = self._given = 0
        # A member counts its frames from 0 with each daemon, and an earlier seat holds its frames
        # until they are released. These are the sources, each with the frames before its own.
        self._seats = [(first, 0)] if request.group else []
        self._attempt: Stream | None = None
        self._try_at = self._tried_at = self._give_up_at = 0.0
        self._has_had_grace = False
        self._is_closed = False

    def receive(self, timeout: float | None) -> Arrival | None:
        deadline = float("inf") if timeout is None else time.monotonic() + timeout
        while not self._is_closed:
            if self._seats and self.has_hung():
                raise AbortedError(
                    "this member has not released its frames from before rdmad's restart in time, "
                    "so others get them; if the work takes that long, raise hold_timeout")
            self._forget_seats()
            left = max(deadline - time.monotonic(), 0)
            if (source := self._source) is None:
                if not self._rejoin(min(left, _PAUSE_SECONDS)) and not left:
                    raise Silence
                continue
            try:
                self._arrival = source.receive(None if timeout is None else left)
                return self._arrival
            except Error as error:
                # A host that has gone silent is no restart, and must be told of without more delay.
                if self._is_closed or not _is_away(error) or is_silence(error):
                    raise
                self._give_up_at, self._source = time.monotonic() + self._patience, None
                self._tried_at, self._has_had_grace = time.monotonic(), False
                self.obstacle = f"it has gone, and is not yet back: {error}"
            source.close()
            self._let_go()
        return None

    def acknowledge(self) -> None:
        arrival, self._arrival, resume = self._arrival, None, self._resume
        if self._source is not None:
            self._source.acknowledge()
        if arrival is None:
            return
        if self._request.group:
            self._given += len(arrival.columns.sequences)
            return
        if len(arrival.columns.sequences):
            self._given = int(arrival.columns.sequences[-1]) + 1
        if arrival.end_sequence > resume.next_sequence:
            resume.next_sequence = arrival.end_sequence
            resume.told_time_ns = resume.told_lost_count = 0
        for event in arrival.events:
            if event.sequence >= resume.next_sequence:
                resume.told_time_ns = max(resume.told_time_ns, event.time_ns)
                resume.told_lost_count += event.lost_count

    async def await_news(self) -> None:
        await (asyncio.sleep(_PAUSE_SECONDS) if self._source is None else self._source.await_news())

    def tell(self, release_before: int = 0, overwritten_count: int = 0) -> None:
        self._released = max(self._released, release_before)
        if seats := self._seats:
            for (seat, first), (_, end) in itertools.pairwise(seats):
                seat.tell(min(max(release_before, first), end) - first)
            seat, first = seats[-1]
            seat.tell(max(release_before - first, 0), overwritten_count)
        elif (source := self._source) is not None:
            source.tell(release_before, overwritten_count)

    def keep_alive(self) -> None:
        for seat, _ in self._seats:
            seat.keep_alive()

    def has_hung(self) -> bool:
        return any(seat.has_hung() for seat, _ in self._seats if seat is not self._source)

    def note_failure(self) -> None:
        if (source := self._source) is not None:
            source.note_failure()

    def _forget_seats(self) -> None:
        """An earlier one keeps what it has taken and not given for as long as it is mapped."""
        while len(self._seats) > 1 and self._seats[1][1] <= self._released:
            self._seats = self._seats[1:]

    def close(self) -> None:
        self._is_closed = True
        for opened in (self._source, self._attempt):
            if opened is not None:
                opened.close()

    def _rejoin(self, timeout: float) -> bool:
        """Returns False if the daemon is not back in time."""
        now = time.monotonic()
        # A program that was busy meanwhile has not looked whether the daemon is back.
        if not self._has_had_grace and now >= max(self._give_up_at,
                                                  self._tried_at + _GRACE_SECONDS):
            self._give_up_at, self._has_had_grace = now + _GRACE_SECONDS, True
        self._tried_at = now
        if now >= self._give_up_at:
            self._drop_attempt()
            raise UnavailableError(f"rdmad has not come back within {self._patience} s; its next "
                                   f"start has this reader's frames; {self.obstacle}")
        if self._attempt is None:
            time.sleep(min(max(self._try_at - time.monotonic(), 0), timeout))
            if time.monotonic() < self._try_at or self._is_closed:
                return False
            # Nobody releases the frames that were filtered after the last one that was given.
            self._resume.release_before = (self._released if self._released < self._given
                                           else self._resume.next_sequence)
            self._attempt = Stream(self.channel, self._request)
        try:
            self._source = self._answer(self._attempt, timeout)
        except Silence:
            return False
        # The second, because that daemon may have gone too.
        except (Error, OSError) as error:
            self._drop_attempt()
            if self._is_closed or _is_away(error):
                self._try_at = time.monotonic() + _PAUSE_SECONDS
                self.obstacle = f"it has gone, and is not yet back: {error}"
                return False
            error.args = (f"rdmad was restarted, and this reader cannot go on: {error}",)
            raise
        self._attempt, self.obstacle = None, ""
        if self._seats:
            self._seats = [*self._seats, (self._source, self._given)]
        self.tell(self._released)
        if self._is_closed:
            self.close()
        return True

    def _answer(self, stream: Stream, timeout: float) -> Source:
        response = stream.read(timeout)
        if response is None or response[0].attachment.endpoint_id != self._resume.endpoint_id:
            raise FailedPreconditionError("the endpoint has been created again")
        stream.acknowledge()
        return self._complete(stream, response[0].attachment)

    def _drop_attempt(self) -> None:
        attempt, self._attempt = self._attempt, None
        if attempt is not None:
            attempt.close()
