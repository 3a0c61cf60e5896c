"""The daemon is killed at seeded moments, while it starts, creates, deletes and receives."""

import contextlib
import itertools
import json
import random
import signal
import subprocess
import threading
import time

import rdmad
from rdmad import EventKind

from tests.support.harness import (ENGINE, FAR, NEAR, PATIENCE, RDMAD, Daemon, count, eventually,
                                   start)

KILLS = count(20, 200) if ENGINE == "soft" else count(3, 200)


def send_for_ever(sender, stopping, acknowledged):
    """Numbers every frame, and notes those that the receiver has acknowledged."""
    numbers = itertools.count()
    while not stopping.is_set():
        burst = list(itertools.islice(numbers, 50))
        stream = sender.client.send_stream("out")
        try:
            with stream:
                for number in burst:
                    stream.send(number.to_bytes(8, "little") * (1 + number % 200))
        except rdmad.Error:
            stopping.wait(0.01)
        acknowledged += burst[:stream.acknowledged_count]


def churn_for_ever(target, stopping, made, deleted):
    """Notes the endpoints whose create has returned, until their delete is begun."""
    with rdmad.Client(target, PATIENCE) as client:
        for number in itertools.takewhile(lambda _: not stopping.is_set(), itertools.count()):
            try:
                made[f"e{number}"] = client.create_endpoint(
                    f"e{number}", address=NEAR, slot_count=4, readers=["r"],
                    options={"udp_port": 0}, region={"name": "all", "size_bytes": 4096}).id
                for endpoint in client.list_endpoints()[1:-3]:
                    made.pop(endpoint.name, None)
                    client.delete_endpoint(endpoint.name)
                    deleted.add(endpoint.name)
            except rdmad.UnavailableError:
                stopping.wait(0.01)


def test_every_frame_is_recorded_once_and_every_break_is_marked(host, tmp_path):
    rng, path = random.Random(16), tmp_path / "run.dat"
    stopping, acknowledged, made, deleted = threading.Event(), [], {}, set()
    began = time.monotonic()
    daemon = host.start()
    start_seconds = time.monotonic() - began
    daemon.create("cam", slot_count=64, readers=["disk"])
    with Daemon() as sender, contextlib.ExitStack() as stack:
        sender.create("out", FAR)
        sender.dial("out", daemon, "cam")
        recorder = daemon.start_ctl("--json", "record", "cam", str(path), "--reader=disk",
                                    "--restart-timeout=10m", stderr=subprocess.DEVNULL)
        stack.callback(recorder.kill)
        eventually(lambda: daemon.reader("cam").attached)
        with contextlib.ExitStack() as traffic:
            for work, *arguments in ((send_for_ever, sender, stopping, acknowledged),
                                     (churn_for_ever, host.target, stopping, made, deleted)):
                thread = threading.Thread(target=work, args=arguments)
                thread.start()
                traffic.callback(thread.join)
            traffic.callback(stopping.set)

            starts = cut_short = 0
            for _ in range(KILLS):
                if host.daemon:
                    goal = len(acknowledged) + rng.randrange(1, 200)
                    eventually(lambda: len(acknowledged) >= goal)
                    host.stop(signal.SIGKILL)
                else:
                    starting = start(RDMAD, f"--listen={host.target}", f"--shm-dir={host.shm_dir}")
                    # The moment is what is being tried.
                    time.sleep(rng.uniform(0, start_seconds))
                    starting.kill()
                    starting.communicate()
                    cut_short += 1
                if rng.random() < 0.6:
                    host.start()
                    starts += 1
            if not host.daemon:
                host.start()
                starts += 1
        daemon = host.daemon
        total = daemon.client.stop_endpoint("cam").stats.frame_count
        summary = json.loads(recorder.communicate(timeout=PATIENCE)[0])

    recording = rdmad.open_recording(path, strict=True, on_loss="ignore")
    frames = list(recording)
    numbers = [int(frame.data[:8].view("<u8")[0]) for frame in frames]
    assert [frame.sequence for frame in frames] == list(range(total))
    assert all(bytes(frame.data) == number.to_bytes(8, "little") * (1 + number % 200)
               for frame, number in zip(frames, numbers))
    for before, number, frame in zip(numbers, numbers[1:], frames[1:]):
        assert number == before + 1 or (number > before and frame.events)
    marks = sum(event.repeat_count for event in recording.events
                if event.kind is EventKind.DAEMON_RESTARTED)
    lost = set(acknowledged) - set(numbers)
    print(f"{KILLS} kills, {cut_short} of them at a start: {total} frames, {marks} marks, "
          f"{len(deleted)} deletes, {len(lost)} acknowledged frames lost")
    assert starts <= marks <= starts + cut_short
    assert (summary["frameCount"], summary["missingCount"]) == (total, 0)
    if ENGINE == "soft":
        assert not lost
    else:
        assert recorder.returncode == 3

    running = {endpoint.name: endpoint.id for endpoint in daemon.list()}
    assert made.items() <= running.items() and not deleted & running.keys()
    assert host.leftovers().stdout == "nothing is left\n"
    daemon.delete_all()
    assert not host.files("[0-9]*")
