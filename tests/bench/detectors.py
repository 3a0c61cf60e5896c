"""What takes a detector's stream: rdmad with a reader, or the receiver of the detector's makers."""

import contextlib
import json
import re
import socket
import struct
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from processes import (RECEIVING_SIDE, TIMEOUT_SECONDS, await_line, await_listener, daemon,
                       output_of, running)

PORT, SLS_CONTROL_PORT, SLS_RECEIVER_PORT = 50001, 1952, 1954


class Stream(NamedTuple):
    """As bare_udp sends it."""

    profile: str
    parameters: Mapping[str, int]
    datagram_bytes: int
    packets_in_an_image: int
    offload: bool

    def words(self) -> list[str]:
        return [self.profile, *["offload"] * self.offload]


JUNGFRAU = Stream("jungfrau", {}, 8240, 128, offload=False)
SPEAD = Stream("spead", {"heap_bytes": 704 * 1424}, 1472, 704, offload=True)


class Sink(NamedTuple):
    port: int
    pids: list[int]
    #: Ends the run, and gives the number of whole images.
    finish: Callable[[], int]


@contextlib.contextmanager
def rdmad(stream: Stream, priority: int = 0) -> Iterator[Sink]:
    with daemon(*[f"--priority={priority}"] * bool(priority)) as ours:
        endpoint = ours.client.create_endpoint("bench", engine="soft", profile=stream.profile,
                                               parameters=stream.parameters,
                                               destinations=["127.0.0.1:0"])
        with running(*ours.rdmactl("--json", "watch", "bench", "--lossless", "--payload",
                                   "--quiet")) as reader:
            def finish() -> int:
                ours.client.stop_endpoint("bench")
                read = json.loads("{" + await_line(reader, "{"))
                return int(read["frameCount"] - read["damagedCount"])

            await_line(reader, "watching")
            yield Sink(int(endpoint.destinations[0].split(":")[1]), [ours.pid, reader.pid], finish)


@contextlib.contextmanager
def sls_receiver() -> Iterator[Sink]:
    """It takes its settings from a detector, which then stays idle."""
    def finish() -> int:
        output_of("sls_detector_put", "rx_stop")
        return int(re.findall(r"\d+", output_of("sls_detector_get", "rx_framescaught"))[0])

    with tempfile.TemporaryDirectory() as folder, \
            running("env", "-C", folder, "jungfrauDetectorServer_virtual") as detector, \
            running(*RECEIVING_SIDE, "slsReceiver") as receiver:
        await_listener(detector, SLS_CONTROL_PORT)
        await_listener(detector, SLS_CONTROL_PORT + 1)
        await_listener(receiver, SLS_RECEIVER_PORT)
        for command in ("hostname 127.0.0.1", "rx_hostname 127.0.0.1", "udp_dstip 127.0.0.1",
                        f"udp_dstport {PORT}", "fwrite 0", "rx_silent 1", "rx_start"):
            output_of("sh", "-c", f"sls_detector_put {command} 2>&1")
        yield Sink(PORT, [receiver.pid], finish)


@contextlib.contextmanager
def spead2_recv() -> Iterator[Sink]:
    def finish() -> int:
        items = {0x8001: 1 << 40, 0x8002: 0, 0x8003: 0, 0x8004: 0, 0x8006: 2}
        stop = struct.pack(">6Q", 0x5304020600000005, *(i << 48 | v for i, v in items.items()))
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as out:
            while receiver.poll() is None:
                out.sendto(stop, ("127.0.0.1", PORT))
        printed = receiver.communicate(timeout=TIMEOUT_SECONDS)[0]
        return int(re.findall(r"Received (\d+) heaps", printed)[0])

    # It is quickest with a pool of heaps.
    with running("sh", "-c", 'exec "$@" 2>/dev/null', "-", *RECEIVING_SIDE, "spead2_recv",
                 "--quiet", "--mem-pool", "--mem-upper=1048576", f"127.0.0.1:{PORT}") as receiver:
        await_listener(receiver, PORT, "udp")
        yield Sink(PORT, [receiver.pid], finish)
