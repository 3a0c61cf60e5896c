"""One run of `rdmactl send` into a daemon, with one kind of reader."""

import contextlib
import json
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from baselines import TMPFS, warm_tmpfs
from processes import (FRAME_BYTES, RECEIVER_CPU, SENDER_CPU, TIMEOUT_SECONDS, await_line,
                       output_of, running)


@dataclass(frozen=True)
class Link:
    programs: Path
    engine: str
    receiver_address: str
    sender_address: str


@dataclass(frozen=True)
class Result:
    frames_per_second: float
    missed: int = 0
    reader_peak_bytes: int = 0


class Transfer:
    def __init__(self, link: Link, frames: int, target: str, *create_flags: str) -> None:
        self._link, self._frames, self._target = link, frames, target
        self._rdmactl = [str(link.programs / "client/rdmactl"), f"--server={target}"]
        output_of(*self._rdmactl, "create", "bench", f"--engine={link.engine}",
                  f"--address={link.receiver_address}", f"--slot-bytes={FRAME_BYTES}",
                  "--udp-port=0", *create_flags)

    def alone(self, *send_flags: str) -> Result:
        sent = json.loads(output_of(*self._send(), "--json", *send_flags))
        self._check(sent["frameCount"])
        return Result(self._frames / sent["seconds"])

    def lossy(self) -> Result:
        return self._read("watching", *self._watch())

    def lossless(self) -> Result:
        return self._read("watching", *self._watch(), "--reader=r", "--payload")

    def python(self) -> Result:
        script = Path(__file__).with_name("batch_reader.py")
        return self._read("watching", sys.executable, str(script), self._target, "bench", "r",
                          str(self._frames))

    def record(self) -> Result:
        warm_tmpfs(self._frames)
        with tempfile.TemporaryDirectory(dir=TMPFS) as folder:
            # GNU time prints the peak of memory after the summary.
            return self._read("recording", "/usr/bin/time", "--format=peak %M", *self._rdmactl,
                              "--json", "record", "bench", f"{folder}/run.dat", "--reader=r",
                              f"--count={self._frames}")

    def _send(self) -> list[str]:
        return [*self._rdmactl, "send", "bench", f"--from={self._link.sender_address}",
                f"--count={self._frames}", f"--cpu={SENDER_CPU}"]

    def _watch(self) -> list[str]:
        return [*self._rdmactl, "--json", "watch", "bench", f"--count={self._frames}", "--quiet"]

    def _read(self, ready: str, *command: str) -> Result:
        """Times from the sender's first frame until the reader is done with the last."""
        with running(*command) as reader:
            await_line(reader, ready)
            with running(*self._send()) as sender:
                await_line(sender, "to ")
                start = time.monotonic()
                summary = json.loads("{" + await_line(reader, "{"))
                seconds = time.monotonic() - start
                sender.wait(TIMEOUT_SECONDS)
            assert reader.stdout is not None
            peak = re.search(r"peak (\d+)", reader.stdout.read())
        missed = summary.get("missedCount", 0)
        self._check(summary["frameCount"] + missed)
        return Result(self._frames / seconds, missed, int(peak[1]) * 1024 if peak else 0)

    def _check(self, counted: int) -> None:
        endpoint = json.loads(output_of(*self._rdmactl, "--json", "get", "bench"))
        received = int(endpoint["stats"]["frameCount"])
        if not received == counted == self._frames:
            raise SystemExit(f"of {self._frames} frames, {received} came and {counted} counted")


@contextlib.contextmanager
def transfer(link: Link, frames: int, *create_flags: str) -> Iterator[Transfer]:
    with running(str(link.programs / "server/rdmad"), "--listen=127.0.0.1:0",
                 f"--cpus={RECEIVER_CPU}") as daemon:
        yield Transfer(link, frames, await_line(daemon, "rdmad is listening on "), *create_flags)
