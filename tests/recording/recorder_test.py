"""What `rdmactl record` does with the files that it finds, and with a disk that fills."""

import json
import os
import pty
import subprocess

import pytest
import rdmad

from tests.recording.taking import contents
from tests.support.harness import RDMACTL, Daemon, eventually, finish, run, start
from tests.support.rogue import entry_offset, index_of, pattern_file, write_recording


def record(daemon, path, *flags, name="cam"):
    return daemon.ctl("--json", "record", name, str(path), "--reader=r", *flags)


@pytest.fixture
def waiting(daemon):
    """An endpoint that has 300 frames of 1000 bytes for reader r, and is stopped."""
    daemon.create("cam", readers=["r"])
    finish(daemon.start_pattern("cam", 300, 1000))
    daemon.client.stop_endpoint("cam")
    return daemon


def test_a_torn_tail_is_cut_and_no_frame_is_repeated(waiting, tmp_path):
    path = tmp_path / "run.dat"
    assert record(waiting, path, "--count=100", "--resume").returncode == 0
    assert waiting.reader("cam").delivered_count == 100
    for file, torn in ((path, pattern_file([100, 101], 1000)[:-7]), (index_of(path), bytes(20))):
        file.write_bytes(file.read_bytes() + torn)
    result = record(waiting, path, "--resume")
    assert "cut a torn tail" in result.stderr and json.loads(result.stdout)["frameCount"] == 200
    assert path.read_bytes() == pattern_file(range(300), 1000)


def test_format_1_without_rogues_flags_is_resumed_as_format_2(daemon, tmp_path):
    endpoint = daemon.create("cam", readers=["r"])
    finish(daemon.start_pattern("cam", 2, 100))
    path = write_recording(tmp_path / "run.dat", [(0, 1, 0, b"old")], 1, endpoint_id=endpoint.id)
    assert record(daemon, path, "--resume", "--count=2").returncode == 0
    assert [(f.sequence, f.flags, f.kind) for f in rdmad.open_recording(path, strict=True)] == [
        (0, 0, None), (1, 2, rdmad.Kind.MESSAGE)]
    assert daemon.ctl_json("inspect", str(path))["version"] == 2
    assert sorted(tmp_path.iterdir()) == [path, index_of(path)]


def test_a_tail_that_cannot_come_again_is_saved_and_its_gap_shown(waiting, tmp_path):
    path = tmp_path / "run.dat"
    record(waiting, path, "--count=20")
    os.truncate(index_of(path), entry_offset(1 + 5))
    result = record(waiting, path, "--resume", "--count=6")
    (saved,) = tmp_path.glob("run.dat.cut-*")
    assert saved.name in result.stderr and json.loads(result.stdout)["missingCount"] == 15
    assert saved.read_bytes() == pattern_file(range(5, 20), 1000)
    assert path.read_bytes() == pattern_file([0, 1, 2, 3, 4, 20], 1000)


def test_frames_that_were_written_but_not_released_are_skipped_and_released(daemon, tmp_path):
    daemon.create("cam", readers=["ahead", "r"])
    finish(daemon.start_pattern("cam", 10, 100))
    path = tmp_path / "run.dat"
    daemon.ctl_json("record", "cam", str(path), "--reader=ahead", "--count=6")
    assert 'by reader "ahead"' in record(daemon, path, "--resume").stderr
    daemon.client.delete_reader("cam", "ahead", force=True)
    for total in (6, 8):
        assert record(daemon, path, "--resume", f"--count={total}").returncode == 0
        assert daemon.reader("cam", "r").delivered_count == total
        assert path.read_bytes() == pattern_file(range(total), 100)


@pytest.mark.parametrize("flags", [[], ["--rotate=1"]])
def test_a_reader_never_releases_frames_that_the_recording_skipped(daemon, tmp_path, flags):
    daemon.create("cam", readers=["r"])
    finish(daemon.start_pattern("cam", 5, 100))
    recorder = daemon.start_ctl("record", "cam", str(tmp_path / "run.dat"), "--count=3", *flags)
    assert recorder.stderr.readline().startswith("recording")
    finish(daemon.start_pattern("cam", 3, 100)), finish(recorder)
    assert "from 0 on" in record(daemon, tmp_path / "run.dat", "--resume", *flags).stderr
    assert daemon.reader("cam").pending_count == 8


def test_a_resume_tells_of_frames_that_the_file_has_lost(waiting, tmp_path):
    record(waiting, tmp_path / "run.dat")
    os.truncate(tmp_path / "run.dat", 250 * 1008 + 5)
    assert "last 50 frames" in record(waiting, tmp_path / "run.dat", "--resume").stderr


def test_a_recording_of_another_endpoint_or_run_is_refused(waiting, tmp_path):
    path = tmp_path / "run.dat"
    record(waiting, path)
    path.write_bytes(path.read_bytes() + b"torn")
    before = contents(tmp_path)
    waiting.create("other")
    assert 'endpoint "cam", not "other"' in record(waiting, path, "--resume", name="other").stderr
    assert not waiting.get("other").readers
    with Daemon() as restarted:
        restarted.create("cam")
        assert "from another daemon" in record(restarted, path, "--resume").stderr
    assert contents(tmp_path) == before


