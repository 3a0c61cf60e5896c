"""Alternates ib_write_bw with WRITEs into the daemon, and prints the medians and their ratio.

Usage, in tools/vm: write_rate.py RUNS BAZEL_BIN      (RUNS 0: the default)
"""

import statistics
import sys
from pathlib import Path

from baselines import perftest
from transfers import Link, transfer

ADDRESS = "192.0.2.1"
WRITE_BYTES = 64 << 10
WRITES = 4000
PAGES = 16
DEFAULT_RUNS = 9


def through_rdmad(programs: Path) -> float:
    with transfer(Link(programs, "verbs", ADDRESS, ADDRESS), WRITES, f"--page-bytes={WRITE_BYTES}",
                  f"--page-count={PAGES}", "--remote-write") as ready:
        return ready.alone("--write").frames_per_second


def main(runs: int, programs: Path) -> None:
    pairs = [(perftest("ib_write_bw", WRITES, WRITE_BYTES), through_rdmad(programs))
             for _ in range(runs)]
    print(f"verbs engine on rxe, emulated: {WRITES} WRITEs of 64 KiB, median of {runs} runs")
    medians = []
    for name, rates in zip(("ib_write_bw", "rdmad"), zip(*pairs)):
        medians.append(statistics.median(rates))
        print(f"  {name:12}{medians[-1]:7.0f} a second ({min(rates):.0f} to {max(rates):.0f})")
    print(f"  ratio {medians[1] / medians[0]:.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) or DEFAULT_RUNS, Path(sys.argv[2]))
