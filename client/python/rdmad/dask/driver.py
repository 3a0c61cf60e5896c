"""The caller's side: it keeps a task on each worker, and gives each frame's result once."""

import asyncio
import bisect
import collections
import contextlib
import dataclasses
import pickle
import queue
import threading
import time
import uuid
import weakref
from collections.abc import Callable, Generator, Sequence
from typing import Any

import distributed
from distributed.comm import get_address_host

from ..events import Event
from ..losses import Losses, warn
from .answers import Answers
from .plan import BEAT_SECONDS, LONGEST_SILENCE_SECONDS, Plan, Report
from .task import rdmad_member

# For the tasks' last reports and releases. One on a worker that hangs never ends.
_LAST_WORDS_SECONDS = 5
# Each takes a connection to the scheduler, and a share of its time.
_MOST_ANSWERS_AT_ONCE = 16


class _Seen:
    """Sequence numbers, as the ends of their runs. The gaps close, so it stays short."""

    def __init__(self) -> None:
        self._edges: list[int] = []

    def has_any(self, run: range) -> bool:
        place = bisect.bisect_right(self._edges, run.start)
        return place % 2 == 1 or place < bisect.bisect_left(self._edges, run.stop)

    def has_all(self, run: range) -> bool:
        place = bisect.bisect_right(self._edges, run.start)
        return place % 2 == 1 and run.stop <= self._edges[place]

    def add(self, run: range) -> None:
        first = bisect.bisect_left(self._edges, run.start)
        end = bisect.bisect_right(self._edges, run.stop)
        self._edges[first:end] = [run.start] * (first % 2 == 0) + [run.stop] * (end % 2 == 0)


@dataclasses.dataclass
class _Member:
    worker: str
    answers: Answers
    future: Any = None


class _Cluster:
    """Two threads, so that the tasks are looked after while the caller's loop is busy."""

    def __init__(self, dask_client: distributed.Client, plan: Plan) -> None:
        self._client, self._plan = dask_client, plan
        self._reports = distributed.Queue(f"rdmad-reports-{uuid.uuid4().hex}", dask_client)
        #: Reports, a failure, or None at the end.
        self.news: queue.SimpleQueue[Report | BaseException | None] = queue.SimpleQueue()
        self.members: dict[str, _Member] = {}
        # With a target that each host has for itself, there are several endpoints.
        self._endpoints: set[int] = set()
        self._finished: set[int] = set()
        self._finished_workers: set[str] = set()
        self._heard_hosts: set[str] = set()
        self._turns = asyncio.Semaphore(_MOST_ANSWERS_AT_ONCE)
        self._ends, self._has_ended = threading.Event(), threading.Event()
        self._start_tasks()
        self._threads = [threading.Thread(target=self._run, args=(job,), daemon=True)
                         for job in (self._take_reports, self._supervise)]
        for thread in self._threads:
            thread.start()

    def answer(self, task: str, safe_count: int = 0, stop: bool = False) -> None:
        if member := self.members.get(task):
            member.answers.add(safe_count, stop)

    def tell(self, task: str) -> None:
        if member := self.members.get(task):
            member.answers.tell()

    def close(self) -> None:
        self._ends.set()
        if threading.current_thread() not in self._threads:
            self._has_ended.wait(2 * _LAST_WORDS_SECONDS)

    def _run(self, job: Callable[[], None]) -> None:
        try:
            job()
        except BaseException as failure:
            self.news.put(failure)

    def _take_reports(self) -> None:
        # The scheduler logs each timeout as an error, so this has none.
        while pickled := self._reports.get():
            report: Report = pickle.loads(pickled)
            if report.endpoint_id:
                self._endpoints.add(report.endpoint_id)
                if member := self.members.get(report.task):
                    self._heard_hosts.add(get_address_host(member.worker))
            self.news.put(report)
        self.news.put(None)

    def _supervise(self) -> None:
        try:
            self._follow_workers()
        except BaseException as failure:
            self.news.put(failure)
            # The results that the loop takes meanwhile are still to be made safe.
            self._ends.wait()
        try:
            self._stop_tasks()
        finally:
            self._has_ended.set()

    def _follow_workers(self) -> None:
        look_at, finished_at = 0.0, None
        while not self._ends.wait(BEAT_SECONDS / 5):
            self._reap()
            now = time.monotonic()
            if self._is_finished():
                finished_at = finished_at or now
                if not self.members or now > finished_at + _LAST_WORDS_SECONDS:
                    # It follows all that the tasks have sent.
                    self._reports.put(b"")
                    self._ends.wait()
            elif now >= look_at:
                look_at, finished_at = now + BEAT_SECONDS, None
                self._start_tasks()

    def _is_finished(self) -> bool:
        """A host that has not been heard from may have an endpoint of its own."""
        hosts = {get_address_host(member.worker) for member in self.members.values()}
        return bool(self._finished and self._endpoints <= self._finished
                    and hosts <= self._heard_hosts)

    def _reap(self) -> None:
        for key, member in list(self.members.items()):
            if not member.future.done():
                continue
            self._forget(key)
            # Its worker may have died since.
            with contextlib.suppress(distributed.KilledWorker, asyncio.TimeoutError, TimeoutError):
                if (endpoint_id := member.future.result(_LAST_WORDS_SECONDS)) is not None:
                    self._finished.add(endpoint_id)
                    self._heard_hosts.add(get_address_host(member.worker))
                    self._finished_workers.add(member.worker)

    def _forget(self, key: str) -> None:
        self.members.pop(key).answers.close()

    def _start_tasks(self) -> None:
        workers = self._client.nthreads().keys()
        for key, member in list(self.members.items()):
            if member.worker not in workers:
                member.future.cancel()
                self._forget(key)
        busy = self._finished_workers | {member.worker for member in self.members.values()}
        for worker in workers - busy:
            key = f"rdmad-member-{uuid.uuid4().hex}"
            answers = Answers(self._client, key, self._turns, self.news.put)
            member = self.members[key] = _Member(worker, answers)
            # Dask would take an argument that is a task's key for that task's result.
            member.future = self._client.submit(
                rdmad_member, self._plan, key, self._reports.name, list(self._endpoints),
                key=f"{key}-task", workers=[worker])

    def _stop_tasks(self) -> None:
        for key in list(self.members):
            self.answer(key, stop=True)
            self.tell(key)
        give_up_at = time.monotonic() + LONGEST_SILENCE_SECONDS
        for member in self.members.values():
            member.answers.are_over.wait(give_up_at - time.monotonic())
        futures = [member.future for member in self.members.values() if member.future]
        with contextlib.suppress(asyncio.TimeoutError, TimeoutError), self._client.as_current():
            distributed.wait(futures, timeout=_LAST_WORDS_SECONDS)
        self._client.cancel(futures)
        for key in list(self.members):
            self._forget(key)
        self._reports.put(b"")
        self._threads[0].join(_LAST_WORDS_SECONDS)
        # A worker that was killed has not closed it, so it stays, but empty.
        self._reports.get(batch=True)
        self._reports.close()