def test_nothing_is_overwritten_unasked(waiting, tmp_path):
    record(waiting, tmp_path / "whole", "--count=1")
    record(waiting, tmp_path / "rotated", "--count=3", "--rotate=1")
    record(waiting, tmp_path / "grown", "--count=1")
    os.truncate(tmp_path / "grown", 9 << 20)
    for name in ("notes", "orphan.idx", "year.2024"):
        (tmp_path / name).write_text("precious")
    os.mkfifo(tmp_path / "fifo")
    before = contents(tmp_path), waiting.reader("cam")
    for name, flags, words in (
            ("notes", [], "exists"), ("notes", ["--resume"], "index"),
            ("orphan", [], "data file is gone"), ("orphan", ["--resume"], "data file is gone"),
            ("rotated", ["--rotate=1"], "exists"), ("rotated", ["--resume"], "with --rotate"),
            ("rotated", [], "exists"), ("fifo", [], "not a regular file"),
            ("rotated.1", ["--resume"], "not the end"),
            ("whole", ["--resume", "--rotate=1"], "without --rotate"),
            ("grown", ["--resume"], "more than a killed recorder leaves"),
            ("year", ["--overwrite", "--rotate=1"], "no part of a recording"),
            ("fifo", ["--overwrite"], "not a regular file"), ("no/such", [], "check the path"),
            ("whole", ["--resume", "--overwrite"], "give one")):
        result = record(waiting, tmp_path / name, *flags)
        assert result.returncode == (2 if words == "give one" else 1), name
        assert words in result.stderr, name
    assert (contents(tmp_path), waiting.reader("cam")) == before

    assert record(waiting, tmp_path / "notes", "--overwrite", "--count=1").returncode == 0
    assert (tmp_path / "notes").read_bytes() == pattern_file([5], 1000)
    record(waiting, tmp_path / "rotated", "--overwrite", "--rotate=1", "--count=1")
    assert sorted(path.name for path in tmp_path.glob("rotated*")) == ["rotated.1", "rotated.1.idx"]
    record(waiting, tmp_path / "rotated", "--overwrite", "--count=1")
    assert sorted(path.name for path in tmp_path.glob("rotated*")) == ["rotated", "rotated.idx"]


def test_rotation_goes_on_after_a_crash_between_parts_and_without_the_old_ones(waiting, tmp_path):
    path, rotate = tmp_path / "run.dat", "--rotate=10080"
    record(waiting, path, rotate, "--count=20")
    (tmp_path / "run.dat.3").touch()
    for old in tmp_path.glob("run.dat.1*"):
        old.unlink()
    assert record(waiting, path, rotate, "--resume", "--count=25").returncode == 0
    assert (tmp_path / "run.dat.2").read_bytes() == pattern_file(range(10, 20), 1000)
    assert (tmp_path / "run.dat.3").read_bytes() == pattern_file(range(20, 25), 1000)


def test_a_full_disk_leaves_a_whole_file_and_the_rest_with_the_reader(isolation, waiting, tmp_path):
    path = tmp_path / "run.dat"
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=100k", "small", tmp_path], check=True)
    try:
        result = record(waiting, path)
        assert result.returncode == 1 and "No space left on device; make room" in result.stderr
        written = waiting.ctl_json("inspect", str(path))["checkedCount"]
        assert 80 < written == waiting.reader("cam").delivered_count
        subprocess.run(["mount", "-o", "remount,size=1m", tmp_path], check=True)
        assert record(waiting, path, "--resume").returncode == 0
        assert path.read_bytes() == pattern_file(range(300), 1000)
    finally:
        subprocess.run(["umount", tmp_path], check=True)


def test_a_limit_on_file_size_is_an_error_and_no_signal(waiting, tmp_path):
    result = run("prlimit", "--fsize=5000", RDMACTL, f"--server={waiting.target}", "record", "cam",
                 str(tmp_path / "run.dat"), "--reader=r")
    assert result.returncode == 1 and "ulimit -f" in result.stderr
    assert (tmp_path / "run.dat").read_bytes() == pattern_file(range(4), 1000)


def test_a_terminal_gets_a_progress_line_and_a_duration_ends_it(daemon, tmp_path):
    daemon.create("cam", readers=["r"])
    finish(daemon.start_pattern("cam", 3, 1024))
    screen, terminal = pty.openpty()
    recorder = start(RDMACTL, f"--server={daemon.target}", "record", "cam", str(tmp_path / "a"),
                     "--reader=r", stderr=terminal)
    shown = b""
    while b"\r\x1b[K3 frames, 3 KiB" not in shown:
        shown += os.read(screen, 1000)
    recorder.terminate()
    assert finish(recorder)[0].startswith("recorded 3 frames")
    os.close(screen), os.close(terminal)
    result = record(daemon, tmp_path / "b", "--duration=300ms")
    assert json.loads(result.stdout)["seconds"] >= 0.3 and "\r" not in result.stderr


@pytest.mark.parametrize("name", ["run.dat", "run.h5"])
def test_frames_reach_the_disk_unasked_and_leave_the_page_cache(daemon, tmp_path, name):
    if run("stat", "--file-system", "--format=%T", tmp_path).stdout == "tmpfs\n":
        pytest.skip("the tests' folder is on no disk")
    daemon.create("cam", readers=["r"], slot_bytes=200_001)
    recorder = daemon.start_ctl("record", "cam", str(tmp_path / name), "--reader=r")
    for frames, size in ((50, 200_001), (300, 1001)):
        finish(daemon.start_pattern("cam", frames, size, "--rate=1000"))
        eventually(lambda: daemon.reader("cam").pending_count == 0)
        # The kernel drops only what is on the disk, and by itself would not for long.
        eventually(lambda: int(run("fincore", "--bytes", "--noheadings", "--output=RES",
                                   tmp_path / name).stdout) < 100_000)
    recorder.terminate()
    finish(recorder)
    assert daemon.ctl_json("inspect", str(tmp_path / name))["checkedCount"] == 350
