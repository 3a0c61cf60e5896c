"""Measures rdmad beside baselines. docs/performance.md has the method."""

import argparse
import os
import shlex
import subprocess
import sys
from collections.abc import Callable

import capture
import disk
import groups
import images
import latency
import rates
import rdmad
import synthetic
from idle import idle
from perftest import Perftest
from scale import restart, scale
from table import Part, report
from transfers import RXE, SOFT

PARTS: dict[str, Callable[[], Part]] = {
    "soft": rates.soft,
    "readers": lambda: rates.readers(SOFT),
    "descriptors": synthetic.descriptors,
    "publication": synthetic.publication,
    "dealing": groups.dealing,
    "members": groups.working,
    "idle": idle,
    "budget": synthetic.budget,
    "latency": latency.latency,
    "endpoints": rates.endpoints,
    "udp": capture.udp,
    "images": images.images,
    "peers": images.peers,
    "disk": disk.disk,
    "tmpfs": disk.tmpfs,
    "disk-memory": disk.flatness,
    "memory": rates.memory,
    "sizes": rates.sizes,
    "scale": lambda: scale(SOFT),
    "restart": lambda: restart(SOFT),
    "rxe": lambda: rates.beside_perftest("verbs engine on rxe, emulated",
                                         Perftest.on(RXE.receiver_address), 15_000),
    "rxe-readers": lambda: rates.readers(RXE),
    "rxe-writes": rates.writes,
    "rxe-scale": lambda: scale(RXE),
    "rxe-restart": lambda: restart(RXE),
}

#: The peers listen on every address, and leave processes and shared memory behind.
ISOLATED = ["unshare", "--net", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc",
            "sh", "-ec", 'ip link set lo up; mount -t tmpfs shm /dev/shm; exec "$@"', "-"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART",
                        help=f"any of {', '.join(PARTS)} (default: all but peers)")
    parser.add_argument("--runs", type=int, help="how often each row is measured")
    parser.add_argument("--json", action="store_true", help="one line of JSON for each part")
    hosts = parser.add_argument_group("two hosts with RDMA NICs, in place of the parts")
    hosts.add_argument("--nic", metavar="IP", help="this host's address on its NIC")
    hosts.add_argument("--sender", metavar="COMMAND", default="",
                       help="runs a program on the other host, like 'ssh HOST'")
    hosts.add_argument("--sender-flags", metavar="FLAGS", default="",
                       help="for ib_send_bw there, like '-d mlx5_0 -x 3'")
    hosts.add_argument("--frames", type=int, default=5_000_000, help="of 4 KiB, in each run")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.parts if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; choose from {', '.join(PARTS)}")
    if (arguments.runs is not None and arguments.runs < 1) or arguments.frames < 1000:
        parser.error("give --runs at least 1, and --frames at least 1000")
    if bool(arguments.nic) != bool(arguments.sender) or (arguments.nic and arguments.parts):
        parser.error("give either parts, or both --nic and --sender")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    if arguments.nic:
        perftest = Perftest.on(arguments.nic, shlex.split(arguments.sender),
                               shlex.split(arguments.sender_flags))
        report("nic", rates.beside_perftest("verbs engine, two hosts", perftest, arguments.frames),
               arguments.runs, arguments.json)
        return
    for name in arguments.parts or [name for name in PARTS if name != "peers"]:
        again = [sys.executable, __file__, name, *(w for w in sys.argv[1:] if w not in PARTS)]
        if name.startswith("rxe") and "RDMAD_GUEST" not in os.environ:
            subprocess.run(["tools/vm", "--", *again], check=True)
        elif name == "peers" and os.getpid() != 1:
            subprocess.run([*ISOLATED, *again], check=True)
        else:
            report(name, PARTS[name](), arguments.runs, arguments.json)


if __name__ == "__main__":
    try:
        main()
    except (rdmad.Error, subprocess.SubprocessError) as error:
        sys.exit(f"bench: {error}")
