"""One Subscribe call."""

import asyncio
import concurrent.futures
import contextlib
import functools
import queue
import threading
from typing import Any

import grpc
import numpy as np

from .channel import Channel
from .columns import Columns, Kind
from .errors import Error, from_grpc
from .events import Event
from .source import Arrival, Silence
from .v1 import data_pb2, raw_pb2

# For a daemon that has stopped answering.
_CLOSE_SECONDS = 10
_INTERRUPTED_CLOSE_SECONDS = 0.5


class Stream:
    tells_cheaply = False

    def __init__(self, channel: Channel, first: data_pb2.SubscribeRequest):
        self.channel = channel
        self._lossless, self._has_payloads = first.lossless, first.include_payload
        self._is_member = self._leaves_in_order = bool(first.group)
        # Not before the attachment has come.
        self._must_ask, self._asks = False, self._is_member and not first.ring
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._requests.put(first.SerializeToString())
        self._awaits_daemon = first.HasField("resume")
        # With no call waiting, gRPC looks at a new connection only every 5 s.
        subscribe = functools.partial(channel.subscribe, wait_for_ready=self._awaits_daemon)
        self._call = channel.start(subscribe, iter(self._requests.get, None))
        self._in_read = False
        self._outcome: Any = None
        # The outcome of a read that runs on a thread of its own.
        self._pending: concurrent.futures.Future[Any] | None = None

    def read(self, timeout: float | None) -> Any:
        """The next response, or None at the end. After Silence the call goes on."""
        self.channel.check()
        self._ask()
        if (outcome := self._outcome) is None:
            is_timed = timeout is not None or self._pending
            outcome = self._outcome = self._await(timeout) if is_timed else self._read()
        if isinstance(outcome, grpc.RpcError):
            raise from_grpc(outcome, self.channel.target)
        return outcome

    def receive(self, timeout: float | None) -> Arrival | None:
        if (whole := self.read(timeout)) is None:
            return None
        response, payloads = whole
        columns = Columns.of(response)
        kind = Kind(response.kind or Kind.MESSAGE)
        arrival = Arrival(columns, kind, response.missed_count,
                          [Event.of(event) for event in response.events], response.last,
                          response.end_sequence, is_repeat=response.repeated)
        if not self._has_payloads or kind is Kind.NOTICE:
            return arrival
        return arrival._replace(columns=columns.packed(),
                                payloads=np.frombuffer(payloads, np.uint8))

    async def await_news(self) -> None:
        # A cancelled wait leaves the read to go on.
        self._ask()
        if self._outcome is None:
            await asyncio.shield(asyncio.wrap_future(self._start_read()))

    def _ask(self) -> None:
        if self._must_ask:
            self._say(deal=True)
            self._must_ask = False

    def _say(self, **fields: Any) -> None:
        self._requests.put(data_pb2.SubscribeRequest(**fields).SerializeToString())

    def _read(self) -> Any:
        """A response with all of its payloads, None, or the error."""
        self._in_read = True
        try:
            outcome: Any = self._read_whole()
        except grpc.RpcError as failure:
            outcome = failure
        self._in_read = False
        return outcome

    def _read_whole(self) -> tuple[Any, bytearray] | None:
        response, payloads, size = None, bytearray(), 0
        while response is None or len(payloads) < size:
            if (message := next(self._call, None)) is None:
                return None
            piece = raw_pb2.RawSubscribeResponse.FromString(message)
            payloads += piece.payloads
            if response is None:
                response = piece
                if self._has_payloads and piece.kind != Kind.NOTICE:
                    size = int(np.frombuffer(piece.lengths_bytes, "<u4").sum())
        return response, payloads

    def _start_read(self) -> "concurrent.futures.Future[Any]":
        if not self._pending:
            pending = self._pending = concurrent.futures.Future()
            pending.set_running_or_notify_cancel()

            def read() -> None:
                try:
                    pending.set_result(self._read())
                except Exception as failure:
                    pending.set_exception(failure)

            threading.Thread(target=read, daemon=True).start()
        return self._pending

    def _await(self, timeout: float | None) -> Any:
        try:
            return self._start_read().result(timeout)
        except concurrent.futures.TimeoutError:
            raise Silence from None

    def acknowledge(self) -> None:
        self._pending = self._outcome = None
        self._awaits_daemon, self._must_ask = False, self._asks

    def tell(self, release_before: int = 0, overwritten_count: int = 0) -> None:
        if self._is_member:
            self._say(release_count=release_before, overwritten_count=overwritten_count)
        else:
            self._say(release_before=release_before, overwritten_count=overwritten_count)

    def keep_alive(self) -> None:
        self._say(alive=True)

    def has_hung(self) -> bool:
        return False

    def note_failure(self) -> None:
        self._leaves_in_order = False

    def close(self) -> None:
        if self.channel.is_inherited:
            return
        if self._leaves_in_order:
            self._say(leave=True)
        self._requests.put(None)
        if self._lossless and not self._awaits_daemon and self._call.is_active():
            self._await_end()
        self._call.cancel()

    def give_up(self) -> None:
        """Closes one whose memory cannot be had. Raises if the daemon has ended the reader, since
        that is then the cause, and the reader is not this client's to attach to or to delete."""
        self._must_ask = False
        if self._is_member:
            self._say(leave=True)
        self._requests.put(None)
        try:
            while self._lossless and self.read(_CLOSE_SECONDS):
                self._pending = self._outcome = None
        except Silence:
            pass
        except Error as error:
            # That is this client's own doing: it has hung up on the ring.
            if error.code != "CANCELLED":
                raise
        finally:
            self._call.cancel()

    def _await_end(self) -> None:
        ended = threading.Event()
        self._call.add_done_callback(lambda _: ended.set())
        if self._in_read and not self._pending:
            # Another thread's read, or one that Ctrl-C has left open. gRPC allows no second.
            ended.wait(_INTERRUPTED_CLOSE_SECONDS)
            return
        try:
            threading.Thread(target=self._drain, daemon=True).start()
        except RuntimeError:  # Python is shutting down.
            self._drain()
        ended.wait(_CLOSE_SECONDS)

    def _drain(self) -> None:
        if self._pending:
            self._pending.exception()
        with contextlib.suppress(grpc.RpcError, ValueError):
            for _ in self._call:
                pass
