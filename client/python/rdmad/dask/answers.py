"""Tells a worker's task how many of its results are safe, and that the caller is still there."""

import asyncio
import contextlib
import threading
from collections.abc import Callable

import distributed

from .plan import BEAT_SECONDS, Answer


class Answers:
    """They go from Dask's own loop, each task's at its own pace. So a task does not give up while
    the caller is busy, or waits for the scheduler or for another worker.

    `turns` is shared by all tasks. `on_failure` hears of the first call that fails.
    """

    def __init__(self, dask_client: distributed.Client, key: str, turns: asyncio.Semaphore,
                 on_failure: Callable[[BaseException], None]) -> None:
        #: Set once the last answer has gone, or never will.
        self.are_over = threading.Event()
        self._client, self._turns, self._on_failure = dask_client, turns, on_failure
        self._queue = distributed.Queue(key, dask_client)
        self._loop: asyncio.AbstractEventLoop = dask_client.loop.asyncio_loop
        self._answer = Answer(0, False)
        self._told: Answer | None = None
        self._has_news = asyncio.Event()
        self._is_closed = False
        self._sending = asyncio.run_coroutine_threadsafe(self._keep_sending(), self._loop)

    def add(self, safe_count: int = 0, stop: bool = False) -> None:
        """So many more of its results are safe."""
        if not self._answer.stop:
            self._answer = Answer(self._answer.safe_count + safe_count, stop)

    def tell(self) -> None:
        # Dask's client may have been closed, and its loop with it.
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._has_news.set)

    def close(self) -> None:
        self._is_closed = True
        self.tell()

    async def _keep_sending(self) -> None:
        has_failed = False
        try:
            while not self._is_closed and self._client.status not in ("closing", "closed"):
                self._has_news.clear()
                try:
                    async with self._turns:
                        await self._send()
                except Exception as failure:
                    if not has_failed:
                        self._on_failure(failure)
                    has_failed = True
                with contextlib.suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(self._has_news.wait(), BEAT_SECONDS)
        finally:
            self.are_over.set()
            self._queue.close()

    async def _send(self) -> None:
        answer = self._answer
        # Those for a worker that hangs would pile up.
        if answer != self._told or not (answer.stop or await self._queue.qsize()):
            await self._queue.put(list(answer))
            self._told = answer
        if answer.stop:
            self.are_over.set()
