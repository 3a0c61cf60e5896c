"""A RoCE v2 peer made of scapy and a raw socket, so that it shares no code with the soft engine."""

import socket
import struct

import pytest
from scapy.contrib.roce import AETH, BTH
from scapy.layers.inet import IP, UDP
from scapy.packet import Raw

from tests.support.harness import PATIENCE, eventually

ENDPOINT, PEER = "127.0.0.2", "127.0.0.3"
PEER_QPN = 0x42
ACKNOWLEDGE = 0x11


class Peer:
    """Connected to the endpoint "cam". It sees and sends whole IP packets."""

    def __init__(self, daemon, raw_socket, first_psn, **fields):
        self.daemon = daemon
        self.socket = raw_socket
        self.ip_id = 0x1234
        options = {"udp_port": 4791, "ack_timeout": {"seconds": 600}, **fields.pop("options", {})}
        daemon.create("cam", ENDPOINT, options=options, **fields)
        remote = {"qpn": PEER_QPN, "psn": first_psn, "gid": PEER, "mtu_bytes": 256}
        self.local = daemon.connect("cam", remote=remote).local
        self.frames = daemon.watch_frames("cam", include_payload=True)

    def build(self, opcode, psn, body=b"", source=PEER, **bth):
        # As hardware does: an IP ID that moves, a source port of its own, and no UDP checksum.
        self.ip_id = (self.ip_id * 31 + 7) % 65535 + 1
        padding = -len(body) % 4
        bth = {"dqpn": self.local.qpn, "ackreq": 1, "padcount": padding, **bth}
        return bytes(IP(src=source, dst=ENDPOINT, id=self.ip_id, flags="DF")
                     / UDP(sport=0xC123, dport=4791, chksum=0)
                     / BTH(opcode=opcode, psn=psn % 2**24, **bth) / Raw(body + bytes(padding)))

    def inject(self, packet):
        self.socket.sendto(packet, (ENDPOINT, 0))

    def send(self, *arguments, **fields):
        self.inject(self.build(*arguments, **fields))

    def answer(self, syndrome, psn):
        self.send(ACKNOWLEDGE, psn, struct.pack("!I", syndrome << 24), ackreq=0)

    def receive(self):
        """The next packet's BTH, once scapy has agreed with its ICRC."""
        wire = self.socket.recv(65536)
        packet = IP(wire)
        assert (packet.src, packet.flags, packet[UDP].dport) == (ENDPOINT, "DF", 4791)
        assert (packet[BTH].dqpn, packet[BTH].pkey) == (PEER_QPN, 0xFFFF)
        packet[BTH].icrc = None
        assert bytes(packet) == wire
        return IP(wire)[BTH]

    def reply(self):
        """The next acknowledgement, as its syndrome and PSN."""
        packet = self.receive()
        return packet[AETH].syndrome, packet.psn

    def await_drops(self, **expected):
        def drops():
            counts = self.daemon.get("cam").stats.drops
            return {reason: count for reason, count in counts.items() if count}

        eventually(lambda: sum(drops().values()) >= sum(expected.values()))
        assert drops() == expected


@pytest.fixture
def connect(isolation, daemon):
    """Makes the endpoint and its peer. The peer's first packet has PSN `first_psn`."""
    with socket.socket(type=socket.SOCK_RAW, proto=socket.IPPROTO_UDP) as raw_socket:
        raw_socket.setsockopt(socket.IPPROTO_IP, socket.IP_HDRINCL, 1)
        raw_socket.bind((PEER, 0))
        raw_socket.settimeout(PATIENCE)
        yield lambda first_psn=100, **fields: Peer(daemon, raw_socket, first_psn, **fields)
