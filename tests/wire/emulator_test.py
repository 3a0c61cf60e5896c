"""Where the packets of Holoscan's own emulator depart from the standard."""

import random
import struct

import pytest
from rdmad import Integrity
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP

from tests.support.harness import take_frames


@pytest.mark.parametrize("frame_bytes, packet_bytes, surplus, page_bits", [
    (5001, 1408, 0, 12), (5003, 1408, 0, 12), (20000, 8832, 0, 12), (5000, 1408, 4, 8)],
    ids=["unpadded", "unpadded by 1", "jumbo", "2.5.0"])
def test_holoscan_takes_them(connect, frame_bytes, packet_bytes, surplus, page_bits):
    peer = connect(profile="holoscan", remote={"qpn": 0, "psn": 0}, region={"page_count": 2},
                   options={"frame_bytes": frame_bytes})
    page_bytes, psn = peer.endpoint.region.page_bytes, 77

    def send(opcode, body):
        nonlocal psn
        psn += 1
        peer.inject(bytes(
            IP(src=peer.cable.PEER, dst=peer.cable.ENDPOINT, id=psn % 2 * psn, flags="DF")
            / UDP(sport=12288, dport=4791, chksum=0)
            / BTH(opcode=opcode, psn=psn, dqpn=peer.local.qpn) / body))

    for page in range(2):
        image = random.Random(page).randbytes(frame_bytes)
        for offset in range(0, frame_bytes, packet_bytes):
            part = image[offset:offset + packet_bytes]
            send(0x2A, peer.reth(page * page_bytes + offset, len(part)) + part)
        record = struct.pack("!IIIQIQxxH", 0, psn, 0, 1, 2, frame_bytes, page).ljust(128, b"\0")
        send(0x2B, peer.reth((page + 1) * page_bytes - 128, 128 + surplus)
             + struct.pack("!I", psn << page_bits | page) + record)
        (frame,) = take_frames(peer.frames, 1)[0]
        assert (frame.payload[:frame_bytes], frame.integrity) == (image, Integrity.VERIFIED)
    peer.await_drops()


def test_the_soft_engine_never_says_that_it_heeds_congestion(connect):
    peer = connect(options={"traffic_class": 0x6A})
    pending = peer.daemon.start_send("cam")
    assert peer.receive_ip().tos == 0x68 and "ECN" in peer.endpoint.notes[0]
    pending.cancel()
