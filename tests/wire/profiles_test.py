"""The profiles, on either engine, against firmware that is played with scapy."""

import random
import struct
import zlib

import pytest
from rdmad import Integrity, Kind

from tests.support.harness import ENGINE, eventually, take_frames

SEND_ONLY_IMMEDIATE, UC_WRITE_ONLY, UC_WRITE_ONLY_IMMEDIATE = 0x05, 0x2A, 0x2B
RNR_NAK_OF_640_US = 0x20 | 12
FRAME_BYTES, RECORD_OFFSET, PAGE_BYTES, PAGES = 5000, 5120, 5248, 3
SEES_LOSS = ENGINE == "soft"
WHOLE = Integrity.VERIFIED if SEES_LOSS else Integrity.UNKNOWN


def surf_send(peer, psn, counter, channel, payload):
    peer.send(SEND_ONLY_IMMEDIATE, psn, struct.pack("!I", counter << 8 | channel) + payload)
    syndrome, acknowledged = peer.reply()
    assert acknowledged == psn
    return syndrome


def test_surf_gives_channels_counts_and_gaps_and_reconnects(connect):
    peer = connect(profile="surf", remote={"qpn": 0x42, "psn": 0x777},
                   options={"counter_modulus": 1000})
    before = peer.endpoint
    assert (before.state, before.engine) == (before.INIT, before.Engine.Value(ENGINE.upper()))
    assert (before.local.mtu_bytes, before.slot_bytes) == (4096, 9000)
    # A device has enough for a millisecond of its link, and as many for readers.
    assert before.slot_count == max(256, 2 * before.options.receive_depth)
    sent = [(counter, counter % 3, random.Random(counter).randbytes(4096))
            for counter in (997, 998, 999, 0, 3)]
    for number, (counter, channel, payload) in enumerate(sent):
        assert surf_send(peer, 0x777 + number, counter, channel, payload) < 0x20
    frames, _ = take_frames(peer.frames, len(sent))
    assert [(f.immediate >> 8, f.channel, f.payload) for f in frames] == sent

    after = peer.daemon.connect("cam", replace=True,
                                remote={"qpn": 0x42, "psn": 5, "gid": peer.cable.PEER})
    assert after.local.qpn == before.local.qpn
    surf_send(peer, 5, 400, 0, b"again")
    assert take_frames(peer.frames, 1)[0][0].payload == b"again"

    peer.daemon.reset("cam")
    peer.daemon.connect("cam", remote=after.remote)
    surf_send(peer, 5, 401, 0, b"same PSN")
    assert take_frames(peer.frames, 1)[0][0].payload == b"same PSN"
    stats = peer.daemon.get("cam").stats
    assert (stats.frame_count, stats.byte_count) == (7, 5 * 4096 + 5 + 8)
    # The same host has gone on counting while it was not connected.
    assert (stats.counter_gap_count, stats.counter_missing_count) == (2, 2 + 396)


def test_surf_is_paced_by_an_rnr_timer_that_it_can_follow(connect):
    peer = connect(profile="surf", remote={"qpn": 0x42, "psn": 0}, slot_count=2, readers=["slow"],
                   options={"traffic_class": 0x68, "hop_limit": 7})
    for psn in (0, 1):
        eventually(lambda: surf_send(peer, psn, psn, 0, b"") < 0x20)
    assert surf_send(peer, 2, 2, 0, b"") == RNR_NAK_OF_640_US
    peer.send(SEND_ONLY_IMMEDIATE, 2, bytes(4))
    packet = peer.receive_ip()
    endpoint = peer.daemon.get("cam")
    assert (packet.tos & 0xFC, packet.ttl) == (0x68, endpoint.options.hop_limit)
    assert packet.ttl == 7 or "the hop limit of the route" in endpoint.notes[0]


