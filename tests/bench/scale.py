"""Connects 100 and 1,000 endpoints of one daemon to another's, and prints what that costs.

Usage: scale.py soft|verbs RUNS BAZEL_BIN      (RUNS 0: the default; verbs: in tools/vm)
"""

import contextlib
import re
import statistics
import sys
import time
from pathlib import Path
from typing import NamedTuple

import rdmad
from frame_rate import SETTINGS
from processes import RECEIVER_CPU, SENDER_CPU, await_line, running

COUNTS = (100, 1000)
SLOT_COUNT, SLOT_BYTES = 64, 4096
BURST, MESSAGE_BYTES = 64, 64


class Cost(NamedTuple):
    seconds: float
    # These two are for one side.
    daemon_kib: float
    kernel_kib: float


def kib(file: str, *keys: str) -> int:
    sizes = dict(re.findall(r"(\w+):\s+(\d+) kB", Path(file).read_text()))
    return sum(int(sizes[key]) for key in keys)


def measure(engine: str, count: int, programs: Path) -> Cost:
    setting = SETTINGS[engine]
    with contextlib.ExitStack() as stack:
        daemons = [stack.enter_context(running(str(programs / "server/rdmad"), f"--cpus={cpu}",
                                               "--listen=127.0.0.1:0", log=False))
                   for cpu in (RECEIVER_CPU, SENDER_CPU)]
        near, far = (stack.enter_context(rdmad.Client(await_line(daemon, "rdmad is listening on ")))
                     for daemon in daemons)
        ports = {near: 0, far: 0}

        def connect(name: str) -> None:
            for client, address in ((near, setting.receiver_address),
                                    (far, setting.sender_address)):
                ports[client] = client.create_endpoint(
                    name, address=address, engine=engine, slot_bytes=SLOT_BYTES,
                    slot_count=SLOT_COUNT, options={"udp_port": ports[client]}).local.udp_port
            far.connect_endpoint(name, peer=near.target)

        def memory() -> tuple[int, int]:
            own = sum(kib(f"/proc/{daemon.pid}/status", "VmRSS") for daemon in daemons)
            slots = sum(int(size) for daemon in daemons for size in re.findall(
                r"\.slots\n(?:.*\n){3}Rss: +(\d+)", Path(f"/proc/{daemon.pid}/smaps").read_text()))
            return own - slots, kib("/proc/meminfo", "SUnreclaim", "PageTables")

        # The first opens the device and the connection between the daemons.
        connect("first")
        names = [f"e{number}" for number in range(count)]
        before, start = memory(), time.monotonic()
        for name in names:
            connect(name)
        seconds = time.monotonic() - start
        for name in names:
            with far.send_stream(name) as sender:
                for _ in range(BURST):
                    sender.send(bytes(MESSAGE_BYTES))
        if sum(e.stats.frame_count for e in near.list_endpoints()) != count * BURST:
            raise SystemExit("frames are missing")
        after = memory()
        return Cost(seconds, (after[0] - before[0]) / 2, (after[1] - before[1]) / 2)


def main(engine: str, runs: int, programs: Path) -> None:
    runs = runs or (5 if engine == "soft" else 1)
    rounds = [[measure(engine, count, programs) for count in COUNTS] for _ in range(runs)]
    few, many = (Cost(*map(statistics.median, zip(*costs))) for costs in zip(*rounds))
    print(f"{SETTINGS[engine].title}: connected endpoints on one worker, median of {runs} runs")
    print(f"  {'endpoints':>9}{'set-up, s':>12}{'KiB each':>12}{'and in the kernel':>20}")
    for count, cost in zip(COUNTS, (few, many)):
        print(f"  {count:9}{cost.seconds:12.2f}{cost.daemon_kib / count:12.1f}"
              f"{cost.kernel_kib / count:20.1f}")
    print(f"  Ten times as many take {many.seconds / few.seconds:.1f} times the time, and "
          f"{many.daemon_kib / few.daemon_kib:.1f} times the daemon's memory.")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
