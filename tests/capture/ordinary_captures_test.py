"""Captures as they come from a lab: fragments, tags, several interfaces, and gzip."""

import gzip
import json
import random
import struct

import pytest
from capturing import capture, take
from scapy.layers.inet import IP, UDP, fragment
from scapy.layers.inet6 import IPv6, IPv6ExtHdrFragment, fragment6
from scapy.layers.l2 import CookedLinux, Dot1AD, Dot1Q, Ether
from scapy.utils import wrpcap

from tests.support.harness import RDMACTL, SANITIZED, run

ETHERNET = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")


def pieces(payload, version=4, number=1, port=7000, **udp):
    rest = UDP(sport=1, dport=port, **udp) / payload
    if version == 4:
        return fragment(IP(src="127.0.0.8", dst="127.0.0.7", id=number) / rest, 1480)
    return fragment6(IPv6(src="::1", dst="::1") / IPv6ExtHdrFragment(id=number) / rest, 1280)


@pytest.fixture
def replay(daemon, tmp_path):
    """Returns the payloads that arrive, and what was said. It takes packets, or a whole file."""
    target = capture(daemon, "127.0.0.2:0").destinations[0]

    def replay(content, *flags, status=0, name="a.pcap", launcher=()):
        if isinstance(content, bytes):
            (tmp_path / name).write_bytes(content)
        else:
            wrpcap(str(tmp_path / name), content)
        result = run(*launcher, RDMACTL, "--json", "replay", tmp_path / name, target, "--flat-out",
                     *flags)
        assert result.returncode == status, result.stderr
        count = json.loads(result.stdout or "{}").get("frameCount", 0)
        return [data for _, _, data in take(daemon, count)], result.stderr
    return replay


@pytest.mark.parametrize("version", [4, 6])
def test_fragments_in_any_order_with_repeats_and_under_a_filter(replay, version):
    chance = random.Random(version)
    payloads = [chance.randbytes(size) for size in (12608, 65000, 3000, 5000)]
    all_pieces = [ETHERNET / piece for number, payload in enumerate(payloads)
                  for piece in pieces(payload, version, number + 1, port=7000 + number // 3)]
    chance.shuffle(all_pieces)
    all_pieces.insert(1, all_pieces[0])
    assert sorted(replay(all_pieces)[0]) == sorted(payloads)
    assert replay(all_pieces, "--filter=dst port 7001") == ([payloads[3]], "")


@pytest.mark.parametrize("checksum", [None, 0])
@pytest.mark.parametrize("size, lost", [(2000, 0), (2000, 1), (4000, 0), (4000, 1), (4000, 2)])
def test_datagrams_with_one_id_are_never_mixed(replay, checksum, size, lost):
    payloads = [bytes([byte]) * size for byte in range(1, 6)]
    sent = [piece for payload in payloads for piece in pieces(payload, number=7, chksum=checksum)]
    del sent[lost]
    arrived, said = replay([ETHERNET / piece for piece in sent], status=1)
    assert arrived == payloads[1:] and ": 1 datagrams " in said


@pytest.mark.parametrize("step", [1, -1])
def test_a_mirror_port_shows_every_fragment_twice(replay, step):
    payloads = [bytes([byte]) * 4000 for byte in range(3)]
    sent = [ETHERNET / piece for payload in payloads for piece in pieces(payload, chksum=0)[::step]]
    assert replay([piece for piece in sent for _ in range(2)]) == (payloads, "")


def test_a_filter_on_the_link_holds_for_fragments_and_tags(replay):
    sent = [CookedLinux(pkttype=way) / Dot1Q(vlan=5) / piece for way in (0, 4)
            for piece in pieces(bytes([way]) * 4000, 6)]
    assert replay(sent, "--filter=inbound and port 7000") == ([bytes(4000)], "")
    sent = [ETHERNET / Dot1Q(vlan=vlan) / piece for vlan in (0, 5)
            for piece in pieces(bytes([vlan]) * 4000, 6)]
    for words in ("vlan 0 and port 7000", "ether[14:2] & 0xfff = 0"):
        assert replay(sent, f"--filter={words}") == ([bytes(4000)], "")


def test_fragments_that_never_end_take_bounded_memory(replay):
    piece = bytearray(bytes(ETHERNET / IP(src="127.0.0.8", dst="127.0.0.7", proto=17, frag=8000)
                            / bytes(8)))
    content = bytearray(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1))
    for number in range(20_000):
        piece[18:20] = struct.pack("!H", number)
        content += struct.pack("<4I", 0, 0, len(piece), len(piece)) + piece
    limit = [] if SANITIZED else ["prlimit", f"--data={256 << 20}"]
    assert "20000 datagrams lack" in replay(bytes(content), status=1, launcher=limit)[1]


def test_a_merged_file_of_several_link_types_with_tags_and_gzip(replay, tmp_path):
    def whole(number):
        return pieces(bytes([number]))[0]

    tagged = struct.pack("!H18xHH", 0x8100, 5, 0x0800)
    for name, packets, options in [
            ("1", [ETHERNET / Dot1AD() / Dot1Q() / Dot1Q(vlan=5) / whole(1)], {"snaplen": 2000}),
            ("2", [CookedLinux() / whole(2)], {"nano": True}),
            ("3", [bytes(whole(3))], {"linktype": 101}),
            ("4", [tagged + bytes(whole(4))], {"linktype": 276}),
            ("5", [ETHERNET / Dot1Q(vlan=5) / whole(5)], {})]:
        wrpcap(str(tmp_path / name), packets, **options)
    run("mergecap", "-a", "-Inone", "-w", "all", *"12345", cwd=tmp_path, check=True)
    merged = (tmp_path / "all").read_bytes()
    expected = [bytes([number]) for number in range(1, 6)]
    assert replay(merged, name="a.pcapng") == (expected, "")
    assert replay(merged + merged, "--filter=udp port 7000") == (expected * 2, "")
    assert replay(merged, "--filter=vlan 5")[0] == [b"\5"]
    packed = gzip.compress(merged)
    assert replay(packed, name="a.pcapng.gz")[0] == replay(packed, name="unnamed")[0] == expected
    assert "ends too soon" in replay(packed[:-20], name="cut.gz", status=1)[1]


def test_a_broadcast_destination(daemon, wire, tmp_path):
    capture(daemon, "7148")
    wrpcap(str(tmp_path / "a.pcap"), [ETHERNET / pieces(b"all")[0]])
    for target in ("198.18.6.255:7148", "255.255.255.255:7148"):
        run(*wire.launcher, RDMACTL, "replay", tmp_path / "a.pcap", target, f"--from={wire.far}",
            check=True)
    assert [data for _, _, data in take(daemon, 2)] == [b"all"] * 2
