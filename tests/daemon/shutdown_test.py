"""The bound on how long the daemon takes to stop, which service managers rely on."""

from tests.support.harness import Daemon, count, eventually


def test_sigterm_takes_under_two_seconds_under_traffic_with_stalled_streams():
    with Daemon() as daemon:
        for number in range(count(50, 1000)):
            daemon.create(f"idle{number}", slot_count=2)
        daemon.create("cam")
        streams = [daemon.watch_frames("cam", include_payload=True) for _ in range(5)]
        sender = daemon.start_ctl("send", "cam", "--count=10000000")
        eventually(lambda: daemon.get("cam").stats.frame_count > 20_000)
        daemon.process.terminate()
        try:
            assert daemon.process.wait(timeout=2) == 0
        finally:
            sender.kill()
            sender.wait()
        del streams
