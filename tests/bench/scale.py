"""What it costs to link 100 and 1,000 endpoints of one daemon to another's, and to restart."""

import os
import re
import signal
import tempfile
import time
from functools import partial
from pathlib import Path

from processes import SENDER_CPU, daemon, kib
from table import Part, Ratio
from transfers import SOFT, Link

SLOT_COUNT, SLOT_BYTES = 64, 4096
BURST, MESSAGE_BYTES = 64, 64


def _measure(link: Link, count: int) -> dict[str, float]:
    with daemon() as near, daemon(cpu=SENDER_CPU) as far:
        ports = {near.pid: 0, far.pid: 0}

        def connect(name: str) -> None:
            for side, address in ((near, link.receiver_address), (far, link.sender_address)):
                ports[side.pid] = side.client.create_endpoint(
                    name, address=address, engine=link.engine, slot_bytes=SLOT_BYTES,
                    slot_count=SLOT_COUNT, options={"udp_port": ports[side.pid]}).local.udp_port
            far.client.connect_endpoint(name, peer=near.client.target)

        def memory() -> tuple[int, int]:
            own = sum(kib(f"/proc/{pid}/status", "VmRSS") for pid in ports)
            slots = sum(int(size) for pid in ports for size in re.findall(
                r"\.slots\n(?:.*\n){3}Rss: +(\d+)", Path(f"/proc/{pid}/smaps").read_text()))
            return own - slots, kib("/proc/meminfo", "SUnreclaim", "PageTables")

        # The first opens the device and the connection between the daemons.
        connect("first")
        names = [f"e{number}" for number in range(count)]
        before, start = memory(), time.monotonic()
        for name in names:
            connect(name)
        seconds = time.monotonic() - start
        for name in names:
            with far.client.send_stream(name) as sender:
                for _ in range(BURST):
                    sender.send(bytes(MESSAGE_BYTES))
        if sum(e.stats.frame_count for e in near.client.list_endpoints()) != count * BURST:
            raise SystemExit("frames are missing")
        own, kernel = ((now - then) / 2 / count for now, then in zip(memory(), before))
    return {f"seconds for {count}": seconds, f"KiB for each of {count}": own,
            f"and in the kernel, of {count}": kernel}


def _measure_restart(link: Link) -> dict[str, float]:
    """Each figure includes the daemon's start."""
    seconds = {}
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        for row, end in (("create", signal.SIGKILL), ("back after a kill", signal.SIGTERM),
                         ("back after a stop", signal.SIGTERM)):
            start = time.monotonic()
            with daemon("--name=bench", f"--shm-dir={folder}") as near:
                port = 0
                for number in range(1000 if row == "create" else 0):
                    port = near.client.create_endpoint(
                        f"e{number}", address=link.receiver_address, engine=link.engine,
                        slot_bytes=SLOT_BYTES, slot_count=SLOT_COUNT, readers=["r"],
                        options={"udp_port": port}).local.udp_port
                seconds[row] = time.monotonic() - start
                if len(near.client.list_endpoints()) != 1000:
                    raise SystemExit("endpoints are missing")
                os.kill(near.pid, end)
    return seconds


def _where(link: Link) -> str:
    return "soft engine, loopback" if link == SOFT else "verbs engine on rxe, emulated"


def restart(link: Link) -> Part:
    return Part(f"{_where(link)}: seconds for 1,000 endpoints", 5 if link == SOFT else 1,
                [partial(_measure_restart, link)],
                [Ratio(f"back after a {end}", ["create"], 1, at_most=True)
                 for end in ("kill", "stop")])


def scale(link: Link) -> Part:
    return Part(f"{_where(link)}: linked endpoints on one worker", 5 if link == SOFT else 1,
                [partial(_measure, link, count) for count in (100, 1000)],
                [Ratio("seconds for 1000", ["seconds for 100"], 12, at_most=True),
                 Ratio("KiB for each of 1000", ["KiB for each of 100"], 1.2, at_most=True)])
