"""Causes that lie in single packets, which only the soft engine sees."""

import socket
import struct

from tests.support.harness import FAR, NEAR, Code, Daemon, eventually, refused
from tests.support.hosts import Wire

PATIENT = {"ack_timeout": {"seconds": 600}}


def miswire(daemon, told_in=None, told_out=None, **fields):
    """A pair whose sides have each been told something wrong about the other."""
    near = daemon.create("in", **fields).local
    far = daemon.create("out", FAR, options={"psn": 5000, **PATIENT}).local
    for name, remote, changes in (("in", far, told_in), ("out", near, told_out)):
        told = type(remote)()
        told.MergeFrom(remote)
        told.ClearField("text")
        for key, value in (changes or {}).items():
            setattr(told, key, value)
        daemon.connect(name, remote=told)
    return near


def test_a_sender_on_a_stale_psn(daemon):
    for expected in (4000, 6000):
        miswire(daemon, told_in={"psn": expected})
        pending = daemon.start_send("out")
        daemon.await_cause("in", "stale_psn", f"PSN {expected} is due", "the peer sent 5000")
        daemon.delete_all()
        assert pending.exception()


def test_back_pressure_is_no_stale_psn(daemon):
    daemon.pair(slot_count=4, readers=["disk"])
    sends = [daemon.start_send("out", payload=b"x") for _ in range(20)]
    eventually(lambda: daemon.get("in").stats.drops["out_of_sequence"])
    diagnosis = daemon.await_cause("in", "blocked_reader")
    assert not {"stale_psn", "packet_loss"} & {finding.check for finding in diagnosis.findings}
    for send in sends:
        send.cancel()


def test_a_congestion_notification_is_no_other_transport(daemon):
    near = miswire(daemon)
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.bind((FAR, 0))
        sender.sendto(struct.pack("!BBHII", 0x81, 0, 0xFFFF, near.qpn, 0) + bytes(20),
                      (NEAR, near.udp_port))
    daemon.await_cause("in", "drops", "congestion_notification")


def test_frames_that_are_dropped_or_damaged_while_others_come(daemon):
    daemon.create("in", transport="UC", slot_count=4, readers=["disk"])
    daemon.ctl("send", "in", f"--from={FAR}", "--count=20")
    daemon.client.delete_reader("in", "disk", force=True)
    daemon.await_finding("in", "drops", "no_receive_posted, and their data is lost")
    daemon.create("cam", profile="holoscan", region={"page_count": 4},
                  options={"frame_bytes": 100_000})
    daemon.ctl("send", "cam", f"--from={FAR}", "--count=10", "--loss=20%")
    daemon.await_finding("cam", "damaged", "frames are DAMAGED")


def test_packets_for_a_qpn_that_nobody_owns(daemon):
    near = miswire(daemon, told_out={"qpn": 77}, options={"qpn": 66})
    pending = daemon.start_send("out")
    daemon.await_cause("in", "unknown_qpn", "QPN 77", f"this one's is {near.qpn}")
    pending.cancel()


def test_the_wrong_source_address(daemon):
    miswire(daemon, told_in={"gid": "127.0.0.9"})
    pending = daemon.start_send("out")
    diagnosis = daemon.await_cause("in", "wrong_source", f"come from {FAR}", "to 127.0.0.9")
    assert diagnosis.HasField("last_packet_time") and not diagnosis.HasField("last_frame_time")
    pending.cancel()


def test_another_endpoints_stray_packets_are_no_problem_of_a_linked_one(daemon):
    near = miswire(daemon, told_out={"qpn": 77}, options={"qpn": 66})
    daemon.create("linked", options={"udp_port": near.udp_port, "qpn": 88})
    daemon.create("partner", FAR)
    daemon.dial("linked", daemon, "partner")
    pending = daemon.start_send("out")
    daemon.await_finding("linked", "unknown_qpn", "QPN 77")
    assert daemon.ctl("doctor", "linked").returncode == 0
    pending.cancel()


def test_another_transport(daemon):
    miswire(daemon, transport="UC")
    pending = daemon.start_send("out")
    daemon.await_cause("in", "wrong_transport", "not those of UC")
    pending.cancel()


def test_a_bad_icrc(daemon):
    near = miswire(daemon)
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.bind((FAR, 0))
        send_only = struct.pack("!BBHII", 4, 0, 0xFFFF, near.qpn, 5000)
        # One wrong ICRC in 65,536 is right for some IP ID.
        for icrc in (b"\0\0\0\0", b"\1\2\3\4"):
            sender.sendto(send_only + b"data" + icrc, (NEAR, near.udp_port))
    daemon.await_cause("in", "bad_icrc", "wrong ICRC")


def test_a_wrong_rkey(daemon):
    miswire(daemon, told_out={"rkey": 0xBAD}, options={"rkey": 0x600D},
            region={"size_bytes": 4096, "remote_write": True})
    assert daemon.ctl("write", "out", input="x").returncode == 1
    daemon.await_cause("in", "wrong_rkey", "0xbad", "0x600d")


def test_an_mtu_mismatch(daemon):
    miswire(daemon, told_in={"mtu_bytes": 1024})
    with refused(Code.FAILED_PRECONDITION):
        daemon.send("out", payload=bytes(4096))
    daemon.await_cause("in", "mtu", "4096", "1024")


def test_socket_overflow():
    with Daemon("--socket-buffer=16KiB") as daemon, socket.socket(type=socket.SOCK_DGRAM) as sender:
        host, port = daemon.create("sky", "", transport="UDP",
                                   destinations=["127.0.0.1:0"]).destinations[0].split(":")
        with daemon.paused():
            for _ in range(100):
                sender.sendto(bytes(4000), (host, int(port)))
        eventually(lambda: daemon.get("sky").stats.frame_count)
        daemon.await_cause("sky", "socket_overflow", "has overflowed", "rmem_max")


def test_a_neighbour_that_does_not_answer(isolation, daemon):
    with Wire(8) as wire:
        for name, peer in (("found", wire.far), ("lost", "198.18.8.3")):
            daemon.create(name, wire.near, options=PATIENT)
            daemon.connect(name, remote={"qpn": 66, "psn": 0, "gid": peer})
        pending = [daemon.start_send(name) for name in ("found", "lost")]
        daemon.await_cause("lost", "unreachable_peer", "198.18.8.3 does not answer ARP", "wire8")
        assert any(f.check == "neighbour" and f"{wire.far} is at " in f.text
                   for f in daemon.client.diagnose("found").findings)
        daemon.delete_all()
        assert all(send.exception() for send in pending)
