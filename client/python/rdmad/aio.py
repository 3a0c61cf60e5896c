"""The client for asyncio.

    async with rdmad.aio.Client() as client:
        async for frame in client.frames("cam"):
            print(frame.sequence, frame.data.mean())

Each method is that of `rdmad.Client`. Cancelling a task ends the call or the loop that it waits in.
"""

import asyncio
import contextlib
import contextvars
import functools
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from . import client, sender, subscription
from .channel import ON_START
from .frames import Batch, Frame
from .tls import Tls
from .v1.data_pb2 import Attachment

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_Blocking = TypeVar("_Blocking")


class _Calls:
    """The gRPC calls of one piece of work, which may be cancelled before they are started."""

    def __init__(self) -> None:
        self._started: list[Any] = []
        self._is_cancelled = False

    def add(self, call: Any) -> None:
        self._started.append(call)
        if self._is_cancelled:
            call.cancel()

    def cancel(self) -> None:
        self._is_cancelled = True
        for call in list(self._started):
            call.cancel()


async def _off_loop(work: Callable[[], _Result], calls: _Calls | None = None) -> _Result:
    """On a thread of its own, since a pool would fill with calls that wait for a peer."""
    loop, calls = asyncio.get_running_loop(), calls or _Calls()
    outcome: asyncio.Future[_Result] = loop.create_future()

    def settle(give: Callable[[Any], None], value: Any) -> None:
        if not outcome.done():
            give(value)

    def run(add: Callable[[Any], None]) -> None:
        ON_START.set(add)
        try:
            ending: tuple[Any, Any] = outcome.set_result, work()
        except Exception as failure:
            ending = outcome.set_exception, failure
        # The loop may be closed by now.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(settle, *ending)

    threading.Thread(target=contextvars.copy_context().run, args=(run, calls.add),
                     daemon=True).start()
    try:
        return await outcome
    except asyncio.CancelledError:
        calls.cancel()
        raise


class _Wrapper(Generic[_Blocking]):
    _blocking: _Blocking
    _calls: _Calls | None = None


def _awaitable(method: Callable[Concatenate[_Blocking, _Arguments], _Result]
               ) -> Callable[Concatenate[Any, _Arguments], Coroutine[Any, Any, _Result]]:
    @functools.wraps(method)
    async def call(self: _Wrapper[_Blocking], /, *arguments: Any, **named: Any) -> _Result:
        return await _off_loop(lambda: method(self._blocking, *arguments, **named), self._calls)

    return call


def _iterable(method: Callable[Concatenate[client.Client, _Arguments], Iterator[_Result]]
              ) -> Callable[Concatenate[Any, _Arguments], AsyncGenerator[_Result, None]]:
    @functools.wraps(method)
    async def iterate(self: "Client", /, *arguments: Any,
                      **named: Any) -> AsyncGenerator[_Result, None]:
        calls = _Calls()
        try:
            items = await _off_loop(lambda: method(self._blocking, *arguments, **named), calls)
            while (item := await _off_loop(lambda: next(items, None), calls)) is not None:
                yield item
        finally:
            calls.cancel()

    return iterate


class Subscription:
    """As `rdmad.Subscription`, for `async with` and `async for`. It stays attached when a task that
    waits in it is cancelled, and no frame is lost by that."""

    def __init__(self, blocking: subscription.Subscription) -> None:
        self._blocking = blocking

    @property
    def attachment(self) -> Attachment:
        return self._blocking.attachment

    @property
    def missed_count(self) -> int:
        return self._blocking.missed_count

    @property
    def lost_count(self) -> int:
        return self._blocking.lost_count

    def frames(self, count: int | None = None) -> AsyncGenerator[Frame, None]:
        return self._waiting(self._blocking._frames(count))

    def batches(self, count: int | None = None) -> AsyncGenerator[Batch, None]:
        return self._waiting(self._blocking._batches(count))

    def __aiter__(self) -> AsyncGenerator[Frame, None]:
        return self.frames()

    def keep_alive(self) -> None:
        self._blocking.keep_alive()

    async def close(self) -> None:
        await self.__aexit__(GeneratorExit)

    async def __aenter__(self) -> "Subscription":
        return self

    async def __aexit__(self, failure: object, *_: object) -> None:
        blocking = self._blocking
        blocking._note_end(failure)
        # It goes on if this is cancelled.
        await _off_loop(blocking._close)
        blocking.close()

    def _waiting(self, steps: Iterator[_Result | None]) -> AsyncGenerator[_Result, None]:
        return self._blocking._waiter.async_items(self._blocking, steps, _off_loop)


