"""perftest's sender, on this host or another, into its own receiver or into rdmad."""

import contextlib
import json
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from processes import (RECEIVER_CPU, SENDER_CPU, TIMEOUT_SECONDS, await_line, await_listener,
                       daemon, output_of, pinned, running)

from tests.support import perftest_adapter

PORT = 18515
ATTEMPTS = 5


@dataclass(frozen=True)
class Perftest:
    """Each method returns the messages a second, as the sender reports them."""

    address: str
    #: These two name each side's device.
    receiver_flags: Sequence[str]
    sender_flags: Sequence[str]
    #: Runs a command where the sender is to be.
    launcher: Sequence[str]

    @classmethod
    def on(cls, address: str, launcher: Sequence[str] = (),
           sender_flags: Sequence[str] = ()) -> "Perftest":
        with daemon() as rdmad:
            options = rdmad.client.create_endpoint("probe", address=address, engine="verbs").options
        flags = [f"--ib-dev={options.device}", f"--ib-port={options.port}",
                 f"--gid-index={options.gid_index}"]
        return cls(address, flags, sender_flags or ([] if launcher else flags),
                   launcher or pinned(SENDER_CPU))

    def alone(self, program: str, frames: int, size: int) -> float:
        def once() -> str:
            with running(*pinned(RECEIVER_CPU), *_command(program, frames, size),
                         *self.receiver_flags) as server:
                await_listener(server, PORT)
                printed = output_of(*self._sender(program, frames, size))
                server.wait(TIMEOUT_SECONDS)
                return printed

        return _rate(once)

    def into_reader(self, frames: int, size: int) -> float:
        def once() -> str:
            with daemon() as rdmad, socket.create_server((self.address, PORT)) as listener:
                rdmad.client.create_endpoint("bench", address=self.address, engine="verbs",
                                             slot_bytes=size, readers=["r"])
                listener.settimeout(TIMEOUT_SECONDS)
                with running(*rdmad.rdmactl("--json", "watch", "bench", "--reader=r", "--payload",
                                            "--quiet", f"--count={frames}")) as reader:
                    await_line(reader, "watching")
                    with running(*self._sender("ib_send_bw", frames, size), log=False) as sender:
                        with contextlib.suppress(ConnectionResetError):
                            perftest_adapter.serve(listener, rdmad.client, "bench")
                        printed = sender.communicate(timeout=TIMEOUT_SECONDS)[0]
                    if json.loads("{" + await_line(reader, "{"))["byteCount"] != frames * size:
                        raise SystemExit("the reader did not get every frame")
                    return printed

        return _rate(once)

    def _sender(self, program: str, frames: int, size: int) -> list[str]:
        return [*self.launcher, *_command(program, frames, size), *self.sender_flags, self.address]


def _command(program: str, frames: int, size: int) -> list[str]:
    return [program, "--CPU-freq", f"--size={size}", f"--iters={frames}", f"--port={PORT}",
            "--noPeak", "--output=message_rate"]


def _rate(once: Callable[[], str]) -> float:
    # It reports 0 when it fails to calibrate its clock, which happens under emulation.
    for _ in range(ATTEMPTS):
        if (millions := float(once().split()[-1])) > 0:
            return millions * 1e6
    raise SystemExit("perftest could not time itself; try again on a quieter machine")
