"""Alternates a baseline with rdmad, and prints the median frame rates and their ratios.

Usage: frame_rate.py soft|verbs RUNS BAZEL_BIN      (verbs: in the guest of tools/vm)
"""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FRAME_BYTES = 4096
TIMEOUT_SECONDS = 300
PERFTEST_PORT = 18515
PERFTEST_ATTEMPTS = 5
CPUS = sorted(os.sched_getaffinity(0))
SENDER_CPU, RECEIVER_CPU = CPUS[0], CPUS[-1]


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True,
                          timeout=TIMEOUT_SECONDS).stdout


@contextlib.contextmanager
def running(*command: str) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def await_line(process: "subprocess.Popen[str]", prefix: str) -> str:
    assert process.stdout is not None
    printed = ""
    for line in process.stdout:
        if line.startswith(prefix):
            return line.removeprefix(prefix).strip()
        printed += line
    raise SystemExit(f"{process.args!r} ended early:\n{printed}")


def bare_udp(programs: Path, frames: int) -> float:
    arguments = map(str, (frames, FRAME_BYTES, SENDER_CPU, RECEIVER_CPU))
    return float(output_of(str(programs / "tests/bench/bare_udp"), *arguments))


def ib_send_bw(_programs: Path, frames: int) -> float:
    def command(cpu: int) -> list[str]:
        return ["taskset", "-c", str(cpu), "ib_send_bw", "--CPU-freq", "--gid-index=1",
                f"--size={FRAME_BYTES}", f"--iters={frames}", f"--port={PERFTEST_PORT}", "--noPeak",
                "--output=message_rate"]

    # It reports 0 when it fails to calibrate its clock, which happens under emulation.
    for _ in range(PERFTEST_ATTEMPTS):
        with running(*command(RECEIVER_CPU)) as server:
            while not output_of("ss", "-Hltn", f"sport = {PERFTEST_PORT}"):
                if server.poll() is not None:
                    raise SystemExit(f"ib_send_bw did not start: {server.communicate()[0]}")
                time.sleep(0.1)
            millions_per_second = float(output_of(*command(SENDER_CPU), "127.0.0.1").split()[-1])
            server.wait(TIMEOUT_SECONDS)
        if millions_per_second > 0:
            return millions_per_second * 1e6
    raise SystemExit("ib_send_bw could not time itself; try again on a quieter machine")


@dataclass(frozen=True)
class Setting:
    title: str
    frames: int
    receiver_address: str
    sender_address: str
    baseline_name: str
    baseline: Callable[[Path, int], float]


SETTINGS = {
    "soft": Setting("soft engine, loopback", 400_000, "127.0.0.2", "127.0.0.3",
                    "bare sendmmsg/recvmmsg loop", bare_udp),
    "verbs": Setting("verbs engine on rxe, emulated", 15_000, "192.0.2.1", "192.0.2.1",
                     "ib_send_bw", ib_send_bw),
}


def rdmad(programs: Path, engine: str, with_reader: bool) -> tuple[float, int]:
    """Returns frames per second, and how many the reader was told that it missed."""
    setting = SETTINGS[engine]
    with contextlib.ExitStack() as stack:
        daemon = stack.enter_context(running(
            str(programs / "server/rdmad"), "--listen=127.0.0.1:0", f"--cpus={RECEIVER_CPU}"))
        target = await_line(daemon, "rdmad is listening on ")
        rdmactl = [str(programs / "client/rdmactl"), f"--server={target}", "--json"]
        count = f"--count={setting.frames}"

        def call(*arguments: str) -> Any:
            return json.loads(output_of(*rdmactl, *arguments))

        call("create", "bench", f"--engine={engine}", f"--address={setting.receiver_address}",
             "--udp-port=0")
        if with_reader:
            reader = stack.enter_context(running(*rdmactl, "watch", "bench", count, "--quiet"))
            await_line(reader, "watching")
        sent = call("send", "bench", f"--from={setting.sender_address}", count,
                    f"--size={FRAME_BYTES}", f"--cpu={SENDER_CPU}")
        received = int(call("get", "bench")["stats"]["frameCount"])
        if not received == sent["frameCount"] == setting.frames:
            raise SystemExit(f"{sent['frameCount']} frames were sent, but {received} received")
        missed = 0
        if with_reader:
            missed = json.loads(reader.communicate(timeout=TIMEOUT_SECONDS)[0])["missedCount"]
    return received / float(sent["seconds"]), missed


def main(engine: str, runs: int, programs: Path) -> None:
    setting = SETTINGS[engine]
    baseline, alone, read, missed = [], [], [], 0
    for _ in range(runs):
        baseline.append(setting.baseline(programs, setting.frames))
        alone.append(rdmad(programs, engine, with_reader=False)[0])
        rate, missed_now = rdmad(programs, engine, with_reader=True)
        read.append(rate)
        missed += missed_now

    print(f"{setting.title}: {setting.frames} frames of 4 KiB, median of {runs} runs")
    print(f"  {'':32}{'frames/s':>10}{'Gbit/s':>8}{'ratio':>7}  range")
    for name, rates in ((setting.baseline_name, baseline), ("rdmad", alone),
                        ("rdmad with a WatchFrames reader", read)):
        median = statistics.median(rates)
        print(f"  {name:32}{median:10.0f}{median * FRAME_BYTES * 8e-9:8.2f}"
              f"{median / statistics.median(baseline):7.2f}  {min(rates):.0f} to {max(rates):.0f}")
    print(f"  The reader skipped {missed / (runs * setting.frames):.2%} of the frames.")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
