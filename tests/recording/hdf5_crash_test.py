"""An HDF5 recorder that is killed, loses its power, or finds the disk full."""

import os
import random
import struct
import subprocess
import zlib

import h5py
import pytest
import rdmad

from tests.recording.taking import (connect, contents, patterns, payloads_in, record, send,
                                    start_recorder)
from tests.support.harness import RDMACTL, count, eventually, finish, paused, run

SLOT_BYTES = 1 << 20


def journal_of(path):
    return path.with_name(path.name + ".journal")


def slot_of(path, slot):
    """The frames of one of the journal's records, and where its patches go."""
    content = journal_of(path).read_bytes()[slot * SLOT_BYTES:].ljust(48, b"\0")
    frames, size = struct.unpack_from("<16xQ8xQ", content)
    places, at = [], 48
    while at < min(48 + size, len(content) - 16):
        places.append(struct.unpack_from("<QQ", content, at))
        at += 16 + places[-1][1]
    return frames, places


def scribble(path, places):
    with open(path, "r+b") as file:
        for offset, size in places:
            file.seek(offset + size // 2)
            file.write(b"\xee" * (size // 2))


@pytest.mark.parametrize("size, fields, flags", [
    (1000, {}, []), (1000, {"shape": [1000]}, ["--rotate=100KiB"]),
    (300_001, {"shape": [300_001]}, []), (50_000, {}, ["--compress"])])
def test_a_recorder_killed_20_times_leaves_what_was_sent(daemon, tmp_path, size, fields, flags):
    rng, path = random.Random(size), tmp_path / "run.h5"
    daemon.create("cam", slot_count=32, slot_bytes=size, readers=["r"], **fields)
    sender = daemon.start_pattern("cam", 10**9, size, f"--rate={min(10**8 // size, 5000)}")
    for life in range(count(20, 200)):
        goal = daemon.reader("cam").delivered_count + rng.randrange(10)
        recorder = start_recorder(daemon, path, "--resume", *flags)
        eventually(lambda: daemon.reader("cam").delivered_count >= goal)
        recorder.kill()
        recorder.wait()
    released = daemon.reader("cam").delivered_count
    assert len(rdmad.open_recording(path)) >= released
    total = daemon.client.stop_endpoint("cam").stats.frame_count
    sender.kill()
    record(daemon, path, "--resume", *flags)
    assert list(map(zlib.crc32, payloads_in(path))) == list(
        map(zlib.crc32, patterns(range(total), size)))
    assert daemon.ctl_json("inspect", str(path))["checkedCount"] == total
    assert not list(tmp_path.glob("*.journal"))


@pytest.mark.parametrize("call", ["pwritev", "ftruncate", "unlink", "rename"])
def test_a_kill_at_any_write_loses_and_repeats_nothing(daemon, tmp_path, call):
    """strace ends it as it enters the nth such call, from the making of a part to its joining."""
    for nth in range(1, 1000, count(7, 1) if call == "pwritev" else 1):
        connect(daemon, shape=[100], options={"counter_bits": "31:8"})
        send(daemon, patterns([0, 2, 3], 100), [0, 2, 3])
        path = tmp_path / f"{nth}.h5"
        flags = ["--rotate=200", "--resume", "--count=3"]
        killed = run("strace", "--follow-forks", "--output=/dev/null", f"--trace={call}",
                     f"--inject={call}:signal=KILL:when={nth}", RDMACTL,
                     f"--server={daemon.target}", "record", "cam", path, "--reader=r", *flags,
                     env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
        if released := daemon.reader("cam").delivered_count:
            assert len(rdmad.open_recording(path, on_loss="ignore")) >= released, nth
        record(daemon, path, *flags, status=3)
        assert payloads_in(path) == patterns([0, 2, 3], 100), nth
        assert rdmad.open_recording(path).lost_count == 1, nth
        daemon.delete_all()
        if killed.returncode == 3:
            break
        assert killed.returncode == -9, killed.stderr
    assert 1 < nth < 990


@pytest.mark.parametrize("size", [0, 4096])
def test_a_part_that_was_only_begun_hides_no_other(daemon, tmp_path, size):
    connect(daemon, shape=[1000])
    send(daemon, patterns(range(3), 1000))
    record(daemon, tmp_path / "run.h5", "--rotate=1MiB", "--count=3")
    (tmp_path / "run.h5").unlink()
    (tmp_path / "run_000002.h5").write_bytes(bytes(size))
    journal_of(tmp_path / "run_000002.h5").touch()
    assert len(rdmad.open_recording(tmp_path / "run.h5")) == 3


@pytest.fixture
def killed(daemon, tmp_path, tmp_path_factory, monkeypatch):
    """The recording had ten frames on the disk, and got five more just before the kill."""
    # libhdf5 1.10 leaks an object's header that fails its checksum.
    (known := tmp_path_factory.mktemp("leaks") / "known").write_text("leak:H5O_protect\n")
    monkeypatch.setenv("LSAN_OPTIONS", f"suppressions={known}:print_suppressions=0")
    monkeypatch.setenv("ASAN_OPTIONS", "fast_unwind_on_malloc=0")
    connect(daemon, shape=[1000])
    path = tmp_path / "run.h5"
    recorder = start_recorder(daemon, path)
    send(daemon, patterns(range(10), 1000))
    eventually(lambda: 10 in (slot_of(path, 0)[0], slot_of(path, 1)[0]))
    checkpoints = journal_of(path).read_bytes()[:2 * SLOT_BYTES]
    # So that they make one commit, with no checkpoint among them.
    with paused(recorder.pid):
        send(daemon, patterns(range(10, 15), 1000))
        eventually(lambda: daemon.get("cam").stats.frame_count == 15)
    eventually(lambda: daemon.reader("cam").delivered_count == 15)
    recorder.kill()
    recorder.wait()
    with open(journal_of(path), "r+b") as journal:
        journal.write(checkpoints)
    return path


def test_mend_lets_any_program_open_it(daemon, killed):
    with pytest.raises(OSError):
        h5py.File(killed)
    assert payloads_in(killed, swmr=True) == patterns(range(15), 1000)
    assert daemon.ctl_json("inspect", str(killed))["needsMending"]
    for _ in range(2):
        assert daemon.ctl_json("mend", str(killed)) == {"lostCount": 0}
        assert payloads_in(killed) == patterns(range(15), 1000)
        assert list(killed.parent.iterdir()) == [killed]


def test_a_write_that_the_kill_has_torn_is_done_again(daemon, killed):
    scribble(killed, slot_of(killed, 2)[1])
    assert "try `rdmactl mend`" in daemon.ctl("inspect", str(killed)).stderr
    with pytest.raises(rdmad.DamageError, match="rdmactl mend"):
        rdmad.open_recording(killed)
    send(daemon, patterns([15], 1000))
    record(daemon, killed, "--resume", "--count=16")
    assert payloads_in(killed) == patterns(range(16), 1000)


@pytest.mark.parametrize("journal_is_torn", [False, True])
def test_after_a_power_cut_it_goes_back_to_the_last_sync(daemon, killed, journal_is_torn):
    scribble(killed, [(killed.read_bytes().index(patterns([12], 1000)[0]), 1000)])
    scribble(killed, slot_of(killed, 2)[1])
    if journal_is_torn:
        os.truncate(journal_of(killed), 2 * SLOT_BYTES + 60)
    lost = 0 if journal_is_torn else 5
    assert daemon.ctl_json("mend", str(killed), status=3 * bool(lost)) == {"lostCount": lost}
    assert payloads_in(killed) == patterns(range(10), 1000)
    send(daemon, patterns([15], 1000))
    assert record(daemon, killed, "--resume", "--count=11", status=3)[0][0]["missingCount"] == 5
    assert payloads_in(killed) == patterns([*range(10), 15], 1000)


def test_a_part_that_is_ahead_of_its_journal_goes_back_in_every_block(daemon, tmp_path):
    """The part is synced before the journal, and the power may fail between the two."""
    connect(daemon, shape=[1000], options={"counter_bits": "31:8"})
    path = tmp_path / "run.h5"
    recorder = start_recorder(daemon, path)
    for numbers in (range(10), range(10, 12), range(13, 1000)):
        journal = journal_of(path).read_bytes()
        send(daemon, patterns(numbers, 1000), numbers)
        eventually(lambda: daemon.reader("cam").pending_count == 0)
        eventually(lambda: len(numbers) != 10 or 10 in (slot_of(path, 0)[0], slot_of(path, 1)[0]))
    recorder.kill()
    recorder.wait()
    journal_of(path).write_bytes(journal)
    daemon.ctl("mend", str(path))
    assert payloads_in(path) == patterns(range(12), 1000)
    assert daemon.ctl_json("inspect", str(path))["checkedCount"] == 12
    send(daemon, patterns(range(1001, 2000), 1000), range(1001, 2000))
    record(daemon, path, "--resume", "--count=1011", status=3)
    assert payloads_in(path) == patterns([*range(12), *range(1001, 2000)], 1000)


def test_a_resumed_part_has_a_checkpoint_of_a_block_before_it_changes(daemon, tmp_path):
    connect(daemon, shape=[1000], options={"counter_bits": "31:8"})
    path = tmp_path / "run.h5"
    send(daemon, patterns([0], 1000))
    record(daemon, path, "--count=1")
    before = path.read_bytes()
    recorder = start_recorder(daemon, path, "--resume")
    send(daemon, patterns([2], 1000), [2])
    eventually(lambda: daemon.reader("cam").pending_count == 0)
    recorder.kill()
    recorder.wait()
    changed = {(offset, size) for offset, size in slot_of(path, 2)[1]
               if any(before[offset:offset + size])}
    assert len(changed) > 3 and changed <= {*slot_of(path, 0)[1], *slot_of(path, 1)[1]}


def test_a_large_part_that_the_power_cut_before_its_first_sync_is_begun_again(daemon, tmp_path):
    connect(daemon, shape=[100])
    send(daemon, patterns(range(2), 100))
    record(daemon, tmp_path / "run.h5", "--rotate=200", "--count=2")
    (tmp_path / "run.h5").unlink()
    unborn = tmp_path / "run_000002.h5"
    unborn.write_bytes(bytes(4096) + b"frames")
    os.truncate(unborn, 100 << 20)
    journal_of(unborn).touch()
    send(daemon, patterns([2], 100))
    record(daemon, tmp_path / "run.h5", "--rotate=200", "--resume", "--count=3")
    assert payloads_in(tmp_path / "run.h5") == patterns(range(3), 100)


def test_after_a_reboot_a_torn_run_is_mended_and_the_next_follows(daemon, killed):
    scribble(killed, slot_of(killed, 2)[1])
    journal_of(killed).rename(journal_of(first := killed.rename(killed.with_name("1.h5"))))
    daemon.delete_all()
    connect(daemon, shape=[1000])
    send(daemon, patterns([15], 1000))
    record(daemon, killed.with_name("{n}.h5"), "--resume", "--count=1", "--runs=1")
    assert payloads_in(first) + payloads_in(first.with_name("2.h5")) == patterns(range(16), 1000)


def test_the_padding_of_compressed_batches_brings_no_rotation(daemon, tmp_path):
    connect(daemon)
    for total in range(1, 5):
        send(daemon, [b"small"])
        record(daemon, tmp_path / "run.h5", "--compress", "--rotate=1KiB", "--resume",
               f"--count={total}")
    assert sorted(contents(tmp_path)) == ["run.h5", "run_000001.h5"]


def test_python_keeps_the_frames_that_the_parts_had_when_it_opened_them(daemon, tmp_path):
    connect(daemon, shape=[100])
    start_recorder(daemon, tmp_path / "run.h5", "--rotate=1000")
    send(daemon, patterns(range(12), 100))
    eventually(lambda: daemon.reader("cam").pending_count == 0)
    opened = rdmad.open_recording(tmp_path / "run.h5")
    send(daemon, patterns(range(3), 100))
    eventually(lambda: daemon.reader("cam").pending_count == 0)
    assert len(opened) == len(list(opened)) == len(opened.index) == 12


def test_more_damage_than_a_crash_leaves_changes_nothing(daemon, killed):
    for number in (9, 14):
        scribble(killed, [(killed.read_bytes().index(patterns([number], 1000)[0]), 1000)])
    before = contents(killed.parent)
    assert "nothing is changed" in record(daemon, killed, "--resume", status=1)[1]
    assert contents(killed.parent) == before


def test_a_resume_waits_for_no_other_writer_and_takes_no_other_endpoint(daemon, tmp_path):
    connect(daemon)
    path = tmp_path / "run.h5"
    record(daemon, path, "--count=0")
    with h5py.File(path, "r+") as file:
        file["entry/mine"] = 5
        assert "another program has it open" in record(daemon, path, "--resume", status=1)[1]
    send(daemon, [b"x"])
    record(daemon, path, "--resume", "--count=1")
    with h5py.File(path) as file:
        assert file["entry/mine"][()] == 5
    daemon.delete_all()
    connect(daemon)
    before = contents(tmp_path)
    assert "created again" in record(daemon, path, "--resume", status=1)[1]
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name, flags", [("run.h5", []), ("run.h5", ["--compress"]),
                                         ("run.h5", ["--rotate=1MiB"]), ("run.dat", [])])
@pytest.mark.parametrize("room", ["1500k", "3001k"])
def test_a_full_disk_leaves_a_readable_file_and_the_rest_with_the_reader(
        isolation, daemon, tmp_path, name, flags, room):
    payloads = [random.Random(number).randbytes(300_000) for number in range(16)]
    connect(daemon, shape=[300_000], slot_count=32)
    path = tmp_path / name
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={room}", "small", tmp_path], check=True)
    try:
        recorder = start_recorder(daemon, path, *flags)
        send(daemon, payloads[:2])
        eventually(lambda: daemon.reader("cam").delivered_count == 2)
        send(daemon, payloads[2:])
        assert "No space left on device; make room" in finish(recorder, 1)[1]
        written = daemon.ctl_json("inspect", str(path))["checkedCount"]
        assert 2 <= written == daemon.reader("cam").delivered_count
        if name == "run.h5":
            parts = sorted(tmp_path.glob("run_*.h5")) or [path]
            assert [each for part in parts for each in payloads_in(part)] == payloads[:written]
        subprocess.run(["mount", "-o", "remount,size=10m", tmp_path], check=True)
        record(daemon, path, "--resume", "--count=16", *flags)
        with rdmad.open_recording(path, strict=True) as recording:
            assert [frame.data.tobytes() for frame in recording] == payloads
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)
