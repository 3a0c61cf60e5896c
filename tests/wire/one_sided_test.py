"""WRITE, READ, UC and the header options of the soft engine, against packets that scapy builds."""

import struct

import pytest
from rdmad import Integrity
from rdmad.v1.data_pb2 import ReadRequest, WriteRequest
from scapy.contrib.roce import BTH

from tests.support.harness import Code, Endpoint, eventually, refused, take_frames

SEND_FIRST, SEND_MIDDLE, SEND_LAST, SEND_ONLY = 0x00, 0x01, 0x02, 0x04
FIRST, MIDDLE, LAST, LAST_IMMEDIATE, ONLY, ONLY_IMMEDIATE = range(0x06, 0x0C)
READ, DATA_FIRST, DATA_MIDDLE, DATA_LAST, DATA_ONLY = range(0x0C, 0x11)
UC = 0x20
ACK, INVALID_REQUEST_NAK, ACCESS_NAK = 0x1F, 0x61, 0x62
MTU = 256
SIZE = 4096
REGION = {"size_bytes": SIZE, "remote_write": True, "remote_read": True, "local_write": True,
          "iova": 1 << 44}
DATA = bytes(range(251)) * 3


def body(packet):
    raw = bytes(packet[BTH])[12:-4]
    return raw[:len(raw) - packet[BTH].padcount]


def test_a_write_in_three_packets_lands_and_makes_one_notice(connect):
    peer = connect(region=REGION)
    peer.send(FIRST, 100, peer.reth(7, len(DATA)) + DATA[:MTU], ackreq=0)
    peer.send(MIDDLE, 101, DATA[MTU:2 * MTU], ackreq=0)
    peer.send(LAST_IMMEDIATE, 102, b"\0\0\1\2" + DATA[2 * MTU:])
    assert peer.reply() == (ACK, 102)
    (frame,), _ = take_frames(peer.frames, 1)
    assert (frame.kind, frame.length_bytes, frame.immediate, frame.payload) == (
        frame.NOTICE, len(DATA), 0x102, b"")
    assert bytes(peer.daemon.client.map_region("cam")) == (bytes(7) + DATA).ljust(SIZE, b"\0")


def test_a_read_is_answered_and_a_repeat_from_its_middle_too(connect):
    peer = connect(region=REGION)
    peer.daemon.client.map_region("cam", writable=True)[5:5 + len(DATA)] = list(DATA)
    peer.send(READ, 100, peer.reth(5, len(DATA)))
    aeth = struct.pack("!I", ACK << 24 | 1)
    assert [(p.opcode, p.psn, body(p)) for p in (peer.receive() for _ in range(3))] == [
        (DATA_FIRST, 100, aeth + DATA[:MTU]), (DATA_MIDDLE, 101, DATA[MTU:2 * MTU]),
        (DATA_LAST, 102, aeth + DATA[2 * MTU:])]
    peer.send(READ, 102, peer.reth(5 + 2 * MTU, len(DATA) - 2 * MTU))
    again = peer.receive()
    assert (again.opcode, again.psn, body(again)) == (DATA_ONLY, 102, aeth + DATA[2 * MTU:])
    peer.send(SEND_ONLY, 103)
    assert peer.reply() == (ACK, 103)


def test_its_own_write_and_read_have_the_headers_that_scapy_expects(connect):
    peer = connect(remote={"qpn": 0x42, "psn": 0, "rkey": 8, "iova": 1 << 44},
                   options={"psn": 0xABC, "qpn": 2, "partition_key": 0x9234, "hop_limit": 3,
                            "traffic_class": 0x68})
    assert (peer.local.qpn, peer.local.psn) == (2, 0xABC)
    data = peer.daemon.data
    call = data.Write.future(WriteRequest(name="cam", payload=b"hello", remote_offset_bytes=16,
                                          immediate=7))
    packet = peer.receive_ip()
    assert (packet.ttl, packet.tos, packet[BTH].opcode, packet[BTH].psn) == (
        3, 0x68, ONLY_IMMEDIATE, 0xABC)
    assert body(packet) == struct.pack("!QIII", (1 << 44) + 16, 8, 5, 7) + b"hello"
    peer.send(0x11, 0xABC, bytes(4), pkey=0x1234)
    call.result()

    call = data.Read.future(ReadRequest(name="cam", length_bytes=3))
    packet = peer.receive()
    assert (packet.opcode, body(packet)) == (READ, struct.pack("!QII", 1 << 44, 8, 3))
    peer.send(DATA_ONLY, 0xABD, bytes(4) + b"abc", pkey=0x9234)
    assert call.result().payload == b"abc"


