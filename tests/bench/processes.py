"""Starting the programs that are measured."""

import contextlib
import os
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import rdmad

FRAME_BYTES = 4096
TIMEOUT_SECONDS = 300
CPUS = sorted(os.sched_getaffinity(0))
SENDER_CPU, RECEIVER_CPU = CPUS[0], CPUS[-1]
#: For the daemon and its readers, which so keep off the sender's CPU.
RECEIVING_SIDE = ["taskset", "-c", ",".join(map(str, CPUS[1:] or CPUS))]


def program(path: str) -> str:
    """In Bazel's output, or for a test among its own files."""
    return os.path.abspath(path if os.path.exists(path) else f"bazel-bin/{path}")


def pinned(cpu: int) -> list[str]:
    return ["taskset", "-c", str(cpu)]


def output_of(*command: object) -> str:
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True,
                          timeout=TIMEOUT_SECONDS).stdout


@contextlib.contextmanager
def running(*command: object, log: bool = True) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True,
                          stderr=subprocess.STDOUT if log else subprocess.DEVNULL) as process:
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


def await_listener(process: "subprocess.Popen[str]", port: int, protocol: str = "tcp") -> None:
    while not output_of("ss", "-Hln", f"--{protocol}", f"sport = {port}"):
        if process.poll() is not None:
            raise SystemExit(f"{process.args!r} did not start: {process.communicate()[0]}")
        time.sleep(0.05)


def kib(file: str, *keys: str) -> int:
    sizes = dict(re.findall(r"(\w+):\s+(\d+) kB", Path(file).read_text()))
    return sum(int(sizes[key]) for key in keys)


def cpu_seconds(pid: int) -> float:
    return sum(int((task / "schedstat").read_text().split()[0])
               for task in Path(f"/proc/{pid}/task").iterdir()) / 1e9


class Daemon(NamedTuple):
    pid: int
    client: rdmad.Client
    #: Runs a reader on the same CPUs.
    side: Sequence[str]

    def rdmactl(self, *arguments: object, side: Sequence[str] = ()) -> list[object]:
        return [*(side or self.side), program("client/rdmactl"), f"--server={self.client.target}",
                *arguments]


@contextlib.contextmanager
def daemon(*flags: str, cpu: int | None = RECEIVER_CPU, launcher: Sequence[str] = (),
           side: Sequence[str] = RECEIVING_SIDE) -> Iterator[Daemon]:
    if cpu is not None:
        side, flags = side if cpu == RECEIVER_CPU else pinned(cpu), (f"--cpus={cpu}", *flags)
    with running(*side, *launcher, program("server/rdmad"), "--listen=127.0.0.1:0", *flags,
                 log=False) as process, \
            rdmad.Client(await_line(process, "rdmad is listening on ")) as client:
        yield Daemon(process.pid, client, side)


def probe_command(name: str, **settings: object) -> list[str]:
    settings = {"sender_cpu": SENDER_CPU, "receiver_cpu": RECEIVER_CPU, **settings}
    return [program("tests/bench/probe"), name,
            *(f"{key}={value}" for key, value in settings.items())]


def probe(name: str, **settings: object) -> list[float]:
    return list(map(float, output_of(*probe_command(name, **settings)).split()))
