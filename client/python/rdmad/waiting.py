"""Waiting for a subscription's next frames, in a thread or in a task, within its timeout."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from typing import NoReturn, Protocol, TypeVar

from . import kept_views
from .holdings import Holdings, with_kept_views
from .v1.data_pb2 import SubscribeRequest

USUAL_MOST_HELD = 64
# gRPC needs a moment to find even what has come. With less, a program that polls would get one
# response each time, and fall ever further behind.
_READ_SECONDS = 0.001

_Item = TypeVar("_Item")
_OffLoop = Callable[[Callable[[], None]], Awaitable[None]]


class Intake(Protocol):
    """The subscription. A waiter does not keep it, so that one that is dropped detaches at once."""

    @property
    def reads_ring(self) -> bool:
        ...

    def _receive(self, timeout: float | None) -> bool:
        ...

    def _lacks_frames(self) -> bool:
        ...

    def _catch_up(self, seconds_each: float) -> None:
        ...

    def _time_out(self, timeout: float | None) -> NoReturn:
        ...


class Waiter:
    """Gives the items among a loop's steps, and waits for a batch wherever a step is None."""

    def __init__(self, request: SubscribeRequest, holdings: Holdings,
                 timeout: float | None) -> None:
        self._request, self._holdings, self._timeout = request, holdings, timeout

    def items(self, intake: Intake, steps: Iterator[_Item | None]) -> Iterator[_Item]:
        deadline = None
        for item in steps:
            if item is not None:
                deadline = None
                yield item
                continue
            deadline = deadline or self._new_deadline(intake)
            self._wait(intake, deadline)

    async def async_items(self, intake: Intake, steps: Iterator[_Item | None],
                          off_loop: _OffLoop) -> AsyncGenerator[_Item, None]:
        deadline = None
        for item in steps:
            if item is not None:
                deadline = None
                yield item
                continue
            deadline = deadline or self._new_deadline(intake)
            await self._async_wait(intake, deadline, off_loop)

    def _wait(self, intake: Intake, deadline: float | None) -> None:
        """Until a batch has come, which may be empty, or the end."""
        while True:
            has_views = bool(with_kept_views(self._holdings.endpoint_id))
            if intake._receive(self._patience(deadline, has_views)):
                break
            if has_views:
                self._tend_views()
            if self._meet_deadline(intake, deadline):
                return
        self._meet_deadline(intake, deadline)

    async def _async_wait(self, intake: Intake, deadline: float | None, off_loop: _OffLoop) -> None:
        # Or a loop that always finds frames would starve the other tasks.
        await asyncio.sleep(0)
        while not intake._receive(0):
            has_views = bool(with_kept_views(self._holdings.endpoint_id))
            if await self._await_news(self._patience(deadline, has_views)):
                continue
            if has_views:
                await off_loop(self._tend_views)
            if self._meet_deadline(intake, deadline):
                return
        self._meet_deadline(intake, deadline)

    async def _await_news(self, timeout: float | None) -> bool:
        self._holdings.is_waiting = True
        news = asyncio.ensure_future(self._holdings.source.await_news())
        try:
            await asyncio.wait([news], timeout=timeout)
        finally:
            self._holdings.is_waiting = False
            has_news = not news.cancel()
        return has_news

    def _new_deadline(self, intake: Intake) -> float | None:
        if self._timeout is None:
            return None
        return time.monotonic() + max(self._timeout, 0 if intake.reads_ring else _READ_SECONDS)

    def _patience(self, deadline: float | None, has_views: bool) -> float | None:
        left = None if deadline is None else max(deadline - time.monotonic(), 0)
        if not has_views:
            return left
        hold_timeout: float = self._request.hold_timeout.ToNanoseconds() / 1e9 or math.inf
        most = min(kept_views.PATIENCE_SECONDS, hold_timeout / 4)
        return most if left is None else min(left, most)

    def _meet_deadline(self, intake: Intake, deadline: float | None) -> bool:
        """Raises if it has passed with no frame and no end. Returns whether it has taken one in."""
        if deadline is None or not intake._lacks_frames() or time.monotonic() < deadline:
            return False
        intake._catch_up(_READ_SECONDS)
        if intake._lacks_frames():
            intake._time_out(self._timeout)
        return True

    def _tend_views(self) -> None:
        """For a loop that has waited a while in a process that keeps views."""
        # A member that waits for frames with a variable still set to the last has not hung.
        if (self._request.group and not self._holdings.has_lent() and self._holdings.count_held()
                < (self._request.most_held_count or USUAL_MOST_HELD)):
            self._holdings.source.keep_alive()
        kept_views.check_views(self._holdings.source.channel, self._request.name)
