"""Alternates baselines with rdmad, and prints the median frame rates and their ratios.

Usage: frame_rate.py soft|verbs RUNS BAZEL_BIN      (RUNS 0: the default; verbs: in tools/vm)
"""

import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from baselines import bare_udp, ib_send_bw, plain_writes
from processes import FRAME_BYTES
from transfers import Link, Result, Transfer, transfer


@dataclass(frozen=True)
class Setting:
    title: str
    frames: int
    runs: int
    receiver_address: str
    sender_address: str
    baseline_name: str
    baseline: Callable[[Path, int], float]


SETTINGS = {
    "soft": Setting("soft engine, loopback", 100_000, 21, "127.0.0.2", "127.0.0.3",
                    "bare sendmmsg/recvmmsg loop", bare_udp),
    "verbs": Setting("verbs engine on rxe, emulated", 15_000, 9, "192.0.2.1", "192.0.2.1",
                     "ib_send_bw", ib_send_bw),
}

ALONE, LOSSY, CPP, PYTHON = "rdmad", "with a lossy reader", "with the C++ reader", "with Python"
WRITES, RECORD = "1 MiB writes to tmpfs", "recording to tmpfs"


def main(engine: str, runs: int, programs: Path) -> None:
    setting = SETTINGS[engine]
    runs = runs or setting.runs
    link = Link(programs, engine, setting.receiver_address, setting.sender_address)

    def through_rdmad(how: Callable[[Transfer], Result], frames: int = setting.frames) -> Result:
        with transfer(link, frames) as ready:
            return how(ready)

    # Each with the rows that it is measured beside, of which the slowest counts.
    rows: dict[str, tuple[Callable[[], Result], list[str]]] = {
        setting.baseline_name: (lambda: Result(setting.baseline(programs, setting.frames)), []),
        ALONE: (lambda: through_rdmad(Transfer.alone), [setting.baseline_name]),
        WRITES: (lambda: Result(plain_writes(setting.frames)), []),
        RECORD: (lambda: through_rdmad(Transfer.record), [ALONE, WRITES]),
        LOSSY: (lambda: through_rdmad(Transfer.lossy), [setting.baseline_name]),
        CPP: (lambda: through_rdmad(Transfer.lossless), [setting.baseline_name]),
        PYTHON: (lambda: through_rdmad(Transfer.python), [CPP]),
    }
    results: dict[str, list[Result]] = {name: [] for name in rows}
    for _ in range(runs):
        for name, (measure, _beside) in rows.items():
            results[name].append(measure())
    rates = {name: [result.frames_per_second for result in results[name]] for name in rows}
    medians = {name: statistics.median(rates[name]) for name in rows}

    print(f"{setting.title}: {setting.frames} frames of 4 KiB, median of {runs} runs")
    print(f"  {'':28}{'frames/s':>9}{'Gbit/s':>8}  {'range':18}ratio")
    for name, (_measure, beside) in rows.items():
        span = f"{min(rates[name]):.0f} to {max(rates[name]):.0f}"
        base = min(beside, key=medians.__getitem__, default=None)
        ratio = f'{medians[name] / medians[base]:.2f} of "{base}"' if base else ""
        print(f"  {name:28}{medians[name]:9.0f}{medians[name] * FRAME_BYTES * 8e-9:8.2f}  "
              f"{span:18}{ratio}".rstrip())
    missed = sum(result.missed for result in results[LOSSY]) / (runs * setting.frames)
    print(f"  The lossy reader skipped {missed:.2%} of the frames.")
    long = statistics.median(result.reader_peak_bytes for result in results[RECORD])
    short = through_rdmad(Transfer.record, setting.frames // 10).reader_peak_bytes
    print(f"  The recorder's peak memory was {long / 2**20:.1f} MiB, and {short / 2**20:.1f} MiB "
          "for a tenth of the frames.")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
