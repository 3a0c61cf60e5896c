"""Reading the frames of one endpoint."""

import contextlib
import weakref
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, NoReturn, TypeVar, get_args

import grpc
import numpy as np

from . import ring
from .arrays import Arrays
from .channel import Channel
from .columns import Bytes, Columns, Kind
from .errors import (AbortedError, DeadlineExceededError, FailedPreconditionError, FallbackWarning,
                     InvalidArgumentError)
from .frames import Batch, Content, Frame, Held
from .holdings import Holdings
from .losses import NO_NEWS, Losses, News, OnLoss, warn
from .memory import why_not_mapped
from .payloads import SharedPayloads
from .resuming import Resuming
from .source import Arrival, Silence, Source
from .stream import Stream
from .v1.control_pb2 import DeleteReaderRequest
from .v1.data_pb2 import Attachment, SubscribeRequest
from .waiting import Waiter

Payloads = Literal["best", "shared", "stream", "none"]
Release = Literal["auto", "manual"]

_Held = TypeVar("_Held", bound=Held)


class Manner(NamedTuple):
    """The arguments of `Client.subscribe` that the daemon does not hear of."""

    payloads: Payloads
    copy: bool
    timeout: float | None
    on_loss: OnLoss
    restart_timeout: float
    release: Release


def whole_count(count: float | None) -> int | None:
    """Takes 1e6 too."""
    if count is not None and not (count >= 0 and count % 1 == 0):
        raise InvalidArgumentError(f"count is {count!r}; give a whole number from 0, or None")
    return None if count is None else int(count)


class _Memory:
    """What a subscription has mapped of its present daemon."""

    def __init__(self, lossless: bool, copy: bool) -> None:
        self.is_wanted = False
        self.payloads: SharedPayloads | None = None
        self._lossless, self._copy = lossless, copy

    def open(self, stream: Stream, attachment: Attachment) -> Source:
        """Raises OSError if the daemon's memory cannot be had."""
        if self.is_wanted:
            self.payloads = SharedPayloads(attachment, self._lossless, self._copy)
        if attachment.ring_ticket:
            return ring.Ring(stream, attachment.ring_ticket)
        return stream

    def let_go(self) -> None:
        self.payloads = None