class Sender(_Wrapper[sender.Sender]):
    """As `rdmad.Sender`, for `async with`. Cancelling a task that waits in it ends it."""

    def __init__(self, blocking: sender.Sender, calls: _Calls) -> None:
        self._blocking, self._calls = blocking, calls

    send = _awaitable(sender.Sender.send)
    flush = _awaitable(sender.Sender.flush)
    close = _awaitable(sender.Sender.close)

    @property
    def written_count(self) -> int:
        return self._blocking.written_count

    @property
    def acknowledged_count(self) -> int:
        return self._blocking.acknowledged_count

    @property
    def unknown_count(self) -> int:
        return self._blocking.unknown_count

    async def __aenter__(self) -> "Sender":
        return self

    async def __aexit__(self, failure: object, *_: object) -> None:
        await _off_loop(lambda: self._blocking.__exit__(failure), self._calls)


class Client(_Wrapper[client.Client]):
    def __init__(self, target: str | None = None, timeout: float = 120, *,
                 tls: Tls | None = None) -> None:
        self._blocking = client.Client(target, timeout, tls=tls)
        self.target = self._blocking.target

    close = _awaitable(client.Client.close)
    get_version = _awaitable(client.Client.get_version)
    list_devices = _awaitable(client.Client.list_devices)
    check_full_access = _awaitable(client.Client.check_full_access)
    diagnose = _awaitable(client.Client.diagnose)
    create_endpoint = _awaitable(client.Client.create_endpoint)
    connect_endpoint = _awaitable(client.Client.connect_endpoint)
    get_endpoint = _awaitable(client.Client.get_endpoint)
    list_endpoints = _awaitable(client.Client.list_endpoints)
    reset_endpoint = _awaitable(client.Client.reset_endpoint)
    stop_endpoint = _awaitable(client.Client.stop_endpoint)
    delete_endpoint = _awaitable(client.Client.delete_endpoint)
    delete_reader = _awaitable(client.Client.delete_reader)
    reload = _awaitable(client.Client.reload)
    map_region = _awaitable(client.Client.map_region)
    send = _awaitable(client.Client.send)
    send_array = _awaitable(client.Client.send_array)
    receive_array = _awaitable(client.Client.receive_array)
    arrays = _iterable(client.Client.arrays)
    write = _awaitable(client.Client.write)
    read = _awaitable(client.Client.read)
    watch_endpoints = _iterable(client.Client.watch_endpoints)
    watch_frames = _iterable(client.Client.watch_frames)
    sniff = _iterable(client.Client.sniff)

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *_: object) -> None:
        await _off_loop(self._blocking.close)

    async def subscribe(self, name: str, **how: Any) -> Subscription:
        return Subscription(await _off_loop(lambda: self._blocking.subscribe(name, **how)))

    async def frames(self, name: str, *, count: int | None = None,
                     **how: Any) -> AsyncGenerator[Frame, None]:
        """It attaches when the loop begins. To attach sooner, use `subscribe`."""
        count = subscription.whole_count(count)
        async with await self.subscribe(name, **how) as attached:
            async for frame in attached.frames(count):
                yield frame

    async def batches(self, name: str, *, count: int | None = None,
                      **how: Any) -> AsyncGenerator[Batch, None]:
        count = subscription.whole_count(count)
        async with await self.subscribe(name, **{"gather_time": 0.05, **how}) as attached:
            async for batch in attached.batches(count):
                yield batch

    async def send_stream(self, name: str, *, generation: int = 0) -> Sender:
        calls = _Calls()
        return Sender(await _off_loop(
            lambda: self._blocking.send_stream(name, generation=generation), calls), calls)
