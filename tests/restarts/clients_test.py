"""A named reader's client waits for the next daemon, and goes on by itself."""

import asyncio
import contextlib
import json
import signal
import socket
import time
import types

import pytest
import rdmad
from rdmad import EventKind

from tests.support.harness import PATIENCE, Code, eventually, finish, refused, start
from tests.support.raw_reader import RawReader


@pytest.mark.parametrize("manner", [{}, {"payloads": "stream"}, {"copy": False}], ids=str)
def test_a_python_loop_gets_each_frame_once(host, how, manner):
    daemon = host.start()
    daemon.create("cam", slot_count=8, readers=["r"])
    frames = daemon.client.frames("cam", reader="r", on_loss="ignore", timeout=PATIENCE, **manner)
    host.send(0, 1, 2, 3)
    next(frames)
    kept = next(frames).data
    daemon = host.restart(how)
    host.send(4, 5)
    later = [(bytes(frame.data), [event.kind for event in frame.events])
             for _, frame in zip(range(4), frames)]
    assert [text for text, _ in later] == [b"2", b"3", b"4", b"5"] and bytes(kept) == b"1"
    assert [EventKind.DAEMON_RESTARTED in kinds for _, kinds in later] == [0, 0, 1, 0]
    # The view still holds its slot, now at this daemon.
    # A stream releases whole batches.
    pending = [5] if "copy" in manner else [1, 2, 3, 4] if manner else [1]
    eventually(lambda: daemon.reader("cam").pending_count in pending)
    del kept
    daemon.client.stop_endpoint("cam")
    assert not list(frames) and daemon.reader("cam").delivered_count == 6


def test_an_asyncio_loop_does_so_and_lets_other_tasks_run(host):
    host.start().create("cam", readers=["r"])
    host.send(0)

    def restart():
        host.restart(signal.SIGKILL)
        host.send(1)

    async def read():
        texts, restarting = [], None
        async with rdmad.aio.Client(host.target) as client:
            async for frame in client.frames("cam", reader="r", count=2, on_loss="ignore"):
                texts.append(bytes(frame.data))
                restarting = restarting or asyncio.ensure_future(asyncio.to_thread(restart))
        await restarting
        return texts

    assert asyncio.run(read()) == [b"0", b"1"]


@pytest.mark.parametrize("program", ["examples/read_frames", "examples/read_frames_in_c"])
def test_so_do_cpp_and_c(host, program):
    host.start().create("cam", readers=["r"])
    reader = start(program, host.target, "cam", "r")
    for number, how in enumerate((signal.SIGKILL, signal.SIGTERM, None)):
        host.send(number)
        eventually(lambda: host.daemon.reader("cam").delivered_count == number + 1)
        if how:
            host.restart(how)
    host.daemon.client.stop_endpoint("cam")
    assert finish(reader)[0].splitlines() == [
        f"frame {n}: 1 bytes, sum {ord('0') + n}" for n in range(3)]


@pytest.mark.parametrize("payloads", ["shared", "stream"])
def test_a_loss_that_was_told_is_not_told_again(host, how, payloads, tmp_path):
    daemon = host.start()
    endpoint = daemon.client.create_endpoint("cam", transport="udp", engine="soft", slot_bytes=9,
                                             destinations=["127.0.0.2:0"], readers=["r", "disk"])
    subscription = daemon.client.subscribe("cam", reader="r", on_loss="ignore", timeout=0.02,
                                           payloads=payloads)
    path = str(tmp_path / "run.dat")
    record = ("--json", "record", "cam", path, "--reader=disk", "--resume", "--rotate=1",
              *["--in-stream"] * (payloads == "stream"))
    recorder = daemon.start_ctl(*record)

    def lose(many, in_all):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as out:
            for _ in range(many):
                out.sendto(bytes(10), ("127.0.0.2", int(endpoint.destinations[0].split(":")[1])))

        def is_told():
            with pytest.raises(rdmad.DeadlineExceededError):
                next(subscription.frames())
            shown = daemon.ctl("--json", "inspect", path).stdout
            counts = subscription.lost_count, shown and json.loads(shown)["lostCount"]
            assert max(counts[0], counts[1] or 0) <= in_all
            return counts == (in_all, in_all)

        eventually(is_told)

    lose(2, 2)
    host.restart(how)
    lose(3, 5)
    recorder.kill()
    recorder.wait()
    recorder = daemon.start_ctl(*record)
    lose(4, 9)
    host.daemon.client.stop_endpoint("cam")
    assert json.loads(finish(recorder, 3)[0])["lostCount"] == 4
    assert not list(subscription.frames()) and subscription.lost_count == 9


