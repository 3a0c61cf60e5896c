"""`rdmactl sniff`, read back by tshark."""

import json
import signal

import pytest
import rdmad

from tests.support.harness import FAR, NEAR, Code, eventually, finish, refused, run


def start_sniffing(daemon, *arguments):
    process = daemon.start_ctl("--json", "sniff", "in", *arguments)
    assert process.stderr.readline() == "sniffing in\n"
    return process


def test_tshark_decodes_both_directions_as_roce(daemon, tmp_path):
    daemon.pair(options={"mtu_bytes": 1024})
    near, far = daemon.get("in").local, daemon.get("out").local
    sniffer = start_sniffing(daemon, tmp_path / "in.pcap", "--count=4")
    daemon.send("out", payload=bytes(2500), immediate=7)
    daemon.send("out")
    assert json.loads(finish(sniffer)[0]) == {"packetCount": 4, "missedCount": 0}

    fields = ("ip.src", "infiniband.bth.opcode", "infiniband.bth.destqp", "infiniband.bth.psn")
    lines = run("tshark", "-r", tmp_path / "in.pcap", "-Tfields",
                *(f"-e{field}" for field in fields)).stdout.splitlines()
    packets = [(source, *(int(n, 0) for n in numbers))
               for source, *numbers in map(str.split, lines)]
    psns = [(far.psn + step) % 2**24 for step in range(3)]
    assert [p for p in packets if p[0] == FAR] == [
        (FAR, opcode, near.qpn, psn) for opcode, psn in zip((0, 1, 3), psns)]
    assert [p[:3] for p in packets if p[0] != FAR] == [(NEAR, 0x11, far.qpn)]


def test_a_file_is_not_overwritten_and_ctrl_c_leaves_a_whole_one(daemon, tmp_path):
    daemon.pair()
    sniffer = start_sniffing(daemon, tmp_path / "in.pcap")
    daemon.send("out", payload=b"whole")
    eventually(lambda: b"whole" in (tmp_path / "in.pcap").read_bytes())
    sniffer.send_signal(signal.SIGINT)
    finish(sniffer)
    again = daemon.ctl("sniff", "in", tmp_path / "in.pcap")
    assert again.returncode == 1 and "--overwrite" in again.stderr
    assert "RC Send Only" in run("tshark", "-r", tmp_path / "in.pcap").stdout


def test_a_sniffer_that_is_behind_misses_packets_and_is_told(daemon, tmp_path):
    daemon.create("in")
    sniffer = start_sniffing(daemon, tmp_path / "in.pcap")
    sniffer.send_signal(signal.SIGSTOP)
    finish(daemon.start_pattern("in", 20000, 4096))
    sniffer.send_signal(signal.SIGCONT)
    daemon.delete("in")
    summary = json.loads(finish(sniffer, 1)[0])
    assert summary["missedCount"] > 0
    assert summary["packetCount"] + summary["missedCount"] > 20000


def test_a_second_sniffer_takes_the_place_of_the_first(daemon):
    daemon.pair()
    first = daemon.client.sniff("in")
    second = daemon.client.sniff("in")
    with pytest.raises(rdmad.AbortedError, match="another client"):
        list(first)
    daemon.send("out", payload=b"data")
    assert b"data" in next(r for r in second if r.packets).packets[0].payload


def test_plain_udp_is_left_to_tcpdump(daemon):
    daemon.create("sky", "", transport="UDP", destinations=["127.0.0.1:0"])
    with refused(Code.FAILED_PRECONDITION, "tcpdump"):
        next(daemon.data.Sniff(rdmad.v1.data_pb2.SniffRequest(name="sky")))
