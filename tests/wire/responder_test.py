"""The soft engine as responder, against packets that scapy builds."""

import random
import socket

import pytest
from scapy.contrib.roce import AETH

from tests.support.harness import Endpoint, count, eventually, take_frames

FIRST, MIDDLE, LAST, LAST_IMMEDIATE, ONLY, ONLY_IMMEDIATE, WRITE_ONLY = 0, 1, 2, 3, 4, 5, 0x0A
COMPARE_AND_SWAP = 0x13
ACK, SEQUENCE_NAK, INVALID_REQUEST_NAK = 0x1F, 0x60, 0x61
MTU = 256


def payloads(peer, wanted):
    return [frame.payload for frame in take_frames(peer.frames, wanted)[0]]


def test_takes_each_length_of_padding_and_a_big_endian_immediate(connect):
    peer = connect()
    for length in range(6):
        peer.send(ONLY_IMMEDIATE, 100 + length, b"\x01\x02\x03\x04" + b"hello"[:length])
        packet = peer.receive()
        assert (packet[AETH].syndrome, packet.psn, packet[AETH].msn) == (
            ACK, 100 + length, length + 1)
    frames, _ = take_frames(peer.frames, 6)
    assert [(f.payload, f.immediate, f.channel) for f in frames] == [
        (b"hello"[:length], 0x01020304, 4) for length in range(6)]


def test_joins_packets_across_the_psn_wrap_with_one_ack(connect):
    peer = connect(first_psn=2**24 - 2)
    peer.send(FIRST, -2, b"a" * MTU, ackreq=0)
    peer.send(MIDDLE, -1, b"b" * MTU, ackreq=0)
    peer.send(MIDDLE, 0, b"c" * MTU, ackreq=0)
    peer.send(LAST_IMMEDIATE, 1, bytes(4) + b"d")
    assert peer.reply() == (ACK, 1)
    assert payloads(peer, 1) == [b"a" * MTU + b"b" * MTU + b"c" * MTU + b"d"]


def test_acknowledges_a_message_that_did_not_ask(connect):
    peer = connect()
    peer.send(ONLY, 100, b"x", ackreq=0)
    assert peer.reply() == (ACK, 100)


def test_acknowledges_a_duplicate_without_delivering_it(connect):
    peer = connect()
    for psn, payload in ((100, b"one"), (100, b"again"), (101, b"two")):
        peer.send(ONLY, psn, payload)
        assert peer.reply() == (ACK, psn)
    assert payloads(peer, 2) == [b"one", b"two"]
    peer.await_drops(duplicate=1)


def test_does_not_acknowledge_a_packet_from_before_the_first_psn(connect):
    peer = connect()
    peer.send(ONLY, 99, b"never placed")
    peer.await_drops(out_of_sequence=1)
    peer.send(ONLY, 100, b"first")
    assert peer.reply() == (ACK, 100)


def test_answers_a_gap_with_one_nak(connect):
    peer = connect()
    for first in (100, 101):
        for ahead in (1, 2, 3):
            peer.send(ONLY, first + ahead, b"early")
        assert peer.reply() == (SEQUENCE_NAK, first)
        peer.send(ONLY, first, b"due")
        assert peer.reply() == (ACK, first)
    assert payloads(peer, 2) == [b"due", b"due"]
    peer.await_drops(out_of_sequence=6)


def test_acknowledges_what_came_before_a_gap(connect):
    peer = connect()
    peer.send(FIRST, 100, bytes(MTU), ackreq=0)
    peer.send(LAST, 102, b"early")
    assert [peer.reply(), peer.reply()] == [(ACK, 100), (SEQUENCE_NAK, 101)]


def test_counts_and_ignores_what_is_not_from_its_peer_or_not_whole(connect):
    peer = connect()
    flipped = bytearray(peer.build(ONLY, 100, b"evil"))
    flipped[-5] ^= 1
    peer.inject(flipped)
    peer.send(ONLY, 100, b"evil", icrc=0xDEADBEEF)
    peer.send(ONLY, 100, b"evil", source="203.0.113.9")
    peer.send(ONLY, 100, b"evil", dqpn=peer.local.qpn + 1)
    peer.send(ONLY, 100, b"evil", pkey=0x1234)
    peer.send(ONLY, 100, b"evil", version=1)
    peer.send(ONLY, 100, bytes(5000))
    peer.send(ONLY_IMMEDIATE, 100)
    peer.send(0x24, 100, b"a UC send")
    peer.send(0x81, 0, bytes(16))
    peer.answer(ACK, peer.local.psn)
    peer.await_drops(bad_icrc=2, wrong_source=1, unknown_qpn=1, wrong_partition_key=1, malformed=3,
                     unsupported_opcode=1, congestion_notification=1, unexpected_response=1)

    peer.send(ONLY, 100, b"good", pkey=0x7FFF, fecn=1)
    assert peer.reply() == (ACK, 100)
    assert payloads(peer, 1) == [b"good"]


def test_counts_packets_that_come_before_a_connect(connect):
    peer = connect()
    peer.daemon.reset("cam")
    peer.send(ONLY, 100)
    peer.await_drops(not_connected=1)


@pytest.mark.parametrize("packets, words", [
    ([(WRITE_ONLY, bytes(20))], "a WRITE, but this endpoint has no region"),
    ([(COMPARE_AND_SWAP, bytes(28))], "opcode 0x13, but rdmad takes only SEND, WRITE and READ"),
    ([(LAST, b"x")], "with no message begun"),
    ([(FIRST, bytes(MTU)), (ONLY, b"x")], "in the middle of a message"),
    ([(FIRST, bytes(128))], "128 bytes before the end of a message, but the path MTU is 256"),
    ([(ONLY, bytes(MTU + 4))], "260 bytes, but the path MTU is 256"),
    ([(FIRST, bytes(MTU)), (LAST, bytes(45))], "at least 301 bytes, but a slot holds 300"),
])
def test_an_invalid_request_gets_a_nak_and_becomes_the_error(connect, packets, words):
    peer = connect(slot_bytes=300)
    for offset, (opcode, body) in enumerate(packets):
        peer.send(opcode, 100 + offset, body, ackreq=0)
    assert peer.reply() == (INVALID_REQUEST_NAK, 99 + len(packets))
    assert words in peer.daemon.await_error("cam")
    assert peer.daemon.get("cam").stats.frame_count == 0


def test_every_datagram_of_a_flood_is_counted(connect):
    peer = connect()
    rng = random.Random(1)
    # More than any socket buffer that the engine asks for, while the daemon cannot read.
    total = count(8000, 50_000)
    with peer.daemon.paused(), socket.socket(type=socket.SOCK_DGRAM) as flood:
        for _ in range(total):
            flood.sendto(rng.randbytes(rng.randrange(5000)), (peer.cable.ENDPOINT, 4791))
    eventually(lambda: sum(peer.daemon.get("cam").stats.drops.values()) == total)
    endpoint = peer.daemon.get("cam")
    assert endpoint.stats.drops["socket_overflow"] > 0
    assert (endpoint.state, endpoint.stats.frame_count) == (Endpoint.RTS, 0)
