"""One Subscribe call."""

import contextlib
import queue
import threading
from typing import Any

import grpc

from .errors import DeadlineExceededError, from_grpc
from .v1 import data_pb2, raw_pb2

# For a daemon that has stopped answering.
_CLOSE_SECONDS = 10
_INTERRUPTED_CLOSE_SECONDS = 0.5


class Stream:
    def __init__(self, channel: grpc.Channel, target: str, first: data_pb2.SubscribeRequest):
        self.channel, self._target = channel, target
        self._lossless = first.lossless
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._requests.put(first.SerializeToString())
        self._call = channel.stream_stream("/rdmad.v1.Data/Subscribe")(
            iter(self._requests.get, None))
        self._in_read = False
        # Gets the outcome of a read that runs on a thread of its own.
        self._pending: queue.SimpleQueue[Any] | None = None

    def read(self, timeout: float | None, whole_timeout: float | None = None) -> Any:
        """The next response, or None at the end. After a timeout the call goes on.

        `whole_timeout` is for the error, if this is only part of a wait.
        """
        try:
            outcome = self._await(timeout) if timeout is not None or self._pending else self._read()
        except queue.Empty:
            raise DeadlineExceededError(
                f"nothing came from rdmad at {self._target} for {whole_timeout or timeout} s; "
                "`rdmactl get` shows the endpoint's state and drops") from None
        if isinstance(outcome, grpc.RpcError):
            raise from_grpc(outcome, self._target)
        return None if outcome is None else raw_pb2.RawSubscribeResponse.FromString(outcome)

    def _read(self) -> Any:
        self._in_read = True
        try:
            outcome = next(self._call, None)
        except grpc.RpcError as failure:
            outcome = failure
        self._in_read = False
        return outcome

    def _await(self, timeout: float | None) -> Any:
        if not self._pending:
            pending = self._pending = queue.SimpleQueue()
            threading.Thread(target=lambda: pending.put(self._read()), daemon=True).start()
        outcome = self._pending.get(timeout=timeout)
        self._pending = None
        return outcome

    def tell(self, release_before: int = 0, overwritten_count: int = 0) -> None:
        request = data_pb2.SubscribeRequest(release_before=release_before,
                                            overwritten_count=overwritten_count)
        self._requests.put(request.SerializeToString())

    def close(self) -> None:
        """Returns once the daemon has heard a lossless reader's releases."""
        self._requests.put(None)
        if self._lossless and self._call.is_active():
            self._await_end()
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
            self._pending.get()
        with contextlib.suppress(grpc.RpcError, ValueError):
            for _ in self._call:
                pass
