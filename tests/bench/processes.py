"""Starting the programs that are measured."""

import contextlib
import os
import subprocess
from collections.abc import Iterator

FRAME_BYTES = 4096
TIMEOUT_SECONDS = 300
CPUS = sorted(os.sched_getaffinity(0))
SENDER_CPU, RECEIVER_CPU = CPUS[0], CPUS[-1]


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True,
                          timeout=TIMEOUT_SECONDS).stdout


@contextlib.contextmanager
def running(*command: str, log: bool = True) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True,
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
