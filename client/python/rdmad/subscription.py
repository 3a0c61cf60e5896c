"""Reading the frames of one endpoint."""

import contextlib
import gc
import time
import warnings
import weakref
from collections.abc import Iterator
from typing import Any, Literal, get_args

import grpc
import numpy as np

from .columns import Bytes, Columns, Kind
from .errors import (AbortedError, DeadlineExceededError, FailedPreconditionError, FallbackWarning,
                     InvalidArgumentError, KeptViewsError)
from .frames import Batch, Content, Frame
from .holdings import Holdings, with_kept_views
from .memory import why_not_mapped
from .payloads import SharedPayloads
from .stream import Stream
from .v1.control_pb2 import DeleteReaderRequest, GetEndpointRequest
from .v1.control_pb2_grpc import ControlStub
from .v1.data_pb2 import Attachment, SubscribeRequest

# How long a loop waits before it looks whether its own views are the cause. Another thread may be
# about to drop them.
_KEPT_VIEWS_SECONDS = 2.0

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
                 payloads: Payloads, copy: bool, timeout: float | None,
                 call_timeout: float) -> None:
        if payloads not in get_args(Payloads):
            raise InvalidArgumentError(
                f"payloads is {payloads!r}; give one of {get_args(Payloads)}")
        if request.reader and not request.lossless:
            raise InvalidArgumentError("a named reader is lossless; leave out reader, or lossy")
        #: Frames that were skipped: by a lossy reader, or as overwritten pages.
        self.missed_count = 0
        self._channel, self._target, self._request = channel, target, request
        self._timeout, self._call_timeout = timeout, call_timeout
        stub: Any = ControlStub
        self._control = stub(channel)
        self._shared: SharedPayloads | None = None
        self._attach(payloads, copy)

        self._holdings = Holdings.of(self._stream, self.attachment)
        self._close = weakref.finalize(self, self._holdings.close)
        self._on_release = self._holdings.move_past if request.lossless else None
        # The frames that have come, of which the first `_taken` have been given out, and their
        # bytes unless those are still in shared memory.
        self._columns: Columns
        self._rows: list[tuple[Any, ...]] = []
        self._kind = Kind.MESSAGE
        self._copies: Bytes | None = None
        self._size = self._taken = self._missed_told = 0
        self._saw_last = False

    @property
    def shares_memory(self) -> bool:
        return self._shared is not None

    def frames(self, count: int | None = None) -> Iterator[Frame]:
        """Gives `count` frames, or all until the endpoint is stopped."""
        count = whole_count(count)
        while self._await_frames(count):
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
            frame = Frame(row, self._kind, self._tell_missed(), content, self._on_release)
            self._holdings.current = frame if self._on_release else None
            yield frame

    def batches(self, count: int | None = None) -> Iterator[Batch]:
        """The same, as many at a time as have come."""
        count = whole_count(count)
        while self._await_frames(count):
            used, columns, content = self._take(count, most=self._size)
            count = count and count - used
            if len(columns.sequences):
                batch = Batch(columns, self._kind, self._tell_missed(), content, self._on_release)
                self._holdings.current = batch if self._on_release else None
                yield batch

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()

    def close(self) -> None:
        """Detaches, once no view is kept. The frame at hand is not released, and stays readable."""
        self._close()

    def __enter__(self) -> "Subscription":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None and self._close.alive and self._holdings.current is not None:
            self._holdings.current.release()
        self.close()

    def _attach(self, payloads: Payloads, copy: bool) -> None:
        self._request.include_payload = payloads == "stream"
        self._stream = Stream(self._channel, self._target, self._request)
        try:
            self.attachment = self._stream.read(self._call_timeout).attachment
        except BaseException:
            self._stream.close()
            raise
        if payloads in ("stream", "none"):
            return
        try:
            self._shared = SharedPayloads(self.attachment, self._request.lossless, copy)
        except OSError as error:
            self._stream.close()
            why = why_not_mapped(error)
            if payloads == "shared":
                if self.attachment.reader_is_new:
                    self._delete_reader()
                raise FailedPreconditionError(why) from None
            warnings.warn(f"payloads come inside the stream, which is slower: {why}",
                          FallbackWarning, stacklevel=4)
            is_new = self.attachment.reader_is_new
            self._attach("stream", copy)
            self.attachment.reader_is_new = is_new

    def _delete_reader(self) -> None:
        """Or a reader that nobody knows of would stop the sender."""
        request = DeleteReaderRequest(name=self._request.name, reader=self._request.reader,
                                      force=True)
        with contextlib.suppress(grpc.RpcError):
            self._control.DeleteReader(request, timeout=self._call_timeout)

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
        self._holdings.taken_before = sequence + 1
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
        self._holdings.taken_before = int(self._columns.sequences[self._taken - 1]) + 1
        size = len(columns.sequences)
        self._miss(used - size)
        if not size and self._on_release:
            self._holdings.pass_before(self._holdings.taken_before)
        # A lossless loop ends with the last frame that it asked for, even if that is lost.
        return used if self._on_release else size, columns, content

    def _miss(self, count: int) -> None:
        self.missed_count += count
        if count:
            self._stream.tell(overwritten_count=count)

    def _tell_missed(self) -> int:
        missed, self._missed_told = self.missed_count - self._missed_told, self.missed_count
        return missed

    def _receive(self) -> bool:
        """Takes in one batch, which may be empty. Returns False at the end."""
        # The daemon says how the stream has ended only once all is released.
        if self._saw_last and self._holdings.first_kept() is not None:
            return False
        response = self._read()
        if response is None:
            return False
        self._holdings.put_off_telling()
        self._saw_last = response.last
        self.missed_count += response.missed_count
        columns, self._copies = Columns.of(response), None
        self._kind = Kind(response.kind or Kind.MESSAGE)
        if self._kind is Kind.NOTICE:
            self._copies = np.empty(0, np.uint8)
        elif self._request.include_payload:
            columns, self._copies = columns.packed(), self._read_payloads(response, columns)
        elif self._shared and self._kind is Kind.MESSAGE and not self._request.lossless:
            size = len(columns.sequences)
            columns, self._copies = self._shared.unheld_messages(columns)
            self._miss(size - len(columns.sequences))
        self._columns, self._size, self._rows = columns, len(columns.sequences), []
        self._taken = 0
        if self._size and int(columns.sequences[0]) < self._holdings.taken_before:
            # An earlier loop has had these, and its views have kept them from being released.
            self._taken = int(columns.sequences.searchsorted(
                np.uint64(self._holdings.taken_before)))
            self._holdings.pass_before(int(columns.sequences[self._taken - 1]) + 1)
        return True

    def _read(self) -> Any:
        self._holdings.is_waiting = True
        try:
            self._holdings.tell()
            return self._read_beside_views()
        except AbortedError:
            if (first := self._holdings.first_kept()) is not None:
                warnings.warn(f"the views kept from frame {first} on may be overwritten, because "
                              "the reader was deleted or taken over", RuntimeWarning)
            raise
        finally:
            self._holdings.is_waiting = False

    def _read_beside_views(self) -> Any:
        left = self._timeout
        while with_kept_views(self.attachment.endpoint_id):
            start = time.monotonic()
            try:
                return self._stream.read(
                    _KEPT_VIEWS_SECONDS if left is None else min(left, _KEPT_VIEWS_SECONDS),
                    self._timeout)
            except DeadlineExceededError:
                self._check_views()
                if left is not None and (left := left - (time.monotonic() - start)) <= 0:
                    raise
        return self._stream.read(left, self._timeout)

    def _check_views(self) -> None:
        """Raises if the sender is waiting for a view that this process keeps."""
        try:
            endpoint = self._control.GetEndpoint(GetEndpointRequest(name=self._request.name),
                                                 timeout=_KEPT_VIEWS_SECONDS)
        except grpc.RpcError:
            return
        awaited = {(reader.name, endpoint.stats.frame_count - reader.pending_count)
                   for reader in endpoint.readers if reader.blocking}
        if awaited:
            gc.collect()
        for holdings in with_kept_views(endpoint.id):
            if (holdings.reader, first := holdings.first_kept()) in awaited:
                raise KeptViewsError(
                    f"no frame can arrive, because this program keeps a view of frame {first}, "
                    "which holds its slot and all after it; drop it, keep a .copy() in its place, "
                    "or leave out copy=False") from None

    def _read_payloads(self, response: Any, columns: Columns) -> Bytes:
        payloads = bytearray(response.payloads)
        while len(payloads) < columns.lengths.sum():
            payloads += self._stream.read(None).payloads
        return np.frombuffer(payloads, np.uint8)
