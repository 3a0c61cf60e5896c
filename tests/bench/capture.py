"""A bare recvmmsg loop beside a UDP endpoint and its reader, under the same flood."""

import json
import time
from functools import partial

from baselines import bare_udp
from processes import SENDER_CPU, await_line, daemon, output_of, program, running
from table import Part, Ratio

DATAGRAMS = 200_000
SIZES = (1024, 8192)


def _both(size: int) -> dict[str, float]:
    with daemon() as rdmad:
        endpoint = rdmad.client.create_endpoint("bench", transport="udp", engine="soft",
                                                slot_bytes=size, destinations=["127.0.0.1:0"])
        port = endpoint.destinations[0].removeprefix("127.0.0.1")
        with running(*rdmad.rdmactl("--json", "watch", "bench", "--lossless", "--payload",
                                    "--quiet")) as reader:
            await_line(reader, "watching")
            seconds = float(output_of(program("tests/bench/bare_udp"), DATAGRAMS, size, SENDER_CPU,
                                      port))
            sent_at = time.monotonic()
            stats = rdmad.client.stop_endpoint("bench").stats
            read = json.loads("{" + await_line(reader, "{"))["frameCount"]
            seconds += time.monotonic() - sent_at
    dropped = sum(stats.drops.values())
    if read + dropped != DATAGRAMS:
        raise SystemExit(f"of {DATAGRAMS} datagrams, {read} were read and {dropped} dropped")
    return {f"bare loop, {size} bytes": bare_udp(DATAGRAMS, size),
            f"rdmad and reader, {size} bytes": read / seconds,
            f"  dropped at {size} bytes, %": 100 * dropped / DATAGRAMS}


def udp() -> Part:
    return Part("plain UDP on sockets, loopback: datagrams a second", 11,
                [partial(_both, size) for size in SIZES],
                [Ratio(f"rdmad and reader, {size} bytes", [f"bare loop, {size} bytes"], 0.85)
                 for size in SIZES])
