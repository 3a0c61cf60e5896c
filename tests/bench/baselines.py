"""What rdmad is measured beside. Each returns frames per second."""

import os
import tempfile
import time
from pathlib import Path

from processes import (FRAME_BYTES, RECEIVER_CPU, SENDER_CPU, TIMEOUT_SECONDS, output_of,
                       running)

PERFTEST_PORT = 18515
PERFTEST_ATTEMPTS = 5
TMPFS = "/dev/shm"
WRITE_BYTES = 1 << 20


def bare_udp(programs: Path, frames: int, size: int = FRAME_BYTES) -> float:
    arguments = map(str, (frames, size, SENDER_CPU, RECEIVER_CPU))
    return float(output_of(str(programs / "tests/bench/bare_udp"), *arguments))


def ib_send_bw(_programs: Path, frames: int) -> float:
    return perftest("ib_send_bw", frames, FRAME_BYTES)


def perftest(program: str, frames: int, size: int) -> float:
    def command(cpu: int) -> list[str]:
        return ["taskset", "-c", str(cpu), program, "--CPU-freq", "--gid-index=1",
                f"--size={size}", f"--iters={frames}", f"--port={PERFTEST_PORT}", "--noPeak",
                "--output=message_rate"]

    # It reports 0 when it fails to calibrate its clock, which happens under emulation.
    for _ in range(PERFTEST_ATTEMPTS):
        with running(*command(RECEIVER_CPU)) as server:
            while not output_of("ss", "-Hltn", f"sport = {PERFTEST_PORT}"):
                if server.poll() is not None:
                    raise SystemExit(f"{program} did not start: {server.communicate()[0]}")
                time.sleep(0.1)
            millions_per_second = float(output_of(*command(SENDER_CPU), "127.0.0.1").split()[-1])
            server.wait(TIMEOUT_SECONDS)
        if millions_per_second > 0:
            return millions_per_second * 1e6
    raise SystemExit(f"{program} could not time itself; try again on a quieter machine")


def plain_writes(frames: int) -> float:
    warm_tmpfs(frames)
    return _write(frames)


def warm_tmpfs(frames: int) -> None:
    """In a virtual machine, memory that has lain free costs the host a fault for each page."""
    _write(frames)


def _write(frames: int) -> float:
    block = os.urandom(WRITE_BYTES)
    with tempfile.TemporaryFile(dir=TMPFS, buffering=0) as file:
        start, written = time.monotonic(), 0
        while written < frames * FRAME_BYTES:
            written += file.write(block)
        return written / FRAME_BYTES / (time.monotonic() - start)
