"""What rdmad is measured beside, but for perftest. Rates are in frames a second."""

import atexit
import contextlib
import functools
import mmap
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from processes import (FRAME_BYTES, RECEIVER_CPU, SENDER_CPU, TIMEOUT_SECONDS, await_line,
                       await_listener, output_of, pinned, probe_command, program, running)

UCX_PORT, SOCKPERF_PORT = 13337, 11111
TMPFS = "/dev/shm"
WRITE_BYTES = 1 << 20


def bare_udp(frames: int, size: int = FRAME_BYTES, offload: bool = False) -> float:
    return float(output_of(program("tests/bench/bare_udp"), frames, size, SENDER_CPU, RECEIVER_CPU,
                           "offload" if offload else "unsummed"))


def ucx_over_tcp(frames: int, size: int = FRAME_BYTES) -> float:
    return _ucx("tcp", frames, size)


def ucx_over_shared_memory(frames: int, size: int) -> float:
    return _ucx("posix", frames, size)


def _ucx(transport: str, frames: int, size: int) -> float:
    command = ["env", f"UCX_TLS={transport}", "UCX_NET_DEVICES=lo", "ucx_perftest", "-p", UCX_PORT]
    with running(*command, "-c", RECEIVER_CPU) as server:
        await_listener(server, UCX_PORT)
        table = output_of(*command, "127.0.0.1", "-c", SENDER_CPU, "-t", "tag_bw", "-s", size,
                          "-n", frames, "-w", frames // 10, "-f", "-v")
        server.wait(TIMEOUT_SECONDS)
    return float(table.split(",")[-1])


def plain_grpc(frames: int, size: int, pause_us: int = 0) -> list[float]:
    """The rate, or with a pause the median and the 99th percentile of the delay."""
    settings = {"count": frames, "bytes": size, "pause_us": pause_us}
    with running(*pinned(SENDER_CPU), *probe_command("serve-plain", **settings)) as server:
        reader = probe_command("read-plain", server=await_line(server, "serving on "), **settings)
        return list(map(float, output_of(*pinned(RECEIVER_CPU), *reader).split()))


def sockperf(size: int) -> list[float]:
    """The median and the 99th percentile of half a round trip, with both sides spinning."""
    common = ["-i", "127.0.0.1", "-p", SOCKPERF_PORT, "--nonblocked"]
    with running(*pinned(RECEIVER_CPU), "sockperf", "server", *common) as server:
        await_listener(server, SOCKPERF_PORT, "udp")
        text = output_of(*pinned(SENDER_CPU), "sockperf", "ping-pong", *common, "-m", size, "-t", 1)
    percentiles = dict(re.findall(r"percentile (\S+) = +(\S+)", text))
    return [float(percentiles["50.000"]), float(percentiles["99.000"])]


@functools.cache
def _iceoryx_program() -> str:
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    (headers,) = Path("/usr/include/iceoryx").iterdir()
    output_of("g++", "-O2", "-std=c++17", f"-I{headers}", "-o", f"{folder}/latency",
              Path(__file__).with_name("iceoryx_latency.cc"),
              *(f"-liceoryx_{part}" for part in ("posh", "hoofs", "platform")))
    return f"{folder}/latency"


def iceoryx(frames: int, pause_us: int) -> list[float]:
    """The median and the 99th percentile of the delay to a subscriber that polls."""
    command = [_iceoryx_program(), frames, pause_us, RECEIVER_CPU, SENDER_CPU]
    with running("iox-roudi", "--log-level=off"), running(*command, log=False) as pair:
        assert pair.stdout is not None
        return list(map(float, pair.stdout.read().split()))


def plain_writes(frames: int) -> float:
    with warm_memory(frames):
        return _write(frames)


@contextlib.contextmanager
def warm_memory(frames: int) -> Iterator[None]:
    """A virtual machine gives large free blocks back to its host, where each page then costs a
    fault. So this touches enough memory, and frees all of it but one page in each MiB."""
    step = 1 << 20
    with mmap.mmap(-1, frames * FRAME_BYTES * 5 // 4 // step * step,
                   mmap.MAP_SHARED | mmap.MAP_POPULATE) as memory:
        for start in range(0, len(memory), step):
            memory.madvise(mmap.MADV_REMOVE, start, step - mmap.PAGESIZE)
        yield


def _write(frames: int) -> float:
    block = os.urandom(WRITE_BYTES)
    with tempfile.TemporaryFile(dir=TMPFS, buffering=0) as file:
        start, written = time.monotonic(), 0
        while written < frames * FRAME_BYTES:
            written += file.write(block)
        return written / FRAME_BYTES / (time.monotonic() - start)
