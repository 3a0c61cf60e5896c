"""A worker's one long task: a member of the group that sends its results to the caller."""

import asyncio
import collections
import contextlib
import dataclasses
import pickle
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import cloudpickle
import distributed
import numpy as np

from ..client import Client
from ..errors import AbortedError, DeadlineExceededError
from ..events import Event
from ..frames import Batch, Frame
from ..losses import Losses
from ..subscription import Subscription
from ..waiting import USUAL_MOST_HELD
from .joining import Joining
from .plan import BEAT_SECONDS, LONGEST_SILENCE_SECONDS, Answer, Plan, Report, Result

# A report costs the scheduler about a millisecond, so results wait to share one.
_GATHER_SECONDS = 0.1


@dataclasses.dataclass
class _Work:
    """Frames that are held, and their result."""

    frames: list[Frame | Batch]
    runs: list[range]
    value: Any


class _PassedOn(Losses):
    """It is the caller who warns or raises."""

    def __init__(self) -> None:
        super().__init__("", "ignore", lossy=False)
        self.events: collections.deque[Event] = collections.deque()
        self.misses: collections.deque[int] = collections.deque()

    def add(self, events: Iterable[Event]) -> None:
        self.events.extend(events)

    def miss(self, count: int, of_pages: bool) -> None:
        if count:
            self.misses.append(count)


def _drain(queue: "collections.deque[Any]") -> list[Any]:
    return [queue.popleft() for _ in range(len(queue))]


def _runs_of(held: Frame | Batch) -> list[range]:
    """A batch lacks the pages that were overwritten."""
    if isinstance(held, Frame):
        return [range(held.sequence, held.sequence + 1)]
    parts = np.split(held.sequences, np.flatnonzero(np.diff(held.sequences) != 1) + 1)
    return [range(int(part[0]), int(part[-1]) + 1) for part in parts]


