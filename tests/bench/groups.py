"""Groups on the synthetic device: what dealing costs, and what more members bring."""

import contextlib
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import distributed
import group_member
import rdmad.dask
from processes import SENDER_CPU, Daemon, await_line, pinned, probe_command, running
from synthetic import CONNECTION, device, drain
from table import Part, Ratio, figure

DESCRIPTORS = 50_000_000
FRAMES_PER_MEMBER = 1500
DASK_WORKERS = 4


@contextlib.contextmanager
def _group(frames: int) -> Iterator[Daemon]:
    with device(frames, groups=["g"]) as daemon:
        yield daemon
        (group,) = daemon.client.get_endpoint("bench").readers
        if (group.delivered_count, group.group.repeated_count) != (frames, 0):
            raise SystemExit("not every frame was read and released once")


def _rate(daemon: Daemon, frames: int, members: int) -> float:
    """From the connection until the group has released all, as the daemon counts."""
    def group() -> Any:
        return daemon.client.get_endpoint("bench").readers[0]

    while len(group().group.members) < members:
        time.sleep(0.05)
    daemon.client.connect_endpoint("bench", remote=CONNECTION)
    start = time.monotonic()
    while (done := group().delivered_count) < frames:
        # Asking takes a processor from those who work, so it mostly waits.
        time.sleep(min(0.2, max(0.002, (time.monotonic() - start) * (frames / (done + 1) - 1) / 2)))
    seconds = time.monotonic() - start
    daemon.client.stop_endpoint("bench")
    return frames / seconds


def _members(count: int, frames: int, member: Callable[[Daemon], Sequence[object]]) -> float:
    with _group(frames) as daemon, contextlib.ExitStack() as stack:
        processes = [stack.enter_context(running(*member(daemon))) for _ in range(count)]
        rate = _rate(daemon, frames, count)
        for process in processes:
            await_line(process, "{")
    return rate


def _in_c(daemon: Daemon) -> Sequence[object]:
    return [*pinned(SENDER_CPU), *probe_command("drain-as-member", server=daemon.client.target)]


def _waiting(count: int) -> float:
    return _members(count, count * FRAMES_PER_MEMBER, lambda daemon: [
        sys.executable, Path(group_member.__file__), daemon.client.target])


def _dask() -> float:
    frames = DASK_WORKERS * FRAMES_PER_MEMBER
    cloudpickle.register_pickle_by_value(group_member)
    with tempfile.TemporaryDirectory() as folder, distributed.LocalCluster(
            n_workers=DASK_WORKERS, threads_per_worker=1, host="127.0.0.1", local_directory=folder,
            dashboard_address="127.0.0.1:0") as cluster, distributed.Client(cluster) as client, \
            _group(frames) as daemon, ThreadPoolExecutor() as pool:
        results = pool.submit(lambda: dict(rdmad.dask.map_frames(
            client, group_member.work, "bench", group="g", target=daemon.client.target)))
        rate = _rate(daemon, frames, DASK_WORKERS)
        if len(results.result()) != frames:
            raise SystemExit("not every frame has a result")
        return rate


def dealing() -> Part:
    one, four = "one reader in C", "a group of 4"
    return Part("synthetic device: descriptors a second to other processes", 7, [
        figure(one, partial(drain, DESCRIPTORS, in_c=True)),
        figure(four, partial(_members, 4, DESCRIPTORS, _in_c)),
    ], [Ratio(four, [one], 0.7)])


def working() -> Part:
    plain, dask = f"{DASK_WORKERS} members", f"{DASK_WORKERS} workers of Dask"
    return Part("synthetic device: frames a second in Python, with 2 ms of waiting for each", 5, [
        figure("1 member", partial(_waiting, 1)),
        figure("16 members", partial(_waiting, 16)),
        figure(plain, partial(_waiting, DASK_WORKERS)),
        figure(dask, _dask),
    ], [Ratio("16 members", ["1 member"], 14), Ratio(dask, [plain], 0.8)])
