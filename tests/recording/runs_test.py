"""One recorder that takes run after run."""

import random

import pytest
import rdmad

from tests.recording.taking import connect, patterns, record, send, start_recorder
from tests.support.harness import eventually, finish

COUNTED = {"options": {"counter_bits": "31:8"}}


def send_numbers(daemon, numbers):
    send(daemon, patterns(numbers, 8), numbers)


def runs_in(folder):
    """The numbers of each file's frames, and how many it has lost."""
    paths = sorted(path for path in folder.iterdir() if path.suffix in (".h5", ".dat"))
    recordings = [rdmad.open_recording(path, on_loss="ignore") for path in paths]
    return [([frame.immediate >> 8 for frame in each], each.lost_count) for each in recordings]


@pytest.mark.parametrize("ending", ["h5", "dat"])
def test_a_lost_frame_does_not_pull_in_the_next_runs(daemon, tmp_path, ending):
    connect(daemon, **COUNTED)
    send_numbers(daemon, [1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 14, 15, 16, 17])
    lines, _ = record(daemon, tmp_path / f"run-{{n:03}}.{ending}", "--span=4", "--runs=4", status=3)
    assert runs_in(tmp_path) == [([1, 2, 3, 4], 0), ([5, 6, 7], 1), ([9, 10, 11, 12], 0),
                                 ([14, 15, 16], 1)]
    assert [line["lostCount"] for line in lines] == [0, 1, 0, 1, 2]
    assert lines[0]["path"].endswith(f"run-001.{ending}") and lines[-1]["runCount"] == 4
    assert daemon.reader("cam").pending_count == 1


def test_a_single_file_ends_with_its_span_and_leaves_the_rest(daemon, tmp_path):
    connect(daemon, **COUNTED)
    send_numbers(daemon, [2, 3, 5, 6, 7, 8, 9])
    flags = ["--span=4", "--first-frame=1", "--resume"]
    for _ in range(2):
        record(daemon, tmp_path / "a.h5", *flags, status=3)
    assert runs_in(tmp_path) == [([2, 3], 2)] and daemon.reader("cam").pending_count == 5
    daemon.ctl("record", "cam", str(tmp_path / "b.h5"), "--reader=r", *flags)
    assert runs_in(tmp_path)[1][0] == [5, 6, 7, 8]


def test_a_silence_ends_a_run_and_each_gets_the_metadata_of_its_time(daemon, tmp_path):
    connect(daemon)
    (lines := tmp_path / "sample.txt").write_text("sample=a")
    (tmp_path / "run-6.h5").write_text("an earlier one")
    recorder = start_recorder(daemon, tmp_path / "run-{n}.h5", "--until-idle=200ms",
                              f"--metadata-file={lines}")
    for number, text in ((7, "sample=b"), (8, "a slip"), (9, "sample=c")):
        lines.write_text(text)
        send_numbers(daemon, [number])
        assert f"run-{number}.h5" in recorder.stdout.readline()
    recorder.terminate()
    assert "run-8.h5\" lacks its metadata" in finish(recorder)[1]
    found = [rdmad.open_recording(tmp_path / f"run-{n}.h5").metadata for n in (7, 8, 9)]
    assert [each.get("sample") for each in found] == ["b", None, "c"]
    assert not (tmp_path / "run-10.h5").exists()


def test_by_default_a_run_ends_where_the_numbers_start_again(daemon, tmp_path):
    daemon.client.create_endpoint("cam", profile="jungfrau", readers=["r"],
                                  destinations=["127.0.0.1:0"])
    recorder = start_recorder(daemon, tmp_path / "{n}.h5")
    for run, count in enumerate((4, 3, 5)):
        daemon.ctl_json("send", "cam", f"--count={count}", "--rate=10", "--set", "modules=1",
                        "--profile=jungfrau", *["--diffraction"] * (run % 2))
    eventually(lambda: daemon.get("cam").stats.frame_count == 12)
    daemon.client.stop_endpoint("cam")
    recorder.communicate()
    assert [[frame.frame_number for frame in rdmad.open_recording(tmp_path / f"{n}.h5")]
            for n in (1, 2, 3)] == [[1, 2, 3, 4], [1, 2, 3], [1, 2, 3, 4, 5]]