class Bridge:
    """A Holoscan Sensor Bridge on a 1500-byte link. Its PSN wraps during the first frame."""

    def __init__(self, connect, readers=(), slot_count=None, **options):
        self.peer = connect(profile="holoscan", link_mtu=1500, remote={"qpn": 0, "psn": 0},
                            region={"page_count": PAGES}, readers=readers, slot_count=slot_count,
                            options={"frame_bytes": FRAME_BYTES, **options})
        self.psn = 2**24 - 2
        self.number = 0
        self.crc = lambda image: ~zlib.crc32(image) % 2**32

    def packets(self):
        page, image = self.number % PAGES, random.Random(self.number).randbytes(FRAME_BYTES)
        packets = []
        for offset in range(0, FRAME_BYTES, 1408):
            part = image[offset:offset + 1408]
            packets.append(self._build(
                UC_WRITE_ONLY, self.peer.reth(page * PAGE_BYTES + offset, len(part)) + part))
        record = struct.pack("!IIIQIQxxH", 0x80000001, self.psn, self.crc(image),
                             2**33 + 5, 999_999_999, FRAME_BYTES, 0xFF00 + self.number)
        packets.append(self._build(
            UC_WRITE_ONLY_IMMEDIATE, self.peer.reth(page * PAGE_BYTES + RECORD_OFFSET, 128)
            + struct.pack("!I", self.psn % 2**20 << 12 | page) + record.ljust(128, b"\0")))
        self.number += 1
        return image, packets

    def send(self, order=range(5)):
        """Sends a frame's packets in this order, and returns its image and what came of it."""
        image, packets = self.packets()
        for index in order:
            self.peer.inject(packets[index])
        return image, take_frames(self.peer.frames, 1)[0][0] if 4 in order else None

    def _build(self, opcode, body):
        packet = self.peer.build(opcode, self.psn, body, ackreq=0)
        self.psn = (self.psn + 1) % 2**24
        return packet


def test_holoscan_gives_whole_pages_with_their_metadata(connect):
    bridge = Bridge(connect)
    endpoint = bridge.peer.endpoint
    assert (endpoint.transport, endpoint.local.iova, endpoint.region.page_bytes) == (
        endpoint.UC, 0, PAGE_BYTES)
    for number in range(PAGES + 1):
        image, frame = bridge.send()
        assert (frame.kind, frame.offset_bytes, frame.length_bytes, frame.channel) == (
            Kind.PAGE, number % PAGES * PAGE_BYTES, PAGE_BYTES, 0)
        assert (frame.payload[:FRAME_BYTES], frame.integrity) == (image, Integrity.VERIFIED)
        m = frame.metadata
        assert (m.flags, m.psn, m.seconds, m.nanoseconds, m.written_bytes, m.frame_number) == (
            0x80000001, bridge.psn - 1, 2**33 + 5, 999_999_999, FRAME_BYTES, 0xFF00 + number)
        assert m.crc == zlib.crc32(image) ^ 0xFFFFFFFF
    assert bridge.peer.daemon.get("cam").stats.reused_page_count == 0


@pytest.mark.parametrize("check_crc", [False, True])
def test_holoscan_marks_just_the_frames_that_lost_a_packet(connect, check_crc):
    bridge = Bridge(connect, skip_frame_crc=not check_crc)
    whole = Integrity.VERIFIED if check_crc else WHOLE
    damaged = Integrity.DAMAGED if check_crc or SEES_LOSS else Integrity.UNKNOWN
    cases = [([0, 1, 2, 3, 4], whole), ([0, 2, 3, 4], damaged), ([0, 1, 2, 3, 4], whole),
             ([1, 2, 3, 4], damaged), ([4], damaged), ([0, 2, 1, 1, 3, 4], whole),
             ([0, 1, 2, 3], None), ([0, 1, 2, 3, 4], whole)]
    for order, expected in cases:
        image, frame = bridge.send(order)
        if frame is not None:
            assert frame.integrity == expected, order
            assert (frame.payload[:FRAME_BYTES] == image) == (len(set(order)) == 5)
    stats = bridge.peer.daemon.get("cam").stats
    assert stats.damaged_count == 3 * (damaged == Integrity.DAMAGED)
    assert (stats.counter_gap_count, stats.counter_missing_count) == (1, 1)


