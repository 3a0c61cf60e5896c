"""As much of a gRPC channel as the client uses, for a forked child, by way of a fresh process.

Each call has a socket of its own, whose end cancels it. relay_process.py is the other side.
"""

import os
import pickle
import socket
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.connection import Connection
from typing import Any

import grpc

from .tls import Pems
from .weak import WeakSet

# The first byte of each message, after the one that says what to call.
MESSAGE, END = b"m", b"e"

_lock = threading.Lock()
_process: "tuple[subprocess.Popen[bytes], socket.socket] | None" = None
_calls: "WeakSet[_Call]" = WeakSet()


def _pair(kind: int) -> tuple[socket.socket, socket.socket]:
    """They block, whatever the program's default timeout is."""
    pair = socket.socketpair(type=kind)
    for end in pair:
        end.setblocking(True)
    return pair


def _connect() -> socket.socket:
    global _process
    with _lock:
        if _process is None or _process[0].poll() is not None:
            near, far = _pair(socket.SOCK_SEQPACKET)
            code = f"from {__package__}.relay_process import main; main()"
            with far:
                _process = subprocess.Popen(
                    [sys.executable, "-c", code], stdin=far.fileno(), stdout=subprocess.DEVNULL,
                    env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
                    start_new_session=True), near
        near, far = _pair(socket.SOCK_STREAM)
        with far:
            socket.send_fds(_process[1], [b"c"], [far.fileno()])
    return near


def leave_to_parent() -> None:
    global _lock, _process
    if _process is not None:
        _process[0].returncode = 0
        _process[1].close()
    for call in _calls:
        call.leave()
    _lock, _process = threading.Lock(), None


class _Failure(grpc.RpcError):  # type: ignore[misc]
    def __init__(self, code: str, details: str) -> None:
        self._code, self._details = grpc.StatusCode[code], details

    def code(self) -> grpc.StatusCode:
        return self._code

    def details(self) -> str:
        return self._details


class _Call:
    def __init__(self, heading: tuple[Any, ...], requests: Iterable[bytes],
                 parse: Callable[[bytes], Any]) -> None:
        self._socket = _connect()
        self._connection = Connection(os.dup(self._socket.fileno()))
        weakref.finalize(self, self._socket.close).atexit = False
        self._parse = parse
        self._lock = threading.Lock()
        self._end: BaseException | None = None
        self._callbacks: list[Callable[[Any], None]] = []
        _calls.add(self)
        threading.Thread(target=self._send, args=(heading, requests), daemon=True).start()

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        if self._end is None:
            try:
                message = self._connection.recv_bytes()
            except (EOFError, OSError):
                message = END + pickle.dumps(("UNAVAILABLE", "the relay of this forked process has "
                                              "ended; make the call again"))
            if message.startswith(MESSAGE):
                return self._parse(message[1:])
            code, details = pickle.loads(message[1:])
            end: BaseException = _Failure(code, details)
            self._finish(StopIteration() if code == "OK" else end)
        assert self._end is not None
        raise self._end

    def result(self) -> Any:
        try:
            (response,) = self
            return response
        finally:
            self.cancel()

    def is_active(self) -> bool:
        return self._end is None

    def add_done_callback(self, callback: Callable[[Any], None]) -> None:
        with self._lock:
            if self._end is None:
                return self._callbacks.append(callback)
        callback(self)

    def cancel(self) -> None:
        self._finish(_Failure("CANCELLED", "the call was cancelled"))

    def leave(self) -> None:
        self._lock, self._end = threading.Lock(), StopIteration()
        self._socket.close()
        self._connection.close()

    def _finish(self, end: BaseException) -> None:
        with self._lock:
            if self._end is not None:
                return
            self._end = end
        self._socket.shutdown(socket.SHUT_RDWR)
        for callback in self._callbacks:
            callback(self)

    def _send(self, heading: tuple[Any, ...], requests: Iterable[bytes]) -> None:
        try:
            self._connection.send(heading)
            for request in requests:
                self._connection.send_bytes(MESSAGE + request)
            self._connection.send_bytes(END)
        except OSError:
            pass  # The call has ended, and reading says how.


class _Method:
    def __init__(self, channel: "Channel", path: str, streams: tuple[bool, bool],
                 request_serializer: Callable[[Any], bytes] = bytes,
                 response_deserializer: Callable[[bytes], Any] = bytes) -> None:
        self._channel, self._path = channel, path
        self._streams_requests, self._streams_responses = streams
        self._serialize, self._parse = request_serializer, response_deserializer

    def future(self, request: Any, **options: Any) -> _Call:
        requests = map(self._serialize, request if self._streams_requests else [request])
        call = _Call((*self._channel.place, self._path, options), requests, self._parse)
        self._channel.calls.add(call)
        return call

    def __call__(self, request: Any, **options: Any) -> Any:
        call = self.future(request, **options)
        return call if self._streams_responses else call.result()


class Channel:
    def __init__(self, target: str, pems: Pems | None) -> None:
        #: What open_grpc takes.
        self.place = target, pems
        self.calls: WeakSet[_Call] = WeakSet()

    def unary_unary(self, path: str, **codecs: Any) -> _Method:
        return _Method(self, path, (False, False), **codecs)

    def unary_stream(self, path: str, **codecs: Any) -> _Method:
        return _Method(self, path, (False, True), **codecs)

    def stream_stream(self, path: str, **codecs: Any) -> _Method:
        return _Method(self, path, (True, True), **codecs)

    def close(self) -> None:
        for call in self.calls:
            call.cancel()