@pytest.mark.parametrize("ending", ["h5", "dat"])
def test_kills_move_no_frame_to_another_run(daemon, tmp_path, ending):
    rng = random.Random(5)
    numbers = [0, *(number for number in range(1, 399) if rng.random() > 0.2), 399]
    connect(daemon, **COUNTED)
    flags = (tmp_path / f"run-{{n:02}}.{ending}", "--span=10", "--resume")
    left = numbers
    while left:
        recorder = start_recorder(daemon, *flags)
        size = rng.randrange(1, 40)
        goal = daemon.reader("cam").delivered_count + rng.randrange(min(size, len(left)))
        send_numbers(daemon, left[:size])
        left = left[size:]
        eventually(lambda: daemon.reader("cam").delivered_count >= goal)
        recorder.kill()
        recorder.wait()
    daemon.client.stop_endpoint("cam")
    daemon.ctl("record", "cam", *map(str, flags), "--reader=r")
    runs = [[number for number in numbers if number // 10 == run] for run in range(40)]
    assert runs_in(tmp_path) == [(run, 10 - len(run)) for run in runs]


def test_after_a_reboot_the_same_command_mends_the_last_run_and_goes_on(daemon, tmp_path):
    for numbers in ([0, 1, 2], [7]):
        connect(daemon)
        recorder = start_recorder(daemon, tmp_path / "run-{n}.h5", "--count=2", "--resume")
        send_numbers(daemon, numbers)
        eventually(lambda: daemon.reader("cam").pending_count == 0)
        recorder.kill() if len(numbers) > 1 else recorder.terminate()
        recorder.wait()
        daemon.delete_all()
    assert runs_in(tmp_path) == [([0, 1], 0), ([2], 0), ([7], 0)]
    assert len(list(tmp_path.iterdir())) == 3


def test_a_resume_takes_a_new_run_if_the_last_is_whole(daemon, tmp_path):
    connect(daemon, **COUNTED)
    for _ in range(2):
        send_numbers(daemon, [1, 2])
        record(daemon, tmp_path / "{n}.h5", "--resume", "--until-restart", "--until-idle=200ms",
               "--runs=1")
    assert runs_in(tmp_path) == [([1, 2], 0)] * 2


def test_a_resume_finds_the_run_that_overwriting_had_come_to(daemon, tmp_path):
    connect(daemon)
    flags = (tmp_path / "{n}.h5", "--count=2")
    send_numbers(daemon, range(8))
    record(daemon, *flags, "--runs=4")
    recorder = start_recorder(daemon, *flags, "--overwrite")
    send_numbers(daemon, [8, 9, 10])
    eventually(lambda: daemon.reader("cam").pending_count == 0)
    recorder.kill()
    recorder.wait()
    send_numbers(daemon, [11, 12, 13])
    record(daemon, *flags, "--resume", "--runs=2")
    assert [run for run, _ in runs_in(tmp_path)] == [[8, 9], [10, 11], [4, 5], [6, 7], [12, 13]]


def test_a_dump_to_a_pattern_ends_though_the_frames_have_numbers(daemon, tmp_path):
    connect(daemon, **COUNTED)
    send_numbers(daemon, [1, 2, 3])
    assert daemon.ctl("record", "cam", str(tmp_path / "{n}.h5"), "--last=24B").returncode == 0
    assert runs_in(tmp_path) == [([1, 2, 3], 0)]


def test_what_cannot_work_is_refused_at_once(daemon, tmp_path):
    connect(daemon)
    for name, flags, status, words in (
            ("{n}.h5", [], 2, "where a run ends"), ("a.h5", ["--span=3"], 1, "no frame numbers"),
            ("a.h5", ["--runs=2"], 2, "run-{n}.h5"), ("{n}/a.h5", ["--count=1"], 2, "no pattern"),
            ("{n}{n}.h5", ["--count=1"], 2, "no pattern"), ("no/{n}.h5", ["--count=1"], 1, "path"),
            ("a.h5", ["--until-idle=0"], 2, "above 0"), ("a.h5", ["--first-frame=1"], 2, "--span"),
            ("a.h5", ["--last=10"], 2, "give a unit"), ("a.h5", ["--last=1s"], 1, "exists")):
        assert words in record(daemon, tmp_path / name, *flags, status=status)[1]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("left", [["h5"], ["h5", "h5.journal"], ["dat"]], ids=str)
def test_a_kill_before_a_runs_first_frame_counts_no_loss_twice(daemon, tmp_path, left):
    connect(daemon, **COUNTED)
    flags = (tmp_path / f"run-{{n}}.{left[0]}", "--span=4", "--resume")
    send_numbers(daemon, [0, 1, 2, 6, 7])
    record(daemon, *flags, "--runs=1", status=3)
    for ending in left:
        (tmp_path / f"run-2.{ending}").touch()
    daemon.client.stop_endpoint("cam")
    record(daemon, *flags, status=3)
    assert runs_in(tmp_path) == [([0, 1, 2], 1), ([6, 7], 2)]