class Subscription:
    """An attached reader, from `Client.subscribe`. For one thread at a time.

    Leaving its `with` block releases the frame at hand, unless that is by an exception.
    """

    attachment: Attachment

    def __init__(self, channel: Channel, request: SubscribeRequest, manner: Manner,
                 call_timeout: float) -> None:
        if manner.payloads not in get_args(Payloads):
            raise InvalidArgumentError(
                f"payloads is {manner.payloads!r}; give one of {get_args(Payloads)}")
        if manner.release not in get_args(Release) or (manner.release == "manual"
                                                       and not request.lossless):
            raise InvalidArgumentError(f"release is {manner.release!r}; give \"auto\", or for a "
                                       "lossless reader \"manual\"")
        self._lends = manner.release == "manual"
        if (request.reader or request.group) and not request.lossless:
            raise InvalidArgumentError("a named reader is lossless; leave out reader, or lossy")
        self._losses = Losses(request.name, manner.on_loss, lossy=not request.lossless)
        self._channel, self._request = channel, request
        self._call_timeout = call_timeout
        if manner.restart_timeout is None or manner.restart_timeout < 0:
            raise InvalidArgumentError(
                f"restart_timeout is {manner.restart_timeout!r}; give seconds, from 0")
        self._memory = _Memory(request.lossless, manner.copy)
        self._source = self._attach(manner.payloads, manner.copy)
        self._reads_ring = isinstance(self._source, ring.Ring)
        if self.attachment.is_kept and manner.restart_timeout:
            self._source = Resuming(self._source, request, self.attachment, manner.restart_timeout,
                                    self._memory.open, self._memory.let_go)
        if request.reader:
            self._losses.resume_at(self.attachment.first_sequence)

        self._arrays = Arrays(self.attachment.layout)
        self._holdings = Holdings.of(self._source, self.attachment)
        self._close = weakref.finalize(self, self._holdings.close)
        self._waiter = Waiter(request, self._holdings, manner.timeout)
        self._on_release = self._holdings.move_past if request.lossless else None
        # The frames that have come, of which the first `_taken` have been given out, and their
        # bytes unless those are still in shared memory.
        self._columns: Columns
        self._rows: list[tuple[Any, ...]] = []
        self._kind = Kind.MESSAGE
        self._copies: Bytes | None = None
        self._size = self._taken = self._end_sequence = 0
        # For a member: how many frames came before those, and whether they are repeats.
        self._earlier_count = 0 if request.group else None
        self._is_repeat = False
        self._saw_last = self._has_ended = False
        if request.HasField("start"):
            self._check_start()

    @property
    def shares_memory(self) -> bool:
        return self._memory.is_wanted

    @property
    def _shared(self) -> SharedPayloads | None:
        return self._memory.payloads

    @property
    def reads_ring(self) -> bool:
        """Whether descriptors come by shared memory too, and not by gRPC."""
        return self._reads_ring

    @property
    def missed_count(self) -> int:
        """Frames that had arrived, and that this reader has skipped."""
        return self._losses.missed_count

    @property
    def lost_count(self) -> int:
        """Those, and the frames of every event so far, also of those that no frame has followed."""
        return self._losses.lost_count

    def frames(self, count: int | None = None) -> Iterator[Frame]:
        """Gives `count` frames, or all until the endpoint is stopped."""
        return self._waiter.items(self, self._frames(count))

    def batches(self, count: int | None = None) -> Iterator[Batch]:
        """The same, as many at a time as have come."""
        return self._waiter.items(self, self._batches(count))

    def _frames(self, count: int | None) -> Iterator[Frame | None]:
        """As `frames`, but gives None whenever it needs a `_receive`."""
        count = whole_count(count)
        while self._goes_on(count):
            if self._taken == self._size:
                yield None
                continue
            self._reach_next()
            if self._kind is Kind.PAGE:
                used, columns, content = self._take(count, most=1)
                count = count and count - used
                if not len(columns.sequences):
                    continue
                row = columns.rows()[0]
                if isinstance(content, np.ndarray) and len(content) > row[2]:
                    content = content[row[1]:row[1] + row[2]].copy()
            else:
                row, content = self._take_row()
                count = count and count - 1
            frame = Frame(row, self._kind, self._news_before(row[0]), content, self._on_release,
                          self._arrays)
            yield self._hold(frame)

    def _batches(self, count: int | None) -> Iterator[Batch | None]:
        count = whole_count(count)
        while self._goes_on(count):
            if self._taken == self._size:
                yield None
                continue
            self._reach_next()
            used, columns, content = self._take(self._before_error(count), most=self._size)
            count = count and count - used
            if len(columns.sequences):
                news = self._news_before(int(columns.sequences[-1]))
                batch = Batch(columns, self._kind, news, content, self._on_release, self._arrays)
                yield self._hold(batch)

    def _hold(self, held: _Held) -> _Held:
        if self._earlier_count is not None:
            held._turn, held.repeated = self._turn_of(held._first), self._is_repeat
        if self._lends:
            self._holdings.lend(held)
        elif self._on_release:
            self._holdings.current = held
        return held

    def _turn_of(self, sequence: int) -> int:
        """See Holdings. A member's batch has no gaps."""
        if self._earlier_count is None:
            return sequence
        return self._earlier_count + sequence - int(self._columns.sequences[0])

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()

    def keep_alive(self) -> None:
        """Starts a member's `hold_timeout` again, during long work. Any thread may call it."""
        self._source.keep_alive()

    def close(self) -> None:
        """Detaches, once no view is kept. The frame at hand is not released, and stays readable."""
        if self._holdings.leaves_in_order is None:
            self._holdings.leaves_in_order = True
        self._close()
        if not self._channel.is_inherited:
            self._losses.sum_up()

    def __enter__(self) -> "Subscription":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._note_end(failure)
        self.close()

    def _note_end(self, failure: object) -> None:
        if not self._close.alive:
            return
        self._holdings.leaves_in_order = failure is None
        if failure is None and self._holdings.current is not None:
            self._holdings.current.release()
        # A loop that is left by `break` ends so too, and its frames may still be in use.
        elif failure not in (None, GeneratorExit) and self._holdings.has_lent():
            self._holdings.give_up_lent()

    def _attach(self, payloads: Payloads, copy: bool) -> Source:
        request = self._request
        request.include_payload = payloads == "stream"
        request.gives_way = (request.lossless and not self._lends
                             and (copy or payloads in ("stream", "none")))
        request.ring = not request.include_payload and ring.library() is not None
        stream = self._open_stream()
        try:
            self._memory.is_wanted = payloads in ("best", "shared")
            return self._memory.open(stream, self.attachment)
        except OSError as error:
            self._memory.let_go()
            self._memory.is_wanted, why = False, why_not_mapped(error)
        stream.give_up()
        is_new, is_gone = self.attachment.reader_is_new, self.attachment.start_is_gone
        if payloads == "shared":
            if is_new:
                self._delete_reader()
            raise FailedPreconditionError(why)
        if payloads == "best":
            warn(f"payloads come inside the stream, which is slower: {why}", FallbackWarning)
        request.include_payload, request.ring = payloads == "best", False
        # A named reader has its place by now.
        if has_started := bool(request.reader) and request.HasField("start"):
            request.start.oldest = True
        stream = self._open_stream()
        self.attachment.reader_is_new |= is_new
        self.attachment.start_is_gone |= has_started and is_gone
        return stream

    def _check_start(self) -> None:
        try:
            if not self.attachment.HasField("end_sequence"):
                raise FailedPreconditionError(
                    "this rdmad cannot start a reader in the past; update it")
            if self.attachment.start_is_gone:
                self._losses.alarm(
                    f"the frames before {self.attachment.first_sequence} are no longer kept; start "
                    "later, or create the endpoint with options.history_bytes")
        except Exception:
            self._close()
            if self.attachment.reader_is_new:
                self._delete_reader()
            raise

    def _open_stream(self) -> Stream:
        stream = Stream(self._channel, self._request)
        try:
            self.attachment = stream.read(self._call_timeout)[0].attachment
            stream.acknowledge()
            if self._request.group and not self.attachment.member:
                raise FailedPreconditionError("this rdmad has no groups; update it")
        except BaseException as failure:
            stream.close()
            if isinstance(failure, Silence):
                raise self._too_late(self._call_timeout) from None
            raise
        return stream

    def _delete_reader(self) -> None:
        """Or a reader that nobody knows of would stop the sender."""
        request = DeleteReaderRequest(name=self._request.name, reader=self.attachment.reader,
                                      force=True)
        with contextlib.suppress(grpc.RpcError):
            self._channel.call(self._channel.control.DeleteReader, request, self._call_timeout)

    def _goes_on(self, wanted: int | None) -> bool:
        """Moves past the frame at hand, of whichever loop. Returns whether to give out more."""
        self._channel.check()
        if not self._close.alive:
            return False
        if self._holdings.current is not None:
            self._holdings.move_past(self._holdings.current, tell_now=wanted == 0)
        if self._losses.has_news and (wanted == 0 or self._taken == self._size):
            if self._saw_last:
                self._losses.stop_putting_off()
            self._losses.reach(-1 if wanted == 0 else None)
        return wanted != 0 and not self._has_ended

    def _reach_next(self) -> None:
        if self._losses.has_news:
            self._losses.reach(int(self._columns.sequences[self._taken]))

    def _before_error(self, wanted: int | None) -> int | None:
        """How many of the frames that are `wanted` come before the next loss that is to raise."""
        if not self._losses.has_news:
            return wanted
        sequences = self._columns.sequences[self._taken:]
        if (stop := self._losses.next_stop(int(sequences[0]))) is None:
            return wanted
        return min(int(sequences.searchsorted(np.uint64(stop))), wanted or len(sequences))

    def _news_before(self, sequence: int) -> News:
        if not self._losses.has_news:
            return NO_NEWS
        self._losses.reach(sequence, may_raise=False)
        return self._losses.take()

    def _take_row(self) -> tuple[tuple[Any, ...], Content]:
        """The next message or notice."""
        if not self._rows:
            self._rows = self._columns.rows()
        row = self._rows[self._taken]
        sequence, offset, length = row[:3]
        content: Content = None
        if self._copies is not None:
            content = self._copies[offset:offset + length].copy()
        elif self._shared:
            content = self._shared.held_message(sequence, offset, length)
        self._taken += 1
        self._holdings.taken_before = self._turn_of(sequence) + 1
        return row, content

    def _take(self, wanted: int | None, most: int) -> tuple[int, Columns, Content]:
        """Up to `most` frames, and by how many that brings the reader nearer to `wanted`."""
        columns = self._columns.part(self._taken, wanted and self._taken + wanted)
        content: Content = self._copies
        if self._kind is Kind.PAGE and self._shared:
            used, columns, content = self._shared.pages(columns, most)
        else:
            columns = columns.part(0, most)
            used = len(columns.sequences)
            if self._kind is Kind.PAGE and content is not None:
                # The daemon passes on a lost page as an empty one.
                columns = columns.where(columns.lengths > 0)
            elif content is None and self._shared:
                columns, content = self._shared.held_messages(columns)
        self._taken += used
        last = int(self._columns.sequences[self._taken - 1])
        self._holdings.taken_before = self._turn_of(last) + 1
        size = len(columns.sequences)
        self._miss(used - size)
        if not size and self._on_release:
            self._holdings.pass_before(self._holdings.taken_before)
        # A lossless loop ends with the last frame that it asked for, even if that is lost.
        return used if self._on_release else size, columns, content

    def _miss(self, count: int) -> None:
        self._losses.miss(count, of_pages=self._kind is Kind.PAGE)
        if count:
            self._source.tell(overwritten_count=count)

    def _lacks_frames(self) -> bool:
        return self._taken == self._size and not self._saw_last

    def _catch_up(self, seconds_each: float) -> None:
        """gRPC may have queued many batches that are overwritten by now, with frames behind."""
        if self._reads_ring or not self._shared:
            return
        oldest = self._shared.oldest()
        while self._lacks_frames() and self._end_sequence <= oldest:
            if not self._receive(seconds_each):
                return

    def _time_out(self, timeout: float | None) -> NoReturn:
        self._losses.reach(None)
        away = self._source.obstacle if isinstance(self._source, Resuming) else ""
        raise self._too_late(timeout, away or self._losses.obstacle)

    def _too_late(self, timeout: float | None, obstacle: str = "") -> DeadlineExceededError:
        return DeadlineExceededError(
            f"nothing came from rdmad at {self._channel.target} for {timeout} s; "
            + (obstacle or "`rdmactl get` shows the endpoint's state and drops"))

    def _receive(self, timeout: float | None) -> bool:
        """Takes in one batch, or the end. Returns False if neither came in time."""
        # The daemon says how the stream has ended only once all is released.
        if self._saw_last and (self._holdings.first_kept() is not None
                               or self._holdings.has_lent()):
            self._has_ended = True
            return True
        try:
            arrival = self._read(timeout)
        except Silence:
            return False
        if arrival is None:
            self._saw_last = self._has_ended = True
        else:
            self._unpack(arrival)
            self._source.acknowledge()
        return True

    def _unpack(self, arrival: Arrival) -> None:
        self._holdings.put_off_telling()
        (columns, self._kind, missed, events, self._saw_last, self._end_sequence, self._copies,
         self._is_repeat) = arrival
        if self._earlier_count is not None:
            self._earlier_count += self._size
        self._losses.add(events)
        self._losses.miss(missed, of_pages=False)
        if self._kind is Kind.NOTICE:
            self._copies = np.empty(0, np.uint8)
        elif self._shared and self._kind is Kind.MESSAGE and self._shared.is_unheld:
            all_sequences = columns.sequences
            columns, self._copies = self._shared.unheld_messages(columns)
            if gone := len(all_sequences) - len(columns.sequences):
                self._miss(gone)
                if self._on_release:
                    self._holdings.pass_before(int(all_sequences[gone - 1]) + 1)
        self._columns, self._size, self._rows = columns, len(columns.sequences), []
        self._taken = 0
        if self._size and self._turn_of(int(columns.sequences[0])) < self._holdings.taken_before:
            # An earlier loop has had these, and its views have kept them from being released.
            self._taken = int(columns.sequences.searchsorted(
                np.uint64(self._holdings.taken_before)))
            self._holdings.pass_before(int(columns.sequences[self._taken - 1]) + 1)

    def _read(self, timeout: float | None) -> Arrival | None:
        self._holdings.is_waiting = True
        try:
            self._holdings.tell()
            return self._source.receive(timeout)
        except AbortedError:
            if (first := self._holdings.first_kept()) is not None:
                warn(f"the views kept from frame {first} on may be overwritten, because the reader "
                     "was deleted or taken over", RuntimeWarning)
            raise
        finally:
            self._holdings.is_waiting = False
