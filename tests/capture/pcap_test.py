"""pcap files that tshark reads, and replay of those that scapy and editcap write."""

import json
import random
import re
import socket

import pytest
from capturing import address_of, await_all, capture, send_from_afar, take
from scapy.layers.inet import IP, TCP, UDP, fragment
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrHopByHop
from scapy.layers.l2 import ARP, CookedLinux, Dot1Q, Ether
from scapy.utils import wrpcap

from tests.support.harness import RDMACTL, finish, run

ETHERNET = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")


def tshark(path, *fields):
    result = run("tshark", "-r", str(path), "-oip.check_checksum:TRUE", "-oudp.check_checksum:TRUE",
                 "-Tfields", *(f"-e{field}" for field in fields), check=True)
    return [tuple(line.split("\t")) for line in result.stdout.splitlines()]


def datagram(payload, port=7000):
    return IP(src="127.0.0.8", dst="127.0.0.7") / UDP(sport=1, dport=port) / payload


def replay(path, target, *flags, launcher=()):
    """With no daemon."""
    return run(*launcher, RDMACTL, "--json", "replay", str(path), target, *flags)


def test_tshark_reads_what_was_sent_and_a_replay_repeats_it(daemon, wire, tmp_path):
    capture(daemon, "239.2.0.1:7148", f"{wire.near}:7149", "[::1]:7150", slot_bytes=65536,
            readers=["r", "disk"])
    chance = random.Random(3)
    sent = [(wire.far, "239.2.0.1", 7148, chance.randbytes(8192)), (wire.far, wire.near, 7149, b""),
            (wire.far, wire.near, 7149, chance.randbytes(65507))]
    for number, one in enumerate(sent):
        send_from_afar(wire, [one])
        await_all(daemon, number + 1)
    with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as six:
        six.bind(("::1", 1000))
        six.sendto(b"odd", ("::1", 7150))
    times = [frame.receive_time_ns for frame in daemon.client.frames("udp", reader="r", count=4)]
    path = tmp_path / "run.dat"
    summary = daemon.ctl_json("record", "udp", str(path), "--format=pcap", "--reader=disk",
                              "--count=4", "--sync")
    assert summary["frameCount"] == 4 and list(tmp_path.iterdir()) == [path]

    rows = tshark(path, "ip.src", "ip.dst", "udp.dstport", "udp.payload", "udp.srcport",
                  "ip.checksum.status", "frame.time_epoch", "eth.dst", "ipv6.dst",
                  "udp.checksum.status")
    assert [row[:6] for row in rows[:3]] == [
        (source, host, str(port), data.hex(), "1000", "1") for source, host, port, data in sent]
    assert [int(row[6].replace(".", "")) for row in rows] == times
    assert rows[0][7] == "01:00:5e:02:00:01"
    assert (rows[3][3], rows[3][8:]) == (b"odd".hex(), ("::1", "1"))

    result = replay(path, "239.2.0.1:7148", f"--from={wire.far}", "--flat-out", "--hop-limit=2",
                    launcher=wire.launcher)
    assert json.loads(result.stdout)["frameCount"] == 4, result.stderr
    assert [(channel, data) for channel, _, data in take(daemon, 4)] == [
        (0, data) for data in [one[3] for one in sent] + [b"odd"]]


def test_rotated_parts_are_whole_files_and_nothing_is_replaced_unasked(daemon, out, tmp_path):
    target = address_of(capture(daemon, "127.0.0.2:0"))
    record = ["record", "udp", str(tmp_path / "a"), "--format=pcap", "--reader=r", "--rotate=1000"]
    for number in range(5):
        out.sendto(bytes([number]) * 400, target)
    daemon.ctl_json(*record, "--count=5")
    assert [tshark(tmp_path / f"a.{part}", "udp.length") for part in (1, 3)] == [
        [("408",)] * 2, [("408",)]]
    assert "in 3 pcap files" in replay(tmp_path / "a", "%s:%d" % target).stderr
    (tmp_path / "a.2024").write_text("notes")
    daemon.create("rc")
    for arguments, words in [(record, "--overwrite"), (record + ["--overwrite"], "no pcap file"),
                             (record + ["--resume"], "cannot be resumed"),
                             (["record", "rc", *record[2:]], "pcap holds packets"),
                             (record[:3] + ["--format=csv"], "rogue or pcap")]:
        assert words in daemon.ctl(*arguments).stderr
    assert len(list(tmp_path.iterdir())) == 4
    (tmp_path / "a.2024").unlink()
    daemon.ctl_json(*record, "--count=0", "--overwrite")
    assert [path.name for path in tmp_path.iterdir()] == ["a.1"]


