"""Which signals stop the daemon, and the bound on how long that takes."""

import pathlib
import resource
import signal
import socket
import struct

import pytest
from rdmad.v1 import data_pb2

from tests.support.harness import PATIENCE, Daemon, count, eventually, finish


@pytest.mark.parametrize("name", ["SIGHUP", "SIGINT", "SIGTERM"])
def test_a_signal_stops_it_cleanly(name):
    with Daemon(launcher=["env", "--default-signal"]) as daemon:
        daemon.create("cam")
        daemon.process.send_signal(getattr(signal, name))
        assert daemon.process.wait(PATIENCE) == 0
        assert f"stopping on {name}" in daemon.log()


def test_under_nohup_a_hangup_is_ignored():
    with Daemon(launcher=["nohup"]) as daemon:
        daemon.process.send_signal(signal.SIGHUP)
        daemon.process.terminate()
        daemon.process.wait(PATIENCE)
        assert "stopping on SIGTERM" in daemon.log()


@pytest.mark.unsanitized
def test_it_stops_cleanly_when_no_thread_can_be_started():
    with Daemon(launcher=["prlimit", f"--stack={64 << 20}"]) as daemon:
        for number in range(5):
            daemon.create(f"cam{number}")
        # The limit on threads does not hold for root. This one leaves no room for a stack.
        pages = int(pathlib.Path(f"/proc/{daemon.process.pid}/statm").read_text().split()[0])
        room = pages * resource.getpagesize() + (32 << 20)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_AS, (room, room))
        daemon.process.terminate()
        assert daemon.process.wait(PATIENCE) == 0
        assert daemon.log().count(": deleted") == 5


def test_sigterm_takes_under_two_seconds_under_traffic_with_stalled_streams():
    with Daemon("--metrics=127.0.0.1:0") as daemon, socket.socket() as silent_scraper:
        for number in range(count(50, 1000)):
            daemon.create(f"idle{number}", slot_count=2)
        daemon.create("cam")
        streams = [daemon.watch_frames("cam", include_payload=True) for _ in range(5)]
        sender = daemon.start_ctl("send", "cam", "--count=10000000")
        eventually(lambda: daemon.get("cam").stats.frame_count > 20_000)
        silent_scraper.connect(("127.0.0.1", int(daemon.metrics_target.split(":")[1])))
        daemon.process.terminate()
        try:
            assert daemon.process.wait(timeout=2) == 0
        finally:
            sender.kill()
            sender.wait()
        del streams


def watch_without_reading(target, name):
    """HTTP/2 by hand: a client whose windows are wide open, and whose process has been stopped."""
    def frame(kind, flags, stream, body):
        return len(body).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + body

    data, headers, settings, window_update = 0, 1, 4, 8
    initial_window, end_stream, end_headers = 4, 1, 4
    fields = {b":method": b"POST", b":scheme": b"http", b":path": b"/rdmad.v1.Data/WatchFrames",
              b":authority": b"localhost", b"content-type": b"application/grpc", b"te": b"trailers"}
    block = b"".join(bytes([0, len(key), *key, len(text), *text]) for key, text in fields.items())
    request = data_pb2.WatchFramesRequest(name=name, include_payload=True).SerializeToString()
    host, _, place = target.partition(":")
    connection = socket.socket(socket.AF_UNIX if host == "unix" else socket.AF_INET)
    connection.connect(place if host == "unix" else (host, int(place)))
    connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
                       + frame(settings, 0, 0, struct.pack(">HI", initial_window, 1 << 30))
                       + frame(window_update, 0, 0, struct.pack(">I", 1 << 30))
                       + frame(headers, end_headers, 1, block)
                       + frame(data, end_stream, 1, struct.pack(">BI", 0, len(request)) + request))
    return connection


# A wait of 10 s in gRPC's own shutdown would not show in every run.
@pytest.mark.parametrize("listen", ["127.0.0.1:0", "unix:{}/socket"] * 3)
def test_it_stops_although_a_clients_socket_is_full(listen, short_dir):
    size = 16 << 20
    with Daemon(listen=listen.format(short_dir)) as daemon:
        daemon.create("cam", slot_count=2, slot_bytes=size)
        with watch_without_reading(daemon.target, "cam") as connection:
            eventually(lambda: daemon.get("cam").readers)
            finish(daemon.start_pattern("cam", 1, size))
            eventually(lambda: len(connection.recv(4096, socket.MSG_PEEK)) == 4096)
            daemon.process.terminate()
            assert daemon.process.wait(timeout=8) == 0
