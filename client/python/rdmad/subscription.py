"""Reading the frames of one endpoint."""

import contextlib
import threading
import warnings
import weakref
from collections.abc import Iterator
from typing import Any, Literal, get_args

import grpc
import numpy as np
from numpy.typing import NDArray

from .errors import FailedPreconditionError, FallbackWarning, InvalidArgumentError
from .frames import Batch, Columns, Frame, Kind
from .holdings import Holdings
from .memory import Memory, SlotsFile, why_not_mapped
from .stream import Stream
from .v1.control_pb2 import DeleteReaderRequest
from .v1.control_pb2_grpc import ControlStub
from .v1.data_pb2 import Attachment, SubscribeRequest

Payloads = Literal["best", "shared", "stream", "none"]


def whole_count(count: float | None) -> int | None:
    """Takes 1e6 too."""
    if count is not None and not (count >= 0 and count % 1 == 0):
        raise InvalidArgumentError(f"count is {count!r}; give a whole number from 0, or None")
    return None if count is None else int(count)


class Subscription:
    """An attached reader, from `Client.subscribe`. For one thread at a time.

    Leaving its `with` block releases the frame at hand, unless that is by an exception.
    """

    attachment: Attachment

    def __init__(self, channel: grpc.Channel, target: str, request: SubscribeRequest,
                 payloads: Payloads, timeout: float | None, attach_timeout: float) -> None:
        if payloads not in get_args(Payloads):
            raise InvalidArgumentError(
                f"payloads is {payloads!r}; give one of {get_args(Payloads)}")
        if request.reader and not request.lossless:
            raise InvalidArgumentError("a named reader is lossless; leave out reader, or lossy")
        #: Frames that a lossy reader has skipped.
        self.missed_count = 0
        self._channel, self._target, self._request = channel, target, request
        self._timeout = timeout
        self._slots: SlotsFile | None = None
        self._attach(payloads, attach_timeout)

        self._holdings = Holdings(self._stream, self._slots, self.attachment.slot_count)
        self._close = weakref.finalize(self, self._holdings.close)
        self._on_release = self._holdings.move_past if request.lossless else None
        # The frames that have come, of which the first `_taken` have been given out.
        self._columns: Columns
        self._rows: list[tuple[Any, ...]] = []
        self._kind = Kind.MESSAGE
        self._memory: Memory | None = None
        self._size = self._taken = self._missed_told = self._end_sequence = 0
        self._saw_last = False

    @property
    def shares_memory(self) -> bool:
        return self._slots is not None

    def frames(self, count: int | None = None) -> Iterator[Frame]:
        """Gives `count` frames, or all until the endpoint is stopped."""
        count = whole_count(count)
        while self._await_frames(count):
            if not self._rows:
                self._rows = list(zip(*(np.asarray(column).tolist() for column in self._columns)))
            frame = Frame(self._rows[self._taken], self._kind, self._take(1), self._memory,
                          self._on_release)
            self._holdings.current = frame if self._on_release else None
            count = count and count - 1
            yield frame

    def batches(self, count: int | None = None) -> Iterator[Batch]:
        """The same, as many at a time as have come."""
        count = whole_count(count)
        while self._await_frames(count):
            columns = self._columns.part(self._taken, count and self._taken + count)
            size = len(columns.sequences)
            batch = Batch(columns, self._kind, self._take(size), self._memory, self._on_release)
            self._holdings.current = batch if self._on_release else None
            count = count and count - size
            yield batch

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()

    def close(self) -> None:
        """Detaches. The frame at hand is not released, and stays readable."""
        self._close()

    def __enter__(self) -> "Subscription":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None and self._holdings.current is not None:
            self._holdings.current.release()
        self.close()

    def _attach(self, payloads: Payloads, timeout: float) -> None:
        self._request.include_payload = payloads == "stream"
        self._stream = Stream(self._channel, self._target, self._request)
        try:
            self.attachment = self._stream.read(timeout).attachment
        except BaseException:
            self._stream.close()
            raise
        if payloads in ("stream", "none"):
            return
        try:
            self._slots = SlotsFile(self.attachment)
        except OSError as error:
            self._stream.close()
            why = why_not_mapped(error)
            if payloads == "shared":
                if self.attachment.reader_is_new:
                    self._delete_reader(timeout)
                raise FailedPreconditionError(why) from None
            warnings.warn(f"payloads come inside the stream, which is slower: {why}",
                          FallbackWarning, stacklevel=4)
            is_new = self.attachment.reader_is_new
            self._attach("stream", timeout)
            self.attachment.reader_is_new = is_new

    def _delete_reader(self, timeout: float) -> None:
        """Or a reader that nobody knows of would stop the sender."""
        stub: Any = ControlStub
        request = DeleteReaderRequest(name=self._request.name, reader=self._request.reader,
                                      force=True)
        with contextlib.suppress(grpc.RpcError):
            stub(self._channel).DeleteReader(request, timeout=timeout)

    def _await_frames(self, wanted: int | None) -> bool:
        """Moves past the frame at hand, of whichever loop. Returns whether to give out more."""
        if not self._close.alive:
            return False
        is_done = wanted == 0
        if self._holdings.current is not None:
            self._holdings.move_past(self._holdings.current, tell_now=is_done)
        while not is_done and self._taken == self._size:
            is_done = not self._receive()
        return not is_done

    def _take(self, count: int) -> int:
        """Returns the frames that were missed before these."""
        self._taken += count
        missed, self._missed_told = self.missed_count - self._missed_told, self.missed_count
        return missed

    def _receive(self) -> bool:
        """Takes in one batch, which may be empty. Returns False at the end."""
        if self._saw_last:
            # The daemon says how the stream has ended once all is released.
            self._holdings.freeze_kept()
        self._holdings.prepare_to_wait(self._end_sequence)
        response = self._stream.read(self._timeout)
        if response is None:
            return False
        self._holdings.put_off_telling()
        self._saw_last, self._end_sequence = response.last, response.end_sequence
        self.missed_count += response.missed_count
        self._columns = Columns.of(response)
        self._kind = Kind(response.kind or Kind.MESSAGE)
        if self._kind is Kind.NOTICE:
            self._memory = Memory(b"")
        elif self._request.include_payload:
            self._columns, self._memory = self._columns.packed(), self._read_payloads(response)
        elif self._slots:
            shared = self._kind is Kind.PAGE and self._slots.pages or self._slots.mapping
            if self._request.lossless:
                self._memory = shared
            else:
                self._copy_from(shared)
        self._size, self._taken, self._rows = len(self._columns.sequences), 0, []
        return True

    def _read_payloads(self, response: Any) -> Memory:
        pieces = [response.payloads]
        lacking = int(self._columns.lengths.sum()) - len(pieces[0])
        while lacking > 0:
            pieces.append(self._stream.read(None).payloads)
            lacking -= len(pieces[-1])
        return Memory(b"".join(pieces))

    def _copy_from(self, slots: Memory) -> None:
        def intact(columns: Columns) -> NDArray[np.bool_]:
            return ((columns.sequences >= np.uint64(slots.oldest()))
                    & ~slots.reused(columns.offsets, columns.sequences))

        # Asked before the copy too, so that a reader that is far behind catches up quickly.
        copied = self._columns.where(intact(self._columns))
        self._memory = Memory(b"".join(slots.view[at:at + size] for at, size in copied.spans()))
        # The nearest thing to a memory fence, for processors that reorder reads.
        with threading.Lock():
            whole = copied.packed().where(intact(copied))
        if overwritten := len(self._columns.sequences) - len(whole.sequences):
            self.missed_count += overwritten
            self._stream.tell(overwritten_count=overwritten)
        self._columns = whole
