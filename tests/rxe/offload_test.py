"""The soft engine's runs of segments, across two tap devices into kernel rxe."""

import contextlib
import fcntl
import os
import select
import struct
import threading

import pytest

from tests.support.harness import Endpoint, eventually, pattern, take_frames
from tests.support.hosts import Wire, sh

NEAR_TAP, FAR_TAP = "198.18.40.1", "198.18.40.2"
FRAMES = 40
TUNSETIFF, TUNSETOFFLOAD, TUN_F_CSUM = 0x400454CA, 0x400454D0, 1
IFF_TAP, IFF_NO_PI, IFF_VNET_HDR = 0x2, 0x1000, 0x4000
# Behind the virtio header and the Ethernet one.
IP_START = 10 + 14


class Taps:
    """Passes each packet from one to the other, as the kernel has cut it."""

    def __init__(self, checksums, renumber):
        self.ids = []
        self._renumber = renumber
        self._ends = [os.open("/dev/net/tun", os.O_RDWR) for _ in range(2)]
        for end, name in zip(self._ends, (b"tap-near", b"tap-far")):
            fcntl.ioctl(end, TUNSETIFF,
                        struct.pack("16sH22x", name, IFF_TAP | IFF_NO_PI | IFF_VNET_HDR))
            fcntl.ioctl(end, TUNSETOFFLOAD, TUN_F_CSUM * checksums)
        self._stop = os.eventfd(0)
        self._thread = threading.Thread(target=self._relay)
        self._thread.start()

    def _relay(self):
        near, far = self._ends
        while self._stop not in (ready := select.select([near, far, self._stop], [], [])[0]):
            for end in ready:
                packet = bytearray(os.read(end, 70_000))
                if end == far and packet[IP_START - 2:IP_START] == b"\x08\x00":
                    self._note(packet)
                # The other end is down while it is being set up.
                with contextlib.suppress(OSError):
                    os.write(near if end == far else far, packet)

    def _note(self, packet):
        ip_id, checksum = struct.unpack_from("!4xH4xH", packet, IP_START)
        self.ids.append(ip_id)
        if self._renumber:
            struct.pack_into("!H", packet, IP_START + 4, 0)
            struct.pack_into("!H", packet, IP_START + 10, (checksum + ip_id) % 0xFFFF)

    def close(self):
        os.eventfd_write(self._stop, 1)
        self._thread.join()
        for descriptor in (*self._ends, self._stop):
            os.close(descriptor)


@pytest.fixture(scope="module")
def wire():
    with Wire(4) as other_host:
        yield other_host


def send_across(daemon, wire, checksums=True, renumber=False):
    """Returns the IP IDs that the soft engine's packets left with."""
    with contextlib.closing(Taps(checksums, renumber)) as taps, contextlib.ExitStack() as stack:
        sh(f"ip link set tap-far netns {wire.pid}; ip address add {NEAR_TAP}/24 dev tap-near;"
           "ip link set tap-near up; rdma link add rxe_tap type rxe netdev tap-near")
        stack.callback(sh, "rdma link delete rxe_tap")
        wire.there(f"ip address add {FAR_TAP}/24 dev tap-far; ip link set tap-far up")
        eventually(lambda: NEAR_TAP in str(daemon.devices()))
        far = stack.enter_context(wire.daemon(far=True))
        near = daemon.create("in", NEAR_TAP, slot_bytes=8192, options={"udp_port": None})
        stack.callback(daemon.delete, "in", force=True)
        assert near.engine == Endpoint.VERBS
        daemon.connect("in", remote=far.create("out", FAR_TAP, options={"udp_port": 4791}).local)
        far.connect("out", remote=near.local)
        stream = daemon.watch_frames("in", include_payload=True)
        sent = [pattern(number << 8, 8000) for number in range(FRAMES)]
        for payload in sent:
            far.send("out", payload=payload)
        assert [frame.payload for frame in take_frames(stream, FRAMES)[0]] == sent
    return taps.ids


def test_rxe_accepts_every_segment(daemon, wire):
    # Eight packets make a frame.
    assert send_across(daemon, wire).count(7) >= FRAMES - 5


@pytest.mark.parametrize("fault", [{"checksums": False}, {"renumber": True}])
def test_frames_still_arrive_where_offload_fails(daemon, wire, fault):
    assert set(send_across(daemon, wire, **fault)[-8 * FRAMES // 2:]) == {0}