class Driver:
    def __init__(self, dask_client: distributed.Client, plan: Plan) -> None:
        if not isinstance(dask_client, distributed.Client):
            raise TypeError("the first argument must be a distributed.Client, and not "
                            f"{type(dask_client)}; give rdmad's address as target=")
        self._losses = Losses(plan.name, plan.on_loss, lossy=False)
        self._seen: dict[int, _Seen] = collections.defaultdict(_Seen)
        self._cluster = _Cluster(dask_client, plan)
        self._close = weakref.finalize(self, self._cluster.close)

    def results(self) -> Generator[tuple[list[range], Any], None, None]:
        untold: Sequence[Event] = ()
        try:
            while (news := self._cluster.news.get()) is not None:
                if isinstance(news, BaseException):
                    raise news
                untold = news.events
                yield from self._unpack(news)
                untold = ()
                self._cluster.tell(news.task)
                self._tell_of_losses(news)
        finally:
            self._close()
            self._warn_of(untold)
            self._losses.sum_up()

    def _unpack(self, report: Report) -> Generator[tuple[list[range], Any], None, None]:
        seen = self._seen[report.endpoint_id]
        for runs, pickled in report.results:
            if not any(map(seen.has_any, runs)):
                for run in runs:
                    seen.add(run)
                yield runs, pickle.loads(pickled)
            elif not all(map(seen.has_all, runs)):
                # A part of it cannot be had. The task gives its frames back, and they come singly.
                self._cluster.answer(report.task, stop=True)
            self._cluster.answer(report.task, safe_count=1)

    def _warn_of(self, events: Sequence[Event]) -> None:
        if losses := [str(event) for event in events if event.is_loss]:
            self._losses.alarm("; and ".join(losses), may_raise=False)

    def _tell_of_losses(self, report: Report) -> None:
        for trouble in report.troubles:
            warn(f"a worker joins again: {trouble}", RuntimeWarning)
        # If these raised, a caller that is started again might never get past them.
        self._warn_of([event for event in report.events if event.reason == "told_again"])
        self._losses.add(event for event in report.events if event.reason != "told_again")
        self._losses.miss(report.missed_count, of_pages=True)
        if self._losses.has_news:
            self._losses.reach(None)
            self._losses.take()
