"""rdmactl record and replay, with a real sender."""

import json
import random
import signal

import pytest
import rdmad

from tests.support.harness import ENGINE, FAR, count, eventually, finish
from tests.support.rogue import index_of, pattern_file, rogue_bytes, write_recording


def start_recorder(daemon, path, *flags):
    recorder = daemon.start_ctl("--json", "record", "cam", str(path), *flags)
    while not (line := recorder.stderr.readline()).startswith("recording"):
        assert line.startswith("note"), line
    return recorder


@pytest.mark.parametrize("flags", [[], ["--rotate=100KiB"]])
def test_a_recorder_killed_20_times_leaves_what_was_sent(daemon, tmp_path, flags):
    rng = random.Random(3)
    slots, size, path = 32, 1000, tmp_path / "run.dat"
    per_life = count(100, 2000)
    # The sender's retries would otherwise take most of a guest's processor from each new recorder.
    daemon.create("cam", slot_count=slots, readers=["r"], options={"rnr_timer": {"nanos": 10**7}})
    # It cannot run out: it is interrupted only after the last kill.
    sender = daemon.start_pattern("cam", 10**9, size)
    for _ in range(20):
        goal = daemon.reader("cam").delivered_count + rng.randrange(per_life)
        recorder = start_recorder(daemon, path, "--reader=r", "--resume", *flags)
        eventually(lambda: daemon.reader("cam").delivered_count >= goal)
        recorder.kill()
        recorder.wait()
    total = daemon.client.stop_endpoint("cam").stats.frame_count
    sender.kill()
    summary = json.loads(finish(start_recorder(daemon, path, "--reader=r", "--resume", *flags))[0])
    assert (summary["totalFrameCount"], summary["missingCount"]) == (total, 0)

    # 101 frames fit a part.
    parts = [tmp_path / f"run.dat.{n + 1}" for n in range(-(-total // 101))] if flags else [path]
    assert b"".join(part.read_bytes() for part in parts) == pattern_file(range(total), size)
    assert sorted(tmp_path.iterdir()) == sorted(parts + [index_of(part) for part in parts])
    assert rdmad.open_recording(path).index["sequence"].tolist() == list(range(total))
    assert daemon.ctl_json("inspect", str(path))["checkedCount"] == total
    assert daemon.delete("cam").readers[0].delivered_count == total


def test_without_a_named_reader_a_resume_shows_the_gap(daemon, tmp_path):
    daemon.create("cam")
    path = tmp_path / "run.dat"
    for flags in (["--count=5"], None, ["--count=10", "--resume", "--sync", "--in-stream"]):
        recorder = flags and start_recorder(daemon, path, *flags)
        finish(daemon.start_pattern("cam", 5, 64))
        out, error = finish(recorder, 3 * ("--resume" in flags)) if flags else (None, None)
    assert json.loads(out)["missingCount"] == 5 and "frames 5 to 9 are missing" in error
    assert daemon.ctl_json("inspect", str(path), status=3)["gaps"] == [
        {"firstSequence": 5, "frameCount": 5}]
    assert rdmad.open_recording(path).gaps == [range(5, 10)]


def test_a_refused_recorder_leaves_the_running_one_alone(daemon, tmp_path):
    daemon.create("cam", readers=["r"])
    path = tmp_path / "run.dat"
    recorder = start_recorder(daemon, path, "--reader=r")
    for flag, words in (("--sync", "exists; go on with --resume"), ("--resume", "another recorder"),
                        ("--overwrite", "another recorder")):
        result = daemon.ctl("record", "cam", str(path), "--reader=r", flag)
        assert result.returncode == 1 and words in result.stderr
    finish(daemon.start_pattern("cam", 5, 64))
    eventually(lambda: daemon.reader("cam").delivered_count == 5)
    assert daemon.ctl_json("inspect", str(path))["beingRecorded"]
    recorder.send_signal(signal.SIGINT)
    assert json.loads(finish(recorder)[0])["frameCount"] == 5


def test_replay_sends_what_was_recorded(daemon, tmp_path):
    frames = [(10, 10**10, 0x205, b"one"), (11, 0, None, b""), (15, 2 * 10**8, 0, bytes(4096))]
    indexed = write_recording(tmp_path / "run.dat", frames)
    plain = tmp_path / "plain.dat"
    plain.write_bytes(rogue_bytes([(9, b"rogue")]) + b"torn")
    daemon.create("cam", readers=["r"])

    def replay(path, *flags):
        return daemon.ctl("--json", "replay", str(path), "cam", f"--from={FAR}", *flags)

    # Only the least time is checked, since a busy machine can take any.
    for flags, seconds in (([], 0.2), (["--rate=20"], 0.1), (["--flat-out"], 0)):
        assert json.loads(replay(indexed, *flags).stdout)["seconds"] >= seconds - 0.001
        assert [(f.immediate, f.data.tobytes()) for f in daemon.client.frames(
            "cam", reader="r", count=3)] == [frame[2:] for frame in frames]
    result = replay(plain)
    assert result.returncode == 1 and "at offset 13" in result.stderr
    assert [(f.channel, f.data.tobytes()) for f in daemon.client.frames(
        "cam", reader="r", count=1)] == [(9, b"rogue")]

    plain.write_bytes(rogue_bytes([(0, b"small"), (0, bytes(4097))]))
    assert "frame of 4097 bytes" in replay(plain).stderr
    assert daemon.get("cam").stats.frame_count == 10


def test_replay_leaves_out_damaged_frames_and_says_so(daemon, tmp_path):
    daemon.create("cam", readers=["r"])
    plain = tmp_path / "plain.dat"
    plain.write_bytes(rogue_bytes([(0, b"bad")], error=0x80) + rogue_bytes([(0, b"good")]))
    for flags, words in (([], "are left out"), (["--include-damaged"], "will arrive without")):
        result = daemon.ctl("replay", str(plain), "cam", f"--from={FAR}", *flags)
        assert result.returncode == 0
        assert f"1 frames are marked DAMAGED, and {words}" in result.stderr
    daemon.client.stop_endpoint("cam")
    assert [bytes(frame.data) for frame in daemon.client.frames("cam", reader="r")] == [
        b"good", b"bad", b"good"]


def test_a_failure_and_a_loss_are_in_the_file_and_in_the_status(daemon, tmp_path):
    daemon.pair("cam", slot_bytes=64, readers=["r"], options={"counter_bits": "31:8"})
    path = tmp_path / "run.dat"
    for number in (0, 4):
        daemon.send("out", payload=b"x", immediate=number << 8)
    near, far = daemon.reset("cam"), daemon.reset("out")
    daemon.connect("cam", remote=far.local)
    near.local.ClearField("max_message_bytes")
    daemon.connect("out", remote=near.local)
    with pytest.raises(rdmad.Error):
        daemon.client.send("out", bytes(1000))
    cause = daemon.await_error("cam").replace("slot_bytes", "--slot-bytes")
    daemon.client.stop_endpoint("cam")

    recorded = daemon.ctl("record", "cam", str(path), "--reader=r")
    assert "0 missing, 3 lost" in recorded.stdout
    for result in (recorded, daemon.ctl("inspect", str(path))):
        assert result.returncode == 3 and "lost 3 frames" in result.stderr
        assert cause in result.stderr
    with pytest.warns(rdmad.LossWarning):
        assert [frame.lost_before for frame in rdmad.open_recording(path)] == [0, 3]


def test_a_recorder_says_what_it_is_not_going_to_get(daemon, tmp_path):
    daemon.pair("cam", readers=["disk"], region={"size_bytes": 4096, "remote_write": True})
    daemon.send("out", payload=b"x")
    recorder = start_recorder(daemon, tmp_path / "run.dat")
    assert "1 frames have gone by" in recorder.stderr.readline()
    assert 'reader "disk" has 1 frames waiting' in recorder.stderr.readline()
    if ENGINE == "soft":
        daemon.client.write("out", b"x", remote_offset=0)
        assert "only a WRITE with an immediate makes a frame" in recorder.stderr.readline()
        daemon.reset("cam")
        # A call that nobody keeps is cancelled.
        send = daemon.start_send("out", payload=b"x")
        assert "packets arrive, but no frame does: they are dropped as not_connected" in (
            recorder.stderr.readline())
        send.cancel()
    recorder.send_signal(signal.SIGINT)
    finish(recorder)