class _Task:
    def __init__(self, plan: Plan, key: str, reports: str, known_ids: list[int]) -> None:
        self._plan, self._key, self._joining = plan, key, Joining(plan, known_ids)
        dask_client = distributed.get_client()
        self._reports = distributed.Queue(reports, dask_client)
        self._answers = distributed.Queue(key, dask_client)
        self._losses = _PassedOn()
        self._troubles: collections.deque[str] = collections.deque()
        self._enough = max((plan.reading.get("most_held") or USUAL_MOST_HELD) // 2, 1)
        self._subscription: Subscription | None = None
        self._failure: BaseException | None = None

        self._changed = threading.Condition()
        self._stops = False
        # A reduction's result that is still growing, and those that are yet to be sent.
        self._open: _Work | None = None
        self._unsent: list[Result] = []
        self._unsent_frames = 0
        # The frames of each result that is not yet safe.
        self._held: collections.deque[list[Frame | Batch]] = collections.deque()
        self._safe_count = 0

    def run(self) -> int | None:
        """Returns the endpoint's id if the group has finished."""
        sender = self._start(self._send_reports)
        listener = self._start(self._take_answers)
        try:
            with Client(self._plan.target, tls=self._plan.tls) as client:
                while not self._stops:
                    if self._serve(client):
                        return self._joining.endpoint_id
            if self._failure:
                raise self._failure
            return None
        finally:
            self._stop()
            sender.join()
            # Of what has come since it was told to stop.
            self._send_reports()
            # That wakes the listener. The scheduler keeps a queue until all have closed it.
            self._answers.put(list(Answer(self._safe_count, True)))
            listener.join()
            self._answers.close()
            self._reports.close()

    def _start(self, job: Callable[[], None]) -> threading.Thread:
        def run() -> None:
            try:
                job()
            except BaseException as failure:
                self._failure = failure
            self._stop()

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _stop(self) -> None:
        with self._changed:
            self._stops = True
            self._changed.notify_all()

    def _serve(self, client: Client) -> bool:
        """One membership. Returns whether it has found the group finished."""
        subscription = self._subscription = self._joining.join(client, lambda: self._stops)
        subscription._losses = self._losses
        is_finished = True
        try:
            for held in self._read(subscription):
                is_finished = False
                if held is not None:
                    self._work_on(held)
            self._seal()
        finally:
            with self._changed:
                # Also after an exception, or frames whose results the caller has would come again.
                self._changed.wait_for(lambda: self._stops or not self._held)
                self._open = None
                for frames in self._held:
                    frames.clear()
                # They are given back, and not blamed.
                subscription._holdings.give_up_lent()
            subscription.close()
        return is_finished and not self._stops

    def _read(self, subscription: Subscription) -> Iterator[Frame | Batch | None]:
        """Gives None if it is thrown out."""
        while not self._stops:
            try:
                reading: Iterator[Frame | Batch] = subscription.frames()
                if self._plan.in_batches:
                    reading = subscription.batches()
                for held in reading:
                    yield held
                    if self._stops:
                        break
                return
            except DeadlineExceededError:
                self._seal()
            except AbortedError as error:
                self._joining.check_may_join_again(error)
                self._troubles.append(str(error))
                yield None
                return

    def _work_on(self, held: Frame | Batch) -> None:
        combine = self._plan.combine
        runs = _runs_of(held)
        try:
            value = self._plan.function(held)
        except Exception:
            if held._is_stolen():
                return
            raise
        # A repeat stands alone, since the caller may have its result already.
        if held.repeated:
            self._seal()
        if combine and (work := self._open):
            work.value = combine(work.value, value)
            work.frames.append(held)
            work.runs += runs
        else:
            work = self._open = _Work([held], runs, value)
        if not combine or held.repeated or len(work.frames) >= self._enough:
            self._seal()
        elif self._subscription:
            self._subscription.keep_alive()

    def _seal(self) -> None:
        work, self._open = self._open, None
        if work is None:
            return
        if isinstance(work.value, (Frame, Batch)):
            raise TypeError("a frame cannot leave its worker; return its data, or what you need")
        result = Result(work.runs, cloudpickle.dumps(work.value))
        # It has hung, and views have shown it later frames. Others have had these.
        if any(held._is_stolen() for held in work.frames):
            return
        with self._changed:
            self._held.append(work.frames)
            self._unsent.append(result)
            self._unsent_frames += sum(map(len, work.runs))
            if len(self._unsent) == 1 or self._unsent_frames >= self._enough:
                self._changed.notify_all()

    def _send_reports(self) -> None:
        told_id, sent_at, stops = self._joining.endpoint_id if self._stops else 0, 0.0, False
        while not stops:
            with self._changed:
                self._changed.wait_for(lambda: self._unsent or self._stops, BEAT_SECONDS)
                self._changed.wait_for(lambda: self._unsent_frames >= self._enough or self._stops,
                                       sent_at + _GATHER_SECONDS - time.monotonic())
                results, self._unsent, self._unsent_frames = self._unsent, [], 0
                stops = self._stops
            report = Report(self._key, self._joining.endpoint_id, results,
                            _drain(self._losses.events), sum(_drain(self._losses.misses)),
                            _drain(self._troubles))
            if any(report[2:]) or told_id != report.endpoint_id:
                self._reports.put(pickle.dumps(report))
                told_id, sent_at = report.endpoint_id, time.monotonic()

    def _take_answers(self) -> None:
        with contextlib.suppress(asyncio.TimeoutError, TimeoutError):
            while not self._stops:
                answer = Answer(*self._answers.get(timeout=LONGEST_SILENCE_SECONDS))
                self._release(max(answer.safe_count, self._safe_count))
                if answer.stop:
                    return

    def _release(self, safe_count: int) -> None:
        with self._changed:
            if safe_count == self._safe_count and self._held and self._subscription:
                # It is the caller who is slow.
                self._subscription.keep_alive()
            safe = [held for _ in range(safe_count - self._safe_count)
                    for held in self._held.popleft()]
            self._safe_count = safe_count
            # The daemon then hears once, with the first.
            for held in reversed(safe):
                held.release()
            self._changed.notify_all()


def rdmad_member(plan: Plan, key: str, reports: str, known_ids: list[int]) -> int | None:
    # The worker's thread is free for other tasks.
    distributed.secede()
    return _Task(plan, key, reports, known_ids).run()