def test_the_recorder_and_watch_tell_of_what_the_endpoint_lost(daemon, out, tmp_path):
    target = address_of(capture(daemon, "127.0.0.2:0", slot_bytes=8, readers=["r", "w"],
                                options={"counter_bytes": 1}))
    for payload in (bytes([1]), bytes([2] * 9), bytes([5])):
        out.sendto(payload, target)
    await_all(daemon, 3)
    recorded = daemon.ctl("--json", "record", "udp", str(tmp_path / "a.pcap"), "--reader=r",
                          "--count=2")
    summary = json.loads(recorded.stdout)
    assert (summary["droppedPacketCount"], summary["counterMissingCount"]) == (1, 3)
    assert len(tshark(tmp_path / "a.pcap", "udp.length")) == 2
    for result in (recorded, daemon.ctl("watch", "udp", "--reader=w", "--count=2")):
        assert "too_large 1" in result.stderr and "skipped 3 values" in result.stderr


def test_a_full_disk_leaves_a_whole_file_and_the_rest_with_the_reader(daemon, out, tmp_path):
    target = address_of(capture(daemon, "127.0.0.2:0"))
    path = tmp_path / "full.pcap"
    recorder = daemon.start_ctl("record", "udp", str(path), "--format=pcap", "--reader=r",
                                launcher=["prlimit", "--fsize=3000"])
    for number in range(5):
        out.sendto(bytes(1000), target)
        await_all(daemon, number + 1)
    assert "File too large" in finish(recorder, 1)[1]
    assert len(tshark(path, "udp.length")) + daemon.reader("udp").pending_count == 5


@pytest.mark.parametrize("kind", ["ethernet", "pcapng", "cooked", "cooked2", "raw"])
def test_replay_sends_only_payloads_and_only_where_it_is_told(daemon, tmp_path, kind):
    endpoint = capture(daemon, "127.0.0.2:0", "127.0.0.7:7000")
    packets = [datagram(b"one"), IP(src="127.0.0.8", dst="127.0.0.7") / TCP(),
               IPv6(src="::1", dst="::1") / UDP(sport=1, dport=7001) / b"two"]
    path = tmp_path / "file"
    if kind == "raw":
        wrpcap(str(path), list(map(bytes, packets)), linktype=101)
    elif kind == "cooked":
        wrpcap(str(path), [CookedLinux() / packet for packet in packets])
    elif kind == "cooked2":
        types = [b"\x08\x00", b"\x08\x06", b"\x86\xdd"]
        wrpcap(str(path), [t + bytes(18) + bytes(p) for t, p in zip(types, packets)], linktype=276)
    else:
        wrpcap(str(path), [ETHERNET / Dot1Q() / packets[0], ETHERNET / packets[2],
                           ETHERNET / ARP(hwsrc=ETHERNET.src, psrc="127.0.0.8")], endianness=">")
    if kind == "pcapng":
        run("editcap", "-Fpcapng", str(path), str(path := tmp_path / "next"), check=True)

    result = replay(path, endpoint.destinations[0], "--flat-out")
    assert (result.returncode, result.stderr) == (
        0, "note: 1 packets are not UDP, and are left out\n")
    assert replay(path, endpoint.destinations[0], "--filter=udp port 7001").returncode == 0
    assert [data for _, _, data in take(daemon, 3)] == [b"one", b"two", b"two"]
    assert daemon.client.stop_endpoint("udp").stats.destination_frame_counts == [3, 0]