@pytest.mark.parametrize("opcode, offset, length, rkey, size, syndrome, words", [
    (ONLY, 0, 8, 9, 8, ACCESS_NAK, "rkey 0x9, but the region's is 0x8"),
    (READ, 0, 8, 9, 0, ACCESS_NAK, "a READ with rkey 0x9"),
    (FIRST, SIZE - 300, 301, 8, MTU, ACCESS_NAK, "outside the region's 4096 bytes"),
    (ONLY, -(1 << 44) - 4, 8, 8, 8, ACCESS_NAK, "at address 0xfffffffffffffffc"),
    (READ, 1, 2**32 - 1, 8, 0, ACCESS_NAK, "outside"),
    (ONLY, SIZE - 4, 4, 8, 8, INVALID_REQUEST_NAK, "a WRITE of 4 bytes, but ended it after 8"),
    (ONLY, 0, 0, 9, 8, INVALID_REQUEST_NAK, "a WRITE of 0 bytes"),
    (FIRST, SIZE - 4, 4, 8, MTU, INVALID_REQUEST_NAK, "had not ended it after 256"),
])
def test_a_bad_request_gets_the_nak_of_rxe_and_changes_no_byte(
        connect, opcode, offset, length, rkey, size, syndrome, words):
    peer = connect(region=REGION, options={"rkey": 8})
    peer.send(opcode, 100, peer.reth(offset, length, rkey) + b"x" * size)
    assert peer.reply() == (syndrome, 100)
    assert words in peer.daemon.await_error("cam")
    assert not peer.daemon.client.map_region("cam").any()


def test_uc_starts_afresh_at_the_next_message_whatever_its_psn(connect):
    peer = connect(transport="UC", slot_bytes=600)
    for opcode, psn, payload in [
            (SEND_FIRST, 100, bytes(MTU)), (SEND_LAST, 102, b"after a gap"),
            (SEND_ONLY, 103, b"one"),
            (SEND_FIRST, 104, bytes(MTU)), (SEND_MIDDLE, 105, bytes(MTU)),
            (SEND_LAST, 106, bytes(MTU)),
            (SEND_FIRST, 5, b"t" * MTU), (SEND_LAST, 6, b"wo")]:
        peer.send(UC | opcode, psn, payload)
    peer.send(SEND_ONLY, 7, b"an RC packet")
    frames, _ = take_frames(peer.frames, 2)
    assert [(f.payload, f.integrity) for f in frames] == [
        (b"one", Integrity.VERIFIED), (b"t" * MTU + b"wo", Integrity.VERIFIED)]
    peer.await_drops(missing_packet=1, out_of_sequence=1, too_large=1, unsupported_opcode=1)
    assert peer.daemon.get("cam").state == Endpoint.RTS


@pytest.mark.parametrize("policy, integrities, counted", [
    ("CHECK", [Integrity.VERIFIED], 1),
    ("COUNT", [Integrity.UNKNOWN, Integrity.VERIFIED], 1),
    ("IGNORE", [Integrity.UNKNOWN, Integrity.UNKNOWN], 0),
])
def test_the_icrc_policy_decides_what_is_taken_and_claimed(connect, policy, integrities, counted):
    peer = connect(transport="UC", options={"icrc": policy})
    peer.send(UC | SEND_ONLY, 100, b"constant", icrc=0xDEADBEEF)
    peer.send(UC | SEND_ONLY, 101, b"right")
    frames, _ = take_frames(peer.frames, len(integrities))
    assert [frame.integrity for frame in frames] == integrities
    assert frames[-1].payload == b"right"
    assert peer.daemon.get("cam").stats.drops["bad_icrc"] == counted


def test_a_chosen_partition_key_is_the_only_one_taken(connect):
    peer = connect(options={"partition_key": 0x1234})
    peer.send(SEND_ONLY, 100, pkey=0xFFFF)
    peer.send(SEND_ONLY, 100, pkey=0x1234)
    assert peer.reply() == (ACK, 100)
    peer.await_drops(wrong_partition_key=1)


