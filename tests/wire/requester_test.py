"""The soft engine as requester, read by scapy."""

import random

import pytest

from tests.support.harness import Code, refused

ACK, RNR_NAK, SEQUENCE_NAK = 0x1F, 0x20, 0x60
MTU = 256


def body(packet):
    data = bytes(packet.payload)
    assert len(data) % 4 == 0
    return data[:len(data) - packet.padcount]


@pytest.mark.parametrize("length, immediate, opcodes", [
    (0, None, [4]),
    (0, 0, [5]),
    (1, None, [4]),
    (MTU - 1, 0x01020304, [5]),
    (MTU, None, [4]),
    (MTU + 1, None, [0, 2]),
    (2 * MTU, 7, [0, 3]),
    (3 * MTU + 2, 7, [0, 1, 1, 3]),
])
def test_cuts_a_message_into_packets_whose_icrc_scapy_accepts(connect, length, immediate, opcodes):
    peer = connect()
    payload = random.Random(length).randbytes(length)
    call = peer.daemon.start_send("cam", payload=payload, immediate=immediate)
    packets = [peer.receive() for _ in opcodes]
    assert [packet.opcode for packet in packets] == opcodes
    assert [packet.psn for packet in packets] == [
        (peer.local.psn + offset) % 2**24 for offset in range(len(opcodes))]
    assert packets[-1].ackreq
    bodies = [body(packet) for packet in packets]
    if immediate is not None:
        assert bodies[-1][:4] == immediate.to_bytes(4, "big")
        bodies[-1] = bodies[-1][4:]
    assert b"".join(bodies) == payload
    assert not call.done()
    peer.answer(ACK, packets[-1].psn)
    call.result()


@pytest.mark.parametrize("syndrome, first_again", [(SEQUENCE_NAK, 1), (RNR_NAK | 12, 0)])
def test_goes_back_to_the_packet_that_a_nak_names(connect, syndrome, first_again):
    peer = connect()
    call = peer.daemon.start_send("cam", payload=random.Random(1).randbytes(3 * MTU))
    packets = [peer.receive() for _ in range(3)]
    peer.answer(syndrome, packets[first_again].psn)
    for packet in packets[first_again:]:
        again = peer.receive()
        assert (again.psn, again.opcode, body(again)) == (packet.psn, packet.opcode, body(packet))
    peer.answer(ACK, packets[-1].psn)
    call.result()
    stats = peer.daemon.get("cam").stats
    assert stats.retransmitted_packet_count == 3 - first_again
    assert stats.rnr_nak_received_count == (syndrome != SEQUENCE_NAK)


def test_repeats_after_each_timeout_and_then_gives_up(connect):
    peer = connect(options={"ack_timeout": {"nanos": 10**7}, "retry_count": 2})
    with refused(Code.UNAVAILABLE, "in 3 tries"):
        peer.daemon.send("cam", payload=b"x")
    assert [peer.receive().psn for _ in range(3)] == [peer.local.psn] * 3
    assert peer.daemon.get("cam").stats.retransmitted_packet_count == 2


@pytest.mark.parametrize("syndrome, words", [
    (0x61, "the peer refused"), (0x62, "refused access to its memory"), (0x63, "the peer refused")])
def test_a_fatal_nak_fails_the_send(connect, syndrome, words):
    peer = connect()
    call = peer.daemon.start_send("cam")
    peer.answer(syndrome, peer.receive().psn)
    assert words in call.exception().details()
    assert words in peer.daemon.get("cam").error