def test_a_recorder_carries_on_and_marks_the_break(host, tmp_path):
    daemon = host.start()
    daemon.create("cam", readers=["r"])
    recorder = daemon.start_ctl("record", "cam", str(tmp_path / "run.dat"), "--reader=r",
                                "--count=2")
    host.send(0)
    eventually(lambda: daemon.reader("cam").delivered_count == 1)
    host.stop()
    assert recorder.stderr.readline().startswith("recording")
    assert "waiting for it" in recorder.stderr.readline()
    host.start()
    host.send(1)
    finish(recorder)
    assert "before 1, " in (shown := daemon.ctl("inspect", str(tmp_path / "run.dat")).stdout)
    assert "rdmad was restarted, and has kept every frame" in shown


def test_the_wait_has_an_end_and_a_reason(host, tmp_path):
    daemon = host.start()
    daemon.create("cam", readers=["a", "b", "c", "d"])
    brief = daemon.client.frames("cam", reader="a", restart_timeout=0.2)
    patient = daemon.client.subscribe("cam", reader="b", timeout=0.2)
    unnamed = daemon.client.frames("cam")
    recorders = [daemon.start_ctl("record", "cam", str(tmp_path / name), f"--reader={name}", *flags)
                 for name, flags in (("c", ["--restart-timeout=200ms"]), ("d", []))]
    # The daemon counts one as attached before it has its ring.
    assert all(recorder.stderr.readline().startswith("recording") for recorder in recorders)
    host.stop(signal.SIGKILL)
    with pytest.raises(rdmad.UnavailableError, match="has not come back within 0.2 s"):
        next(brief)
    with pytest.raises(rdmad.UnavailableError):
        next(unnamed)
    assert "has not come back within 200ms" in finish(recorders[0], 1)[1]

    def says_that_it_has_gone():
        with pytest.raises(rdmad.DeadlineExceededError) as caught:
            next(patient.frames())
        return "it has gone" in str(caught.value)

    eventually(says_that_it_has_gone)

    assert host.leftovers("--discard").returncode == 0
    (tmp_path / "rdmad.yaml").write_text("endpoints: [{name: cam, options: {udp_port: 0}}]")
    host.flags = (f"--config={tmp_path}/rdmad.yaml",)
    daemon = host.start()
    with pytest.raises(rdmad.FailedPreconditionError, match="cannot go on.*created again"):
        eventually(lambda: says_that_it_has_gone() and None)
    assert "created again" in finish(recorders[1], 1)[1]
    assert not daemon.get("cam").readers


def test_a_resume_cannot_release_what_has_not_come(host):
    daemon = host.start()
    endpoint = daemon.create("cam", readers=["r"])
    host.send(0, 1)
    wild = {"endpoint_id": endpoint.id, "release_before": 3, "next_sequence": 2**63,
            "told_time_ns": -1, "told_lost_count": 2**64 - 1}
    reader = RawReader(daemon, "cam", reader="r", resume=wild)
    assert reader.take(2) == [(0, b"0"), (1, b"1")]
    reader.kill()
    with refused(Code.FAILED_PRECONDITION, 'no reader "other"'):
        RawReader(daemon, "cam", reader="other", resume=wild)


def test_a_program_that_was_busy_looks_for_the_daemon_before_it_gives_up(host, monkeypatch):
    daemon = host.start()
    daemon.create("cam", readers=["r"])
    reader = daemon.client.subscribe("cam", reader="r", timeout=0.5, on_loss="ignore")
    host.stop()
    with pytest.raises(rdmad.DeadlineExceededError, match="not yet back"):
        next(reader.frames())
    host.start()
    host.send(0)
    later = types.SimpleNamespace(monotonic=lambda: time.monotonic() + 3600, sleep=time.sleep)
    monkeypatch.setattr(rdmad.resuming, "time", later)
    monkeypatch.setattr(rdmad.resuming, "_GRACE_SECONDS", PATIENCE)

    def read():
        with contextlib.suppress(rdmad.DeadlineExceededError):
            return [bytes(frame.data) for frame in reader.frames(1)]

    assert eventually(read) == [b"0"]


def test_a_resumed_recorder_tells_of_an_earlier_runs_loss(host, tmp_path):
    daemon = host.start()
    daemon.create("cam", readers=["r"], options={"counter_bits": "31:8"})
    host.send(0, 5, 6)
    for total in (2, 3):
        result = daemon.ctl("record", "cam", str(tmp_path / "run.dat"), "--reader=r", "--resume",
                            f"--count={total}")
        assert result.returncode == 3 and "lost 4 frames" in result.stderr
