"""Packets as each format's own documents have them, written without rdmad's descriptions."""

import socket
import struct

import numpy as np

from tests.support.harness import PATIENCE, eventually

JUNGFRAU, MOENCH, EIGER = 3, 5, 1


def noise(shape, dtype, seed=0):
    size = np.prod(shape) * np.dtype(dtype).itemsize
    return np.frombuffer(np.random.default_rng(seed).bytes(size), dtype).reshape(shape).copy()


def ramp(shape, dtype, number):
    """What `rdmactl send` sends, from its description in the manual."""
    rows, columns = np.indices((np.prod(shape[:-1], dtype=int), shape[-1]))
    return (columns + 3 * rows + number).astype(dtype).reshape(shape)


def cut(array, size):
    whole = array.tobytes()
    return [whole[start:start + size] for start in range(0, len(whole), size)]


def psi(tile, number, size=8192, kind=JUNGFRAU, row=0, bunch=0):
    return [struct.pack("<QIIQQHHHHIHBB", number, 100, index, bunch, 7, 1, row, 0, 0, 0, 0, kind, 2)
            + part for index, part in enumerate(cut(tile, size))]


def spead(counter, payload, size, items=(), value_bits=48, order=slice(None)):
    """`items` are more pointers for the first packet: whether it is immediate, its ID and value."""
    packets = []
    for offset in range(0, max(len(payload), 1), size):
        part = payload[offset:offset + size]
        pointers = [(1, 1, counter), (1, 2, len(payload)), (1, 3, offset), (1, 4, len(part))][order]
        pointers += items if offset == 0 else ()
        words = [flag << 63 | item << value_bits | value for flag, item, value in pointers]
        packets.append(struct.pack(f">BBBBHH{len(words)}Q", 0x53, 4, 8 - value_bits // 8,
                                   value_bits // 8, 0, len(words), *words) + part)
    return packets


class Feed:
    """An endpoint "cam" on loopback with the reader "r", and a sender that never overruns it."""

    def __init__(self, daemon, profile="", ports=1, **fields):
        self.daemon = daemon
        self.endpoint = daemon.client.create_endpoint(
            "cam", profile=profile, transport="udp", destinations=["127.0.0.1:0"] * ports,
            readers=["r"], **fields)
        self._sent = 0

    def address(self, channel=0):
        return "127.0.0.1", int(self.endpoint.destinations[channel].rsplit(":", 1)[1])

    def send(self, packets, channel=0, waits=True):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as out:
            waiting = 0
            for packet in packets:
                out.sendto(packet, self.address(channel))
                self._sent += 1
                waiting += 2 * len(packet) + 1024
                if waiting > 150_000:
                    waiting = 0
                    self._await_taken()
        if waits:
            self._await_taken()

    def _await_taken(self):
        eventually(lambda: sum(self.stats().destination_frame_counts) == self._sent)

    def stats(self):
        return self.daemon.get("cam").stats

    def drops(self):
        return {reason: count for reason, count in self.stats().drops.items() if count}

    def take(self, count):
        return list(self.daemon.client.frames("cam", reader="r", count=count, on_loss="ignore",
                                              timeout=PATIENCE))

    def finish(self):
        """Stops the endpoint, which closes every image, and gives them all."""
        self.daemon.client.stop_endpoint("cam")
        return self.take(None)


#: No image is closed because the test was slow.
PATIENT = {"timeout": PATIENCE}
