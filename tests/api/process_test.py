"""What the daemon costs when idle, and how it stops."""

import signal
import socket
import time

from tests.support.harness import ENGINE, FAR, PATIENCE, Code, Daemon, eventually, refused


def worker_wakeups(daemon):
    lines = (daemon.threads("rdmad-worker")[0] / "status").read_text().splitlines()
    return [line for line in lines if line.startswith("State") or "ctxt_switches" in line]


def test_an_idle_worker_sleeps_until_a_frame_comes(daemon):
    daemon.pair()
    stream = daemon.watch_frames("in")
    for sequence in range(2):
        def stays_asleep():
            before = worker_wakeups(daemon)
            time.sleep(0.5)
            return "sleeping" in before[0] and worker_wakeups(daemon) == before

        eventually(stays_asleep)
        daemon.send("out")
        assert next(stream).frames[0].sequence == sequence


def test_sigterm_ends_every_call_and_leaves_nothing():
    with Daemon() as daemon, socket.create_server(("127.0.0.1", 0)) as silent_peer:
        daemon.create("cam", slot_bytes=65536, slot_count=32)
        never_read = daemon.watch_frames("cam", include_payload=True)
        daemon.ctl_json("send", "cam", "--count=300", "--size=64KiB")
        frames, changes = daemon.watch_frames("cam"), daemon.watch_endpoints(name="none")
        next(changes)

        daemon.create("out", FAR, options={"ack_timeout": {"seconds": 600}})
        daemon.connect("out", remote=daemon.get("cam").local)
        send = daemon.start_send("out")
        # Only the soft engine shows that it has left.
        eventually(lambda: ENGINE != "soft" or daemon.get("cam").stats.drops["not_connected"])
        dialler = daemon.start_ctl("connect", "cam", "--peer=%s:%d" % silent_peer.getsockname())
        connection, _ = silent_peer.accept()

        daemon.process.send_signal(signal.SIGTERM)
        assert daemon.process.wait(PATIENCE) == 0
        for stream in (frames, changes):
            with refused(Code.UNAVAILABLE, "shutting down"):
                next(stream)
        assert "outcome unknown: rdmad is shutting down" in send.exception().details()
        assert dialler.wait(PATIENCE) == 1
        never_read.cancel()
        connection.close()
