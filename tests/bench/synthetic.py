"""The daemon on a device that costs nothing, so that only its own work is measured."""

import json
import re
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from baselines import plain_grpc
from processes import await_line, daemon, program, running
from table import Part, Ratio, figure

#: What the worker may spend on a frame, the synthetic device's part included.
INSTRUCTION_BUDGET = 150
_ALLOCATORS = r"(?:malloc|calloc|realloc|aligned_alloc|posix_memalign|memalign)"


def drain(frames: int, *flags: str, launcher: Sequence[str] = (), slot_count: int = 0) -> float:
    """Returns the frames a second that a lossless reader in another process got and released."""
    with tempfile.TemporaryDirectory() as sysfs:
        Path(sysfs, "class/infiniband/synthetic0").mkdir(parents=True)
        device = ["env", f"SYSFS_PATH={sysfs}", f"SYNTHETIC_FRAMES={frames}",
                  f"LD_PRELOAD={program('tests/bench/synthetic_nic.so')}"]
        with daemon(*flags, launcher=[*device, *launcher]) as rdmad:
            rdmad.client.create_endpoint("bench", address="127.0.0.1", engine="verbs",
                                         readers=["r"], slot_count=slot_count)
            with running(*rdmad.rdmactl("--json", "watch", "bench", "--reader=r", "--payload",
                                        "--quiet", f"--count={frames}")) as reader:
                await_line(reader, "watching")
                start = time.monotonic()
                rdmad.client.connect_endpoint("bench",
                                              remote={"qpn": 2, "psn": 0, "gid": "127.0.0.2"})
                read = json.loads("{" + await_line(reader, "{"))["frameCount"]
                seconds = time.monotonic() - start
            if not read == rdmad.client.get_endpoint("bench").readers[0].delivered_count == frames:
                raise SystemExit("not every frame was read and released")
    return frames / seconds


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
    return Work(int(profile.rsplit("totals: ", 1)[1]), sum(map(int, calls)))


def work_per_frame(few: int = 20_000, many: int = 220_000) -> dict[str, float]:
    """Set-up is the same in both runs, and cancels out."""
    short, long = count_work(few), count_work(many)
    if short.allocations == 0:
        raise SystemExit("callgrind saw none of set-up's allocations, so it would see no others")
    return {"instructions": (long.instructions - short.instructions) / (many - few),
            "allocations": (long.allocations - short.allocations) / (many - few)}


def descriptors() -> Part:
    return Part("synthetic device: descriptors a second to another process", 7, [
        figure("rdmad, with releases", lambda: drain(5_000_000)),
        figure("the same with 16,384 slots", lambda: drain(10_000_000, slot_count=16384)),
        figure("gRPC, a message each", lambda: plain_grpc(80_000, 0)[0]),
    ], [Ratio("rdmad, with releases", ["gRPC, a message each"], 30),
        Ratio("the same with 16,384 slots", ["gRPC, a message each"])])


def budget() -> Part:
    return Part("synthetic device, under callgrind: the worker's cost of a frame", 1,
                [work_per_frame])
