"""One run of `rdmactl send` into a daemon, with one kind of reader. Each gives frames a second."""

import contextlib
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from baselines import TMPFS, warm_memory
from processes import (CPUS, FRAME_BYTES, RECEIVER_CPU, RECEIVING_SIDE, SENDER_CPU, Daemon,
                       await_line, daemon, kib, output_of, pinned, probe_command, running)


class Link(NamedTuple):
    engine: str
    receiver_address: str
    sender_address: str


SOFT = Link("soft", "127.0.0.2", "127.0.0.3")
RXE = Link("verbs", "192.0.2.1", "192.0.2.1")


@dataclass
class Transfer:
    daemon: Daemon
    link: Link
    frames: int
    size: int
    #: None leaves it to the sender.
    sender_cpu: int | None = SENDER_CPU
    #: These two are set by a run with a reader.
    missed: int = 0
    reader_peak_kib: int = 0

    def alone(self, *send_flags: str) -> float:
        sent = json.loads(output_of(*self._send(), "--json", *send_flags))
        self._check(sent["frameCount"])
        return float(self.frames / sent["seconds"])

    def lossy(self) -> float:
        return self._read("watching", self._watch(), may_miss=True)

    def lossless(self, *send_flags: str) -> float:
        return self._read("watching", [*self._watch(), "--reader=r", "--payload"], *send_flags)

    def python(self, *how: str) -> float:
        script = Path(__file__).with_name("batch_reader.py")
        return self._read("watching", [*self.daemon.side, sys.executable, script,
                                       self.daemon.client.target, "bench", "r", self.frames, *how])

    def copying(self) -> float:
        return self._read("watching", [*self.daemon.side, *probe_command(
            "copy", server=self.daemon.client.target, count=self.frames)])

    def record(self) -> float:
        side = self.daemon.side
        if self.link == SOFT and len(CPUS) == 2:
            # It has more to do than sender and worker together, so those two share a CPU.
            side, self.sender_cpu = pinned(SENDER_CPU), RECEIVER_CPU
        with tempfile.TemporaryDirectory(dir=TMPFS) as folder, warm_memory(self.frames):
            return self._read("recording", self.daemon.rdmactl(
                "--json", "record", "bench", f"{folder}/run.dat", "--reader=r",
                f"--count={self.frames}", side=side))

    def daemon_peak_kib(self) -> int:
        return kib(f"/proc/{self.daemon.pid}/status", "VmHWM")

    def _send(self) -> list[object]:
        words = ["send", "bench", f"--from={self.link.sender_address}", f"--count={self.frames}",
                 f"--size={self.size}"]
        if self.sender_cpu is None:
            return self.daemon.rdmactl(*words)
        return self.daemon.rdmactl(*words, f"--cpu={self.sender_cpu}", side=pinned(self.sender_cpu))

    def _watch(self) -> list[object]:
        return self.daemon.rdmactl("--json", "watch", "bench", f"--count={self.frames}", "--quiet")

    def _read(self, ready: str, command: list[object], *send_flags: str,
              may_miss: bool = False) -> float:
        """Times from the sender's first frame until the reader is done with the last."""
        with running("/usr/bin/time", "--format=peak %M", *command) as reader:
            await_line(reader, ready)
            with running(*self._send(), *send_flags) as sender:
                await_line(sender, "to ")
                start = time.monotonic()
                summary = json.loads("{" + await_line(reader, "{"))
                seconds = time.monotonic() - start
                # This process may have woken late, and so started its clock late.
                sending = await_line(sender, "sent ").split(" in ")[1]
                seconds = max(seconds, float(sending.split()[0]))
            self.reader_peak_kib = int(await_line(reader, "peak "))
        self.missed = summary.get("missedCount", 0)
        self._check(summary["frameCount"] + (self.missed if may_miss else 0))
        return self.frames / seconds

    def _check(self, counted: int) -> None:
        received = self.daemon.client.get_endpoint("bench").stats.frame_count
        if not received == counted == self.frames:
            raise SystemExit(f"of {self.frames} frames, {received} came and {counted} counted")


@contextlib.contextmanager
def transfer(link: Link, frames: int, size: int = FRAME_BYTES, pins: bool = True,
             **fields: Any) -> Iterator[Transfer]:
    # After an RNR NAK, rxe's own work moves to the worker's CPU, and would crowd a reader out.
    with daemon(cpu=RECEIVER_CPU if pins else None,
                side=RECEIVING_SIDE if link == SOFT and pins else ()) as rdmad:
        rdmad.client.create_endpoint("bench", engine=link.engine, address=link.receiver_address,
                                     options={"udp_port": 0}, **(fields or {"slot_bytes": size}))
        yield Transfer(rdmad, link, frames, size, SENDER_CPU if pins else None)
