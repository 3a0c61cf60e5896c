"""What a daemon and its readers cost while nothing arrives."""

import contextlib
import sys
import time
from pathlib import Path

from processes import await_line, cpu_seconds, daemon, probe_command, running
from table import Part

SECONDS = 5


def _measure() -> dict[str, float]:
    with daemon() as rdmad, contextlib.ExitStack() as stack:
        rdmad.client.create_endpoint("bench", engine="soft", address="127.0.0.2",
                                     options={"udp_port": 0})
        target, script = rdmad.client.target, Path(__file__).with_name("batch_reader.py")
        pids = {"the daemon": rdmad.pid}
        commands = {"a reader in C": probe_command("drain", server=target, count=1),
                    "one in Python": [sys.executable, str(script), target, "bench", "p", "1"]}
        for name, command in commands.items():
            reader = stack.enter_context(running(*command))
            await_line(reader, "watching")
            pids[name] = reader.pid
        before = {name: cpu_seconds(pid) for name, pid in pids.items()}
        time.sleep(SECONDS)
        after = {name: cpu_seconds(pid) for name, pid in pids.items()}
    return {name: 100 * (after[name] - before[name]) / SECONDS for name in pids}


def idle() -> Part:
    return Part("with nothing to read: percent of a core", 3, [_measure])
