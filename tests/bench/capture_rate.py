"""Alternates a bare recvmmsg loop with a UDP endpoint and its reader, under the same flood.

Usage: capture_rate.py RUNS BAZEL_BIN      (RUNS 0: the default)
"""

import json
import statistics
import sys
import time
from pathlib import Path

import rdmad
from baselines import bare_udp
from processes import RECEIVER_CPU, SENDER_CPU, await_line, output_of, running

DATAGRAMS = 200_000
SIZES = (1024, 8192)


def captured(programs: Path, size: int) -> tuple[float, int]:
    """Returns the frames that the reader got per second, and the datagrams dropped."""
    with running(str(programs / "server/rdmad"), "--listen=127.0.0.1:0",
                 f"--cpus={RECEIVER_CPU}") as daemon, \
            rdmad.Client(await_line(daemon, "rdmad is listening on ")) as client:
        endpoint = client.create_endpoint("bench", transport="udp", engine="soft", slot_bytes=size,
                                          destinations=["127.0.0.1:0"])
        port = endpoint.destinations[0].removeprefix("127.0.0.1")
        with running("taskset", "-c", str(RECEIVER_CPU), str(programs / "client/rdmactl"),
                     f"--server={client.target}", "--json", "watch", "bench", "--lossless",
                     "--payload", "--quiet") as reader:
            await_line(reader, "watching")
            seconds = float(output_of(str(programs / "tests/bench/bare_udp"),
                                      *map(str, (DATAGRAMS, size, SENDER_CPU, port))))
            sent_at = time.monotonic()
            stats = client.stop_endpoint("bench").stats
            read = json.loads("{" + await_line(reader, "{"))["frameCount"]
            seconds += time.monotonic() - sent_at
    dropped = sum(stats.drops.values())
    if read + dropped != DATAGRAMS:
        raise SystemExit(f"of {DATAGRAMS} datagrams, {read} were read and {dropped} dropped")
    return read / seconds, dropped


def main(runs: int, programs: Path) -> None:
    runs = runs or 11
    print(f"plain UDP on sockets, loopback: {DATAGRAMS} datagrams, median of {runs} runs")
    print(f"  {'bytes':>6}{'bare loop/s':>13}{'rdmad and reader/s':>20}{'ratio':>7}{'dropped':>9}")
    for size in SIZES:
        rounds = [(bare_udp(programs, DATAGRAMS, size), *captured(programs, size))
                  for _ in range(runs)]
        bare, ours, dropped = map(statistics.median, zip(*rounds))
        print(f"  {size:6}{bare:13.0f}{ours:20.0f}{ours / bare:7.2f}{dropped / DATAGRAMS:9.2%}")


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