def test_a_capture_keeps_its_pauses_and_crosses_to_rdma_and_back(daemon, tmp_path):
    packets = [ETHERNET / datagram(bytes([number])) for number in range(3)]
    for packet, time in zip(packets, [100.0, 100.2, 99.0]):
        packet.time = time
    wrpcap(str(tmp_path / "a.pcap"), packets)
    daemon.create("rc", readers=["r"])
    assert daemon.ctl_json("replay", str(tmp_path / "a.pcap"), "rc")["frameCount"] == 3
    daemon.ctl_json("record", "rc", str(tmp_path / "a.dat"), "--reader=r", "--count=3")
    target = capture(daemon, "127.0.0.2:0").destinations[0]
    assert replay(tmp_path / "a.dat", target, "--flat-out").returncode == 0
    assert json.loads(replay(tmp_path / "a.pcap", target).stdout)["seconds"] >= 0.19
    assert [data[0] for _, _, data in take(daemon, 6)] == [0, 1, 2] * 2


def test_times_that_go_to_and_fro_make_no_pauses(daemon, tmp_path):
    extended = IPv6(src="::1", dst="::1") / IPv6ExtHdrHopByHop() / IPv6ExtHdrDestOpt() / UDP()
    packets = [ETHERNET / extended / b"x" for _ in range(1000)]
    # Added up, the steps forward would outlast the test's patience.
    for number, packet in enumerate(packets):
        packet.time = 100 + number % 2 / 2
    wrpcap(str(tmp_path / "a.pcap"), packets)
    result = replay(tmp_path / "a.pcap", capture(daemon, "127.0.0.2:0").destinations[0])
    assert json.loads(result.stdout)["byteCount"] == 1000


def test_a_bad_file_or_target_gets_a_clear_error(daemon, tmp_path):
    target = capture(daemon, "127.0.0.2:0").destinations[0]
    path = tmp_path / "bad.pcap"

    def written(*packets, **options):
        wrpcap(str(path), packets, **options)
        return path.read_bytes()

    good = written(ETHERNET / datagram(b"one"))
    for content, words, sent in [
            (b"", "no whole pcap", 0), (b"just some text, long enough", "no whole pcap", 0),
            (good[:10], "no whole pcap", 0), (good[:24], "no UDP datagram", 0),
            (good[:-1], "broken after 0 packets", 0),
            (good + good[24:-1], "only the whole frames were sent.*broken after 1 packets", 1),
            (good + b"\xff" * 100, "broken after 1 packets", 1),
            (written(bytes(ETHERNET / datagram(bytes(99)))[:-1], linktype=1), "cut short", 0),
            (written(ETHERNET / fragment(datagram(bytes(2000)))[1]), "1 .* lack an IP fragm", 0),
            (written(bytes(50), linktype=105), "link type 802.11", 0)]:
        path.write_bytes(content)
        result = replay(path, target, "--flat-out")
        assert result.returncode == 1 and re.search(words, result.stderr), result.stderr
        assert json.loads(result.stdout or "{}").get("frameCount", 0) == sent

    path.write_bytes(good)
    for arguments, words in [(["0.0.0.0:7000"], "nothing can be sent"), (["a b:7"], "not IP:PORT"),
                             (["203.0.113.1:7"], "check the route"),
                             (["127.0.0.1"], "without a port"),
                             ([target, "--from=203.0.113.1"], "cannot send from"),
                             ([target, "--filter=port port"], "as for tcpdump"),
                             ([target, "--filter=port 9"], "passes the filter"),
                             ([target, "--loss=1%"], "for an RDMA endpoint")]:
        assert words in replay(path, *arguments).stderr
    assert "no recording; read it with capinfos" in run(RDMACTL, "inspect", str(path)).stderr
    run("xz", "--keep", str(path), check=True)
    assert "unpack it first" in replay(f"{path}.xz", target).stderr
    assert "TARGET is required" in run(RDMACTL, "replay", str(path)).stderr
    assert daemon.client.stop_endpoint("udp").stats.frame_count == 2
