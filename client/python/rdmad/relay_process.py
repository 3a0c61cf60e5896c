"""Makes a forked process's gRPC calls for it, until that has gone. See relay.py."""

import contextlib
import functools
import os
import pickle
import queue
import select
import socket
import threading
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any

import grpc

from .channel import open_grpc
from .relay import END, MESSAGE

_channel_to = functools.lru_cache(maxsize=64)(open_grpc)


def _requests(connection: Connection, calls: "queue.SimpleQueue[Any]") -> Iterator[bytes]:
    """gRPC draws on it only as fast as the daemon takes them."""
    try:
        while (message := connection.recv_bytes()).startswith(MESSAGE):
            yield message[1:]
    except (EOFError, OSError):
        calls.get().cancel()


def _cancel_at_hang_up(connection: Connection, call: Any) -> None:
    watch = select.poll()
    watch.register(connection, select.POLLRDHUP)
    watch.poll()
    call.cancel()


def _serve(connection: Connection) -> None:
    with contextlib.suppress(EOFError, OSError):
        target, pems, path, options = connection.recv()
        calls: queue.SimpleQueue[Any] = queue.SimpleQueue()
        # On the wire every shape of call is a stream both ways.
        call = _channel_to(target, pems).stream_stream(path)(
            _requests(connection, calls), **options)
        calls.put(call)
        threading.Thread(target=_cancel_at_hang_up, args=(connection, call), daemon=True).start()
        with contextlib.suppress(grpc.RpcError):
            for response in call:
                connection.send_bytes(MESSAGE + response)
        connection.send_bytes(END + pickle.dumps((call.code().name, call.details())))


def main() -> None:
    owner = socket.socket(fileno=0)
    while descriptors := socket.recv_fds(owner, 1, 1)[1]:
        threading.Thread(target=_serve, args=(Connection(descriptors[0]),), daemon=True).start()
    os._exit(0)
