"""A RoCE v2 peer made of scapy and a raw socket, so that it shares no code with either engine."""

import socket
import struct
import subprocess

import pytest
from scapy.contrib.roce import AETH, BTH
from scapy.layers.inet import IP, UDP
from scapy.packet import Raw

from tests.support.harness import ENGINE, PATIENCE, eventually

PEER_QPN = 0x42
ACKNOWLEDGE = 0x11
ETHERTYPE_IP = 0x0800


def shell(command):
    subprocess.run(command, shell=True, check=True)


class Cable:
    """A veth pair, with the endpoint on one end, and on the other nothing but a packet socket."""

    ENDPOINT, PEER = "203.0.113.1", "203.0.113.2"

    def __init__(self, daemon):
        self._daemon = daemon
        # A veth passes a run of segments on whole, unless it is told to act like a wire.
        shell("ip link add host address 02:00:00:00:00:01 gso_max_segs 1 type veth"
              " peer name fpga address 02:00:00:00:00:02"
              f" && ip address add {self.ENDPOINT}/24 dev host"
              " && ip link set host up && ip link set fpga up"
              f" && ip neighbour add {self.PEER} lladdr 02:00:00:00:00:02 dev host")
        self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
        self._socket.bind(("fpga", ETHERTYPE_IP))
        self._socket.settimeout(PATIENCE)
        self._has_device = False

    def plug_in(self, mtu):
        shell(f"ip link set host mtu {mtu} && ip link set fpga mtu {mtu}")
        if ENGINE == "verbs":
            shell("rdma link add rxe1 type rxe netdev host")
            self._has_device = True
            eventually(lambda: self.ENDPOINT in str(self._daemon.devices()))

    def send(self, packet):
        self._socket.sendto(packet, ("fpga", ETHERTYPE_IP, 0, 0, bytes.fromhex("020000000001")))

    def receive(self):
        """The next UDP packet."""
        while (packet := self._socket.recv(65536))[9] != socket.IPPROTO_UDP:
            pass
        return packet

    def close(self):
        self._socket.close()
        for endpoint in self._daemon.list():
            self._daemon.delete(endpoint.name, force=True)
        shell("rdma link delete rxe1; " * self._has_device + "ip link delete host")


class Peer:
    """Connected to the endpoint "cam". It sees and sends whole IP packets."""

    def __init__(self, daemon, cable, remote, fields):
        self.daemon = daemon
        self.cable = cable
        self.ip_id = 0x1234
        options = {"udp_port": 4791, "ack_timeout": {"seconds": 600}, **fields.pop("options", {})}
        self.endpoint = daemon.create("cam", cable.ENDPOINT, options=options, **fields)
        self.local = daemon.connect("cam", remote={"gid": cable.PEER, **remote}).local
        self.frames = daemon.watch_frames("cam", include_payload=True)

    def build(self, opcode, psn, body=b"", source=Cable.PEER, **bth):
        # As hardware does: an IP ID that moves, a source port of its own, and no UDP checksum.
        self.ip_id = (self.ip_id * 31 + 7) % 65535 + 1
        padding = -len(body) % 4
        bth = {"dqpn": self.local.qpn, "ackreq": 1, "padcount": padding, **bth}
        return bytes(IP(src=source, dst=Cable.ENDPOINT, id=self.ip_id, flags="DF")
                     / UDP(sport=0xC123, dport=4791, chksum=0)
                     / BTH(opcode=opcode, psn=psn % 2**24, **bth) / Raw(body + bytes(padding)))

    def reth(self, offset, length, rkey=None):
        """The header that names bytes of the endpoint's region."""
        return struct.pack("!QII", (self.local.iova + offset) % 2**64,
                           self.local.rkey if rkey is None else rkey, length)

    def inject(self, packet):
        self.cable.send(packet)

    def send(self, *arguments, **fields):
        self.inject(self.build(*arguments, **fields))

    def answer(self, syndrome, psn):
        self.send(ACKNOWLEDGE, psn, struct.pack("!I", syndrome << 24), ackreq=0)

    def receive_ip(self):
        """The next packet, once scapy has agreed with its ICRC."""
        wire = self.cable.receive()
        packet = IP(wire)
        assert (packet.src, packet.flags, packet[UDP].dport) == (Cable.ENDPOINT, "DF", 4791)
        assert (packet[BTH].dqpn, packet[BTH].pkey) == (PEER_QPN,
                                                        self.endpoint.options.partition_key)
        packet[BTH].icrc = None
        assert bytes(packet) == wire
        return IP(wire)

    def receive(self):
        return self.receive_ip()[BTH]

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
def connect(request, daemon):
    """Makes the endpoint and its peer. The peer's first packet has PSN `first_psn`."""
    if ENGINE == "soft":
        request.getfixturevalue("isolation")
    cable = Cable(daemon)

    def make(first_psn=100, remote=None, link_mtu=9000, **fields):
        cable.plug_in(link_mtu)
        return Peer(daemon, cable, remote or {"qpn": PEER_QPN, "psn": first_psn, "mtu_bytes": 256},
                    fields)

    yield make
    cable.close()
