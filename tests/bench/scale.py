"""What it costs to link 100 and 1,000 endpoints of one daemon to another's."""

import re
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


def scale(link: Link) -> Part:
    where = "soft engine, loopback" if link == SOFT else "verbs engine on rxe, emulated"
    return Part(f"{where}: linked endpoints on one worker", 5 if link == SOFT else 1,
                [partial(_measure, link, count) for count in (100, 1000)],
                [Ratio("seconds for 1000", ["seconds for 100"], 12, at_most=True),
                 Ratio("KiB for each of 1000", ["KiB for each of 100"], 1.2, at_most=True)])
