"""A connection to the daemon that a fork cannot turn into a crash or a hang.

gRPC cannot be used in a child of a process that has used it: the two would share its sockets and
its epoll instance. So a child leaves all that it inherits alone, and has a relay make its calls.
"""

import contextvars
import ctypes
import ipaddress
import os
import socket
import sys
import weakref
from collections.abc import Callable
from typing import Any

import grpc

from . import relay
from .errors import ForkError
from .tls import Pems
from .v1 import control_pb2_grpc, data_pb2_grpc

# Or gRPC would start its threads again in the child. It reads this when it is first used.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

_OPTIONS = [
    # A web proxy in the environment is not meant for a daemon next door.
    ("grpc.enable_http_proxy", 0),
    # A shared connection would carry over its back-off from a time when the daemon was down.
    ("grpc.use_local_subchannel_pool", 1),
    # A reader that waits for a restart is to find the daemon soon after it is back.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 100),
]
# Gives up within 30 s on a daemon whose host has gone. A program that is busy with a frame sees the
# answer to a ping only when gRPC next polls for it, after up to 5 s.
_TCP_OPTIONS = [
    ("grpc.keepalive_time_ms", 8000),
    ("grpc.keepalive_timeout_ms", 18000),
    ("grpc.http2.ping_timeout_ms", 18000),
    ("grpc.http2.max_pings_without_data", 0),
]

#: If it is set, it is given each call that is started, so that it can cancel it.
ON_START: contextvars.ContextVar[Callable[[Any], None] | None] = contextvars.ContextVar(
    "on_start", default=None)

_open: "weakref.WeakSet[Channel]" = weakref.WeakSet()
_libc = ctypes.CDLL(None)
_has_used_grpc = False
_needs_relay = False


def open_grpc(target: str, pems: Pems | None) -> grpc.Channel:
    global _has_used_grpc
    _has_used_grpc = True
    if target.startswith("unix:"):
        return grpc.insecure_channel(target, _OPTIONS)
    if pems is None:
        return grpc.insecure_channel(target, _OPTIONS + _TCP_OPTIONS)
    return grpc.secure_channel(target, grpc.ssl_channel_credentials(*pems),
                               _OPTIONS + _TCP_OPTIONS)


class Channel:
    def __init__(self, target: str, pems: Pems | None) -> None:
        self.target = target
        self.is_inherited = False
        self._inner: Any = relay.Channel(target, pems) if _needs_relay else open_grpc(target, pems)
        self._calls: weakref.WeakSet[Any] = weakref.WeakSet()
        stubs: tuple[Any, Any] = (control_pb2_grpc.ControlStub, data_pb2_grpc.DataStub)
        self.control, self.data = (stub(self._inner) for stub in stubs)
        #: It takes and gives bytes.
        self.subscribe = self._inner.stream_stream("/rdmad.v1.Data/Subscribe")
        _open.add(self)

    def check(self) -> None:
        if self.is_inherited:
            raise ForkError("this was opened before a fork, and belongs to the parent; open "
                            "another in the child, with the same Client or a new one")

    def call(self, method: Any, request: object, timeout: float | None) -> Any:
        if ON_START.get() is None:
            return method(request, timeout=timeout)
        return self.start(lambda it: method.future(it, timeout=timeout), request).result()

    def start(self, method: Callable[[Any], Any], request: object) -> Any:
        self.check()
        call = method(request)
        self._calls.add(call)
        if on_start := ON_START.get():
            on_start(call)
        return call

    def close(self) -> None:
        if not self.is_inherited:
            self._inner.close()


def _leave_to_parent() -> None:
    global _needs_relay
    _needs_relay = _has_used_grpc
    inherited = [channel for channel in _open if not channel.is_inherited]
    for channel in inherited:
        channel.is_inherited = True
        # Never freed, not even at exit, since that would call gRPC.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object((channel, *channel._calls)))
    relay.leave_to_parent()
    if inherited:
        _shut_out_of({channel.target for channel in inherited})


def _shut_out_of(targets: set[str]) -> None:
    """Or the daemon would not see the parent's end while the child lives."""
    with open(os.devnull, "rb") as nothing:
        for descriptor in map(int, os.listdir("/proc/self/fd")):
            peer = _peer_of(descriptor)
            if peer and any(_leads_to(peer, target) for target in targets):
                os.dup2(nothing.fileno(), descriptor, inheritable=False)


def _peer_of(descriptor: int) -> bytes | None:
    """Its sockaddr. Python's own sockets would change the flags that they share with the parent."""
    address, size = ctypes.create_string_buffer(128), ctypes.c_uint(127)
    return None if _libc.getpeername(descriptor, address, ctypes.byref(size)) else address.raw


def _leads_to(peer: bytes, target: str) -> bool:
    family = int.from_bytes(peer[:2], sys.byteorder)
    host, _, port = target.rpartition(":")
    if family == socket.AF_UNIX or target.startswith("unix:"):
        # The daemon may know its folder by another path.
        name = os.path.basename(os.fsdecode(peer[2:].partition(b"\0")[0]))
        return family == socket.AF_UNIX and name == os.path.basename(target[len("unix:"):])
    if str(int.from_bytes(peer[2:4], "big")) != port:
        return False
    address = ipaddress.ip_address(peer[4:8] if family == socket.AF_INET else peer[8:24])
    try:
        found = socket.getaddrinfo(host.strip("[]"), None)
    except OSError:
        return False
    return str(getattr(address, "ipv4_mapped", None) or address) in {it[4][0] for it in found}


os.register_at_fork(after_in_child=_leave_to_parent)