def test_holoscan_frames_without_a_crc_or_with_another_kind_are_not_damaged(connect):
    bridge = Bridge(connect)
    right = bridge.crc

    def send(crc):
        bridge.crc = crc
        return bridge.send()[1].integrity

    def notes():
        return " ".join(bridge.peer.daemon.get("cam").notes)

    assert send(lambda _: 0) == WHOLE
    assert ("their CRC is 0" in notes()) != SEES_LOSS and "skip_frame_crc" not in notes()
    assert send(zlib.crc32) == Integrity.UNKNOWN
    assert "1 frames are UNKNOWN, since they failed their CRC" in notes()
    assert [send(right), send(zlib.crc32), send(lambda _: 0)] == [
        Integrity.VERIFIED, Integrity.DAMAGED, WHOLE]


def test_a_slightly_slow_holoscan_reader_spends_no_time_on_overwritten_pages(connect):
    bridge = Bridge(connect, readers=["slow"])
    daemon = bridge.peer.daemon
    frames = daemon.client.frames("cam", reader="slow")
    images, last = [], -1
    for sent in [1, 2] * 6:
        images += [bridge.send()[0] for _ in range(sent)]
        frame = next(frames)
        assert (frame.integrity, frame.overwritten, bytes(frame.data[:FRAME_BYTES])) == (
            Integrity.VERIFIED, False, images[frame.sequence])
        assert frame.missed == frame.sequence - last - 1
        last = frame.sequence
    assert last >= len(images) - PAGES
    frames.close()
    assert daemon.reader("cam", "slow").missed_count == last + 1 - 12


def test_holoscan_pages_that_are_written_unannounced_are_not_passed_off_as_whole(connect):
    bridge = Bridge(connect, readers=["shared", "stream", "ctl"], slot_count=PAGES)
    daemon = bridge.peer.daemon
    images = []
    for number in range(PAGES + 1):
        image, packets = bridge.packets()
        images.append(image)
        for packet in packets:
            bridge.peer.inject(packet)
        eventually(lambda: daemon.get("cam").stats.frame_count == min(number + 1, PAGES))
    eventually(lambda: bytes(daemon.client.map_region("cam")[:FRAME_BYTES]) == image)
    for way in ("shared", "stream"):
        assert [(f.sequence, bytes(f.data[:FRAME_BYTES])) for f in daemon.client.frames(
            "cam", reader=way, payloads=way, count=PAGES)
            if f.integrity is Integrity.VERIFIED or not f.overwritten] == [
                (1, images[1]), (2, images[2])]
    shown = daemon.ctl("--json", "watch", "cam", "--reader=ctl", "--payload", f"--count={PAGES}")
    assert shown.stdout.count("VERIFIED") == 2


def test_a_holoscan_page_that_changes_before_the_worker_knows_is_not_verified(connect):
    bridge = Bridge(connect, readers=["r"])
    daemon = bridge.peer.daemon
    bridge.send(), bridge.send()
    # The bridge has come round to the first page, and none of the frames between has ended.
    bridge.number = PAGES
    image, _ = bridge.send(order=[0])
    eventually(lambda: bytes(daemon.client.map_region("cam")[:1408]) == image[:1408])
    assert [(frame.sequence, frame.missed) for frame in daemon.client.frames(
        "cam", reader="r", count=2)] == [(1, 1)]


def test_a_holoscan_page_that_is_torn_in_place_still_says_so_after_its_release(connect):
    bridge = Bridge(connect, readers=["r"])
    daemon = bridge.peer.daemon
    bridge.send()
    with daemon.client.subscribe("cam", reader="r", copy=False) as reader:
        frame = next(iter(reader))
        bridge.number = PAGES
        image, _ = bridge.send(order=[0])
        eventually(lambda: bytes(frame.data[:1408]) == image[:1408])
        frame.release()
        assert (frame.overwritten, frame.integrity) == (True, Integrity.DAMAGED)
