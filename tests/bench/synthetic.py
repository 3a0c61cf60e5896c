"""The daemon on a device that costs nothing, so that only its own work is measured."""

import contextlib
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from baselines import iceoryx, ucx_over_shared_memory
from processes import (SENDER_CPU, Daemon, await_line, daemon, pinned, probe, probe_command,
                       program, running)
from table import Part, Ratio, delays, figure

#: What the worker may spend on a frame, beyond the synthetic device's own part.
INSTRUCTION_BUDGET = 100
CONNECTION = {"qpn": 2, "psn": 0, "gid": "127.0.0.2"}
_ALLOCATORS = r"(?:malloc|calloc|realloc|aligned_alloc|posix_memalign|memalign)"


@contextlib.contextmanager
def device(frames: int, *flags: str, launcher: Sequence[str] = (),
           **fields: Any) -> Iterator[Daemon]:
    """Its endpoint "bench" gets so many frames once it has the CONNECTION."""
    with tempfile.TemporaryDirectory() as sysfs:
        Path(sysfs, "class/infiniband/synthetic0").mkdir(parents=True)
        settings = ["env", f"SYSFS_PATH={sysfs}", f"SYNTHETIC_FRAMES={frames}",
                    f"LD_PRELOAD={program('tests/bench/synthetic_nic.so')}"]
        with daemon(*flags, launcher=[*settings, *launcher]) as rdmad:
            rdmad.client.create_endpoint("bench", address="127.0.0.1", engine="verbs", **fields)
            yield rdmad


@contextlib.contextmanager
def reading(frames: int, reader: Callable[[Daemon], Sequence[object]], *flags: str,
            launcher: Sequence[str] = (), side: Sequence[str] = tuple(pinned(SENDER_CPU)),
            ready: str = "watching", **fields: Any) -> Iterator["subprocess.Popen[str]"]:
    """Frames begin to flow as it gives the reader, which must read and release them all.

    The device needs no CPU, so by default the reader has the sender's.
    """
    with device(frames, *flags, launcher=launcher, readers=["r"], **fields) as rdmad:
        with running(*side, *reader(rdmad)) as process:
            await_line(process, ready)
            rdmad.client.connect_endpoint("bench", remote=CONNECTION)
            yield process
        if rdmad.client.get_endpoint("bench").readers[0].delivered_count != frames:
            raise SystemExit("not every frame was read and released")


def drain(frames: int, *flags: str, launcher: Sequence[str] = (), in_c: bool = False) -> float:
    """Returns the frames a second that a lossless reader in another process got and released."""
    def reader(rdmad: Daemon) -> Sequence[object]:
        if in_c:
            return probe_command("drain", server=rdmad.client.target, count=frames)
        return rdmad.rdmactl("--json", "watch", "bench", "--reader=r", "--payload", "--quiet",
                             f"--count={frames}", side=["env"])

    with reading(frames, reader, *flags, launcher=launcher) as process:
        start = time.monotonic()
        await_line(process, "{")
        return frames / (time.monotonic() - start)


def delay(frames: int, pause_us: int, polls: bool) -> list[float]:
    """The median and the 99th percentile, from a worker that spins to a reader in C."""
    def reader(rdmad: Daemon) -> Sequence[object]:
        return probe_command("time-ring", server=rdmad.client.target, count=frames,
                             polls=int(polls))

    with reading(frames, reader, "--spin=10ms",
                 launcher=[f"SYNTHETIC_PAUSE_US={pause_us}"]) as process:
        return list(map(float, await_line(process, "").split()))


class Work(NamedTuple):
    instructions: int
    allocations: int


def count_work(frames: int) -> Work:
    """Of the worker's whole life. It does not spin, since callgrind would count the waiting."""
    with tempfile.TemporaryDirectory() as folder:
        drain(frames, "--spin=0s", launcher=[
            "valgrind", "--quiet", "--tool=callgrind", f"--callgrind-out-file={folder}/out",
            "--separate-threads=yes", "--compress-strings=no"])
        profiles = (path.read_text() for path in Path(folder).iterdir())
        (profile,) = (text for text in profiles if "\nfn=rdmad::Worker::Loop()\n" in text)
    calls = re.findall(rf"^cfn={_ALLOCATORS}\ncalls=(\d+)", profile, re.MULTILINE)
    # What the calls into it cost in all.
    devices = re.findall(r"^cob=\S*synthetic_nic\.so\n(?:cf.*\n)+calls=.*\n\S+ (\d+)$", profile,
                         re.MULTILINE)
    return Work(int(profile.rsplit("totals: ", 1)[1]) - sum(map(int, devices)),
                sum(map(int, calls)))


def work_per_frame(few: int = 20_000, many: int = 220_000) -> dict[str, float]:
    """Set-up is the same in both runs, and cancels out."""
    short, long = count_work(few), count_work(many)
    if short.allocations == 0:
        raise SystemExit("callgrind saw none of set-up's allocations, so it would see no others")
    return {"instructions": (long.instructions - short.instructions) / (many - few),
            "allocations": (long.allocations - short.allocations) / (many - few)}


def descriptors() -> Part:
    ours, ucx = "a reader in C, with releases", "ucx_perftest over shared memory, 64 bytes"
    return Part("synthetic device: descriptors a second to another process", 7, [
        figure(ours, lambda: drain(50_000_000, in_c=True)),
        figure(ucx, lambda: ucx_over_shared_memory(5_000_000, 64)),
        figure("a reader in C++, with a handle for each", lambda: drain(10_000_000)),
    ], [Ratio(ours, [ucx], 3)])


def publication() -> Part:
    def bare(frames: int, pause_us: int, polls: bool) -> list[float]:
        return probe("time-bare-ring", count=frames, pause_us=pause_us, polls=int(polls))

    return Part("synthetic device: microseconds from the worker to a reader", 7, [
        delays("polling", lambda: delay(20_000, 20, True)),
        delays("polling a bare ring", lambda: bare(20_000, 20, True)),
        delays("polling iceoryx", lambda: iceoryx(20_000, 20)),
        delays("sleeping", lambda: delay(1000, 1000, False)),
        delays("sleeping on a bare futex", lambda: bare(1000, 1000, False)),
    ], [Ratio("polling, median", ["polling a bare ring, median"], 2, at_most=True),
        Ratio("polling, median", ["polling iceoryx, median"], 1, at_most=True),
        Ratio("sleeping, median", ["sleeping on a bare futex, median"], 1.3, at_most=True)])


def budget() -> Part:
    return Part("synthetic device, under callgrind: the worker's cost of a frame", 1,
                [work_per_frame])
