"""One SendStream call."""

import collections
import threading
from collections.abc import Iterable, Iterator
from typing import Any

import grpc

from .channel import Channel
from .errors import Error, FailedPreconditionError, from_grpc
from .v1.data_pb2 import Range, SendStreamRequest

# What waits to be one request. A single message may be larger.
_MOST_BYTES = 256 << 10
_MOST_MESSAGES = 1024


def ranges_of(pairs: Iterable[tuple[int, int]]) -> list[Range]:
    return [Range(offset_bytes=offset, length_bytes=length) for offset, length in pairs]


class Sender:
    """Messages on their way out through one endpoint, from `Client.send_stream`.

    Leaving its `with` block waits until all are acknowledged, unless that is by an exception. The
    first failure ends it: `acknowledged_count` messages have then arrived, the next `unknown_count`
    may have, and the rest have not.
    """

    def __init__(self, channel: Channel, first: SendStreamRequest) -> None:
        self.written_count = self.acknowledged_count = self.unknown_count = 0
        self._changed = threading.Condition()
        self._waiting: collections.deque[SendStreamRequest] = collections.deque([first])
        self._last_bytes = 0
        self._closed = self._ended = False
        self._failure: Error | None = None
        self._channel = channel
        self._call = channel.start(channel.data.SendStream, self._requests())
        threading.Thread(target=self._read, args=(channel.target,), daemon=True).start()

    def send(self, payload: Any = b"", *, immediate: int | None = None,
             ranges: Iterable[tuple[int, int]] = ()) -> None:
        """Queues bytes, an array or `ranges`, and waits only while the peer is too far behind."""
        self._channel.check()
        data = memoryview(payload).tobytes()
        message = SendStreamRequest.Message(payload=data, immediate=immediate,
                                            ranges=ranges_of(ranges))
        with self._changed:
            self._changed.wait_for(lambda: len(self._waiting) < 2 or self._fits(len(data))
                                   or self._ended)
            if self._failure or self._closed:
                raise self._failure or FailedPreconditionError("the sender is closed; open another")
            if not self._fits(len(data)):
                self._waiting.append(SendStreamRequest())
                self._last_bytes = 0
                self._changed.notify_all()
            self._waiting[-1].messages.append(message)
            self._last_bytes += len(data)
            self.written_count += 1

    def flush(self) -> None:
        """Waits until all so far are acknowledged, which frees their ranges."""
        self._channel.check()
        with self._changed:
            count = self.written_count
            self._changed.wait_for(lambda: self.acknowledged_count >= count or self._ended)
            if self._failure:
                raise self._failure

    def close(self) -> None:
        """Waits likewise, and ends the call."""
        self._channel.check()
        self._end()
        if self._failure:
            raise self._failure

    def __enter__(self) -> "Sender":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._channel.is_inherited:
            return
        if failure is None:
            self.close()
        else:
            self._call.cancel()
            self._end()

    def _end(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._ended)

    def _fits(self, size: int) -> bool:
        return (bool(self._waiting) and len(self._waiting[-1].messages) < _MOST_MESSAGES
                and self._last_bytes + size <= _MOST_BYTES)

    def _requests(self) -> Iterator[SendStreamRequest]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed or self._ended)
                if self._ended or not self._waiting:
                    return
                request = self._waiting.popleft()
                self._changed.notify_all()
            yield request

    def _read(self, target: str) -> None:
        news, failure = None, None
        try:
            for news in self._call:
                with self._changed:
                    self.acknowledged_count = news.acknowledged_count
                    self._changed.notify_all()
        except grpc.RpcError as error:
            failure = from_grpc(error, target)
        with self._changed:
            self.unknown_count = (news.unknown_count if news and news.last
                                  else self.written_count - self.acknowledged_count)
            self._failure, self._ended = failure, True
            self._changed.notify_all()
