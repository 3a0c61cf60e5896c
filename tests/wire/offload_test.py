"""Segmentation offload, read by scapy behind the kernel's cutting."""

import socket

import pytest
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP

ACK, SEQUENCE_NAK = 0x1F, 0x60
MTU = 256


def burst(peer, packets):
    """Returns a send in progress, and its packets, whose ICRCs scapy has accepted."""
    call = peer.daemon.start_send("cam", payload=bytes(packets * MTU - 8))
    return call, [peer.receive_ip() for _ in range(packets)]


@pytest.mark.parametrize("options, ids", [({}, [0, 1, 2, 3]),
                                          ({"traffic_class": 0x68}, [0, 1, 2, 3]),
                                          ({"segmentation_offload": False}, [0, 0, 0, 0])])
def test_each_segment_has_the_icrc_of_its_own_ip_id(connect, options, ids):
    peer = connect(options=options)
    call, packets = burst(peer, 4)
    assert [packet.id for packet in packets] == ids
    assert {packet.tos for packet in packets} == {options.get("traffic_class", 0)}
    peer.answer(ACK, packets[-1][BTH].psn)
    call.result()
    assert peer.daemon.get("cam").stats.offloaded_packet_count == max(ids)


@pytest.mark.parametrize("arrivals_before, ids", [(0, [0, 0]), (4, [0, 1])])
def test_it_stops_for_a_peer_that_has_only_ever_got_the_first_of_a_run(connect, arrivals_before,
                                                                       ids):
    peer = connect()
    for _ in range(arrivals_before):
        call, packets = burst(peer, 2)
        peer.answer(ACK, packets[-1][BTH].psn)
        call.result()
    call, packets = burst(peer, 4)
    for left in (3, 2):
        peer.answer(SEQUENCE_NAK, packets[1][BTH].psn)
        packets = [peer.receive_ip() for _ in range(left)]
    assert [packet.id for packet in packets] == ids
    peer.answer(ACK, packets[-1][BTH].psn)
    call.result()


@pytest.mark.parametrize("flag", ["--no-offload", "--no-checksum"])
def test_send_can_leave_the_udp_checksum_out(isolation, daemon, flag):
    daemon.create("plain", "127.0.0.8")
    with socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_UDP) as tap:
        tap.bind(("127.0.0.8", 0))
        assert daemon.ctl("send", "plain", "--from=127.0.0.9", "--count=1", flag).returncode == 0
        assert (IP(tap.recv(9000))[UDP].chksum == 0) == (flag == "--no-checksum")