def test_a_sender_on_a_stale_psn_is_named_with_both_numbers(connect):
    peer = connect()
    peer.send(SEND_ONLY, 5000)
    eventually(lambda: peer.daemon.get("cam").stats.HasField("seen_psn"))
    assert "PSN 100 is due, and the peer last sent 5000" in peer.daemon.ctl("get", "cam").stdout
    peer.send(SEND_ONLY, 100)
    take_frames(peer.frames, 1)
    assert not peer.daemon.get("cam").stats.HasField("seen_psn")


PAGE = 1024


@pytest.mark.parametrize("writes, integrity", [
    # Each is a PSN, an offset, a length, and for the last the page that it names.
    ([(100, 64, 64), (101, 0, 64), (102, 0, 0, 0)], Integrity.VERIFIED),
    ([(100, PAGE, 8), (102, 0, 64), (103, 64, 64), (104, 0, 0, 0)], Integrity.VERIFIED),
    ([(100, PAGE, 8), (102, 0, 64), (103, 0, 0, 0)], Integrity.UNKNOWN),
    ([(100, 0, 64), (102, PAGE, 64), (103, PAGE + 64, 64), (104, 0, 0, 0)], Integrity.UNKNOWN),
    ([(100, PAGE, 8), (102, 0, 64), (103, 64, 64), (101, 64, 64), (104, 0, 0, 0)],
     Integrity.DAMAGED),
], ids=["header last", "another's loss", "body lost", "another page since", "stale bytes"])
def test_a_uc_page_is_vouched_for_only_if_no_loss_can_be_its_own(connect, writes, integrity):
    peer = connect(transport="UC",
                   region={"page_bytes": PAGE, "page_count": 2, "remote_write": True})
    for psn, offset, length, *page in writes:
        peer.send(UC | (ONLY_IMMEDIATE if page else ONLY), psn, peer.reth(offset, length)
                  + (struct.pack("!I", page[0] << 8) if page else bytes(length)))
    assert take_frames(peer.frames, 1)[0][0].integrity == integrity


def test_a_send_does_not_take_the_doubt_from_a_write(connect):
    peer = connect(region=REGION, options={"icrc": "COUNT"})
    peer.send(ONLY, 100, peer.reth(0, 4) + b"what", icrc=1)
    peer.send(SEND_ONLY, 101)
    peer.send(ONLY_IMMEDIATE, 102, peer.reth(0, 0) + bytes(4))
    assert [frame.integrity for frame in take_frames(peer.frames, 2)[0]] == [
        Integrity.VERIFIED, Integrity.UNKNOWN]


def test_a_read_before_a_refused_request_is_still_answered(connect):
    peer = connect(region=REGION)
    packets = [peer.build(READ, 100, peer.reth(0, 1)), peer.build(READ, 101, peer.reth(SIZE, 1))]
    with peer.daemon.paused():
        for packet in packets:
            peer.inject(packet)
    assert peer.receive().opcode == DATA_ONLY
    assert peer.reply() == (ACCESS_NAK, 101)


def test_a_page_that_is_written_again_in_the_same_batch_is_not_passed_off_as_whole(connect):
    peer = connect(region={"page_bytes": 4, "page_count": 1, "remote_write": True}, readers=["r"],
                   slot_count=8)
    with peer.daemon.paused():
        peer.send(ONLY_IMMEDIATE, 100, peer.reth(0, 4) + bytes(4) + b"this", ackreq=0)
        peer.send(ONLY, 101, peer.reth(0, 4) + b"next")
    eventually(lambda: peer.daemon.get("cam").stats.reused_page_count == 1)
    assert list(peer.daemon.client.frames("cam", reader="r", count=1)) == []
    assert peer.daemon.reader("cam", "r").missed_count == 1


def test_by_default_a_write_to_a_held_page_gets_an_rnr_nak_and_changes_no_byte(connect):
    peer = connect(region={"page_bytes": 4, "page_count": 8, "remote_write": True}, readers=["r"])
    peer.send(ONLY_IMMEDIATE, 100, peer.reth(4, 4) + (1 << 8).to_bytes(4, "big") + b"this")
    assert peer.reply()[1] == 100
    peer.send(ONLY, 101, peer.reth(0, 8) + b"twopages")
    assert peer.reply() == (0x20 | 12, 101)
    assert bytes(peer.daemon.client.map_region("cam")[:8]) == bytes(4) + b"this"


def test_a_raised_mtu_cannot_answer_reads(connect):
    with refused(Code.INVALID_ARGUMENT, "leave out that or region.remote_read"):
        connect(link_mtu=1500, region=REGION, options={"packet_bytes": 1408})
