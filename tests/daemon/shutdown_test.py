"""Which signals stop the daemon, and the bound on how long that takes."""

import signal
import socket

import pytest

from tests.support.harness import PATIENCE, Daemon, count, eventually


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
