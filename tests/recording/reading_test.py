"""`rdmactl inspect` and `rdmad.open_recording` on the same files, whole and damaged."""

import contextlib
import json
import os
import pathlib
import random
import warnings
import zlib

import numpy as np
import pytest
import rdmad

from tests.support.harness import RDMACTL, count, pattern, run
from tests.support.rogue import entry_offset, index_of, rogue_bytes, write_recording

PAYLOADS = [b"zero", b"", b"two two two", b"three"]
FRAMES = [(sequence, 1000 + sequence, immediate, payload) for sequence, immediate, payload
          in zip([5, 6, 9, 10], [0x107, None, 0, 0xFFFFFFFF], PAYLOADS)]
STARTS = [0, 12, 20, 39, 52]


def read_both(path):
    """The payloads and the (file name, offset) of damage, on which both readers must agree."""
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        recording = rdmad.open_recording(path, on_loss="ignore")
        frames = [frame for frame in recording]
    damage = sorted({(place.path.name, place.offset) for place in recording.damage})
    came_damaged = any(frame.integrity is rdmad.Integrity.DAMAGED for frame in frames)
    assert bool(warned) == (bool(damage) or came_damaged)

    result = run(RDMACTL, "--json", "inspect", str(path), "--frames")
    *listed, summary = map(json.loads, result.stdout.splitlines())
    assert [(f.get("sequence"), f["channel"], f.get("immediate"), f["lengthBytes"]) for f in listed
            ] == [(f.sequence, f.channel, f.immediate, f.data.size) for f in frames]
    assert [(f["error"], f["flags"], f.get("integrity")) for f in listed] == [
        (f.error, f.flags, f.integrity and f.integrity.name) for f in frames]
    assert sorted({(os.path.basename(d["path"]), d["offsetBytes"])
                   for d in summary["damage"]}) == damage
    assert bool(damage) == ("at offset" in result.stderr)
    is_recording = frames or "version" in summary
    is_whole = not (damage or came_damaged or summary["lostCount"])
    assert result.returncode == (0 if is_whole else 3 if is_recording else 1)
    return [frame.data.tobytes() for frame in frames], damage


def flip(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 0x80
    path.write_bytes(content)


@pytest.fixture(params=[1, 2], ids="format{}".format)
def version(request):
    return request.param


@pytest.fixture
def path(tmp_path, version):
    return write_recording(tmp_path / "run.dat", FRAMES, version)


def test_a_whole_recording(path, version):
    assert read_both(path) == (PAYLOADS, [])
    recording = rdmad.open_recording(str(path))
    assert (len(recording), recording.endpoint, recording.gaps) == (4, "cam", [range(7, 9)])
    last = recording[-1]
    assert (last.channel, last.sequence, last.receive_time_ns, last.immediate, last.integrity,
            last.length) == (0xFF, 10, 1010, 0xFFFFFFFF, 1, len(PAYLOADS[-1]))
    assert [frame.sequence for frame in recording[1::2]] == [6, 10]
    with pytest.raises(IndexError, match="has 4"):
        recording[4]
    assert not recording[0].data.flags.writeable
    assert recording.index.dtype == rdmad.INDEX_DTYPE
    assert recording.index["checksum"].tolist() == [zlib.crc32(payload) for payload in PAYLOADS]
    if version == 1:
        assert (np.memmap(index_of(path), rdmad.INDEX_DTYPE, "r", 128) == recording.index).all()
    else:
        with pytest.raises(ValueError, match="not a multiple"):
            np.memmap(index_of(path), rdmad.INDEX_DTYPE, "r", 128)
    text = run(RDMACTL, "inspect", str(path)).stdout
    for words in ("cam, id 7", "5 to 10", "1, with 2 frames missing", "sequence 7 to 8"):
        assert words in text


def test_a_frame_with_rogues_error_is_damaged(tmp_path):
    path = tmp_path / "run.dat"
    path.write_bytes(rogue_bytes([(1, b"good")], flags=0x102)
                     + rogue_bytes([(2, b"bad")], error=0x80, flags=2))
    assert read_both(path) == ([b"good", b"bad"], [])
    with pytest.warns(rdmad.DamageWarning, match="a frame was already DAMAGED"):
        assert [(f.error, f.flags, f.integrity) for f in rdmad.open_recording(path)[:]] == [
            (0, 0x102, None), (0x80, 2, rdmad.Integrity.DAMAGED)]
    with pytest.raises(rdmad.DamageError, match="offset 20: a frame was already DAMAGED"):
        list(rdmad.open_recording(path, strict=True))
    assert json.loads(run(RDMACTL, "--json", "inspect", str(path)).stdout)["damagedCount"] == 1
    text = run(RDMACTL, "inspect", str(path), "--frames").stdout
    assert "flags 0x0002, error 0x80, DAMAGED" in text and "1 have Rogue's error 0x80" in text


def test_format_1_as_it_was_first_written():
    path = pathlib.Path("tests/recording/format_1/run.dat")
    assert read_both(path) == ([pattern(n << 8 | 3, 20) for n in range(5)] * 2, [])
    assert rdmad.open_recording(path).gaps == [range(5, 10)]


def test_format_2_as_it_was_first_written():
    udp = rdmad.open_recording("tests/recording/format_2/udp.dat", on_loss="ignore")
    assert [(bytes(f.data), f.kind, f.source[0], f.lost_before) for f in udp] == [
        (text, rdmad.Kind.MESSAGE, "127.0.0.1", lost) for text, lost in
        ((b"one", 0), (b"two", 2), (b"three", 0))]
    assert [(event.kind.name, event.sequence, event.reason) for event in udp.events] == [
        ("DROPPED", 1, "too_large"), ("DAEMON_RESTARTED", 2, "not_receiving"),
        ("DROPPED", 3, "too_large")]
    assert read_both(pathlib.Path("tests/recording/format_2/udp.dat"))[1] == []
    pages = rdmad.open_recording("tests/recording/format_2/pages.dat", strict=True)
    assert [(f.kind, f.metadata.frame_number, f.metadata.written_bytes, bytes(f.data[:64]))
            for f in pages] == [(rdmad.Kind.PAGE, n, 64, pattern(n << 8, 64)) for n in range(2)]


@pytest.mark.parametrize("indexed", [True, False])
def test_a_cut_anywhere_gives_the_frames_before_it(path, indexed):
    if not indexed:
        index_of(path).unlink()
    for size in range(STARTS[-1], -1, -1):
        os.truncate(path, size)
        whole = sum(start <= size for start in STARTS[1:])
        unseen = size == STARTS[-1] or (size in STARTS and not indexed)
        assert read_both(path) == (PAYLOADS[:whole], [] if unseen else [("run.dat", STARTS[whole])])


def test_a_corrupt_payload_costs_only_its_frame(path):
    flip(path, STARTS[2] + 9)
    assert read_both(path) == (PAYLOADS[:2] + PAYLOADS[3:], [("run.dat", STARTS[2])])
    with pytest.raises(rdmad.DamageError, match="offset 20: frame 9 fails"):
        rdmad.open_recording(path)[2]
    with pytest.raises(rdmad.DamageError, match="offset 20"):
        list(rdmad.open_recording(path, strict=True))


def test_indexing_hides_no_damage(path):
    os.truncate(path, STARTS[-1] - 3)
    strict = rdmad.open_recording(path, strict=True)
    with pytest.raises(rdmad.DamageError, match=f"offset {STARTS[-2]}"):
        strict[:]
    assert len(strict.damage) == 1


def test_indexing_notices_a_missing_part(tmp_path):
    for number in (1, 3):
        write_recording(tmp_path / f"run.dat.{number}", FRAMES[number:number + 1])
    with pytest.warns(rdmad.DamageWarning, match="part is missing"):
        frames = rdmad.open_recording(tmp_path / "run.dat")[:]
    assert [frame.data.tobytes() for frame in frames] == PAYLOADS[1::2]
    assert frames[0].integrity is rdmad.Integrity.VERIFIED


def test_a_damaged_index_costs_no_frame(path, version):
    whole = index_of(path).read_bytes()
    starts = [0] + [entry_offset(place, version) for place in range(len(FRAMES))]
    for offset in [*range(0, 128, 7), *range(starts[1], len(whole), 7 * version)]:
        flip(index_of(path), offset)
        place = max(start for start in starts if start <= offset)
        assert read_both(path) == (PAYLOADS, [("run.dat.idx", place)])
        with pytest.warns(rdmad.DamageWarning):
            assert [bytes(frame.data) for frame in rdmad.open_recording(path)[:]] == PAYLOADS
        index_of(path).write_bytes(whole)
    os.truncate(index_of(path), starts[2] + 5)
    assert read_both(path) == (PAYLOADS, [("run.dat", STARTS[1])])


def test_an_unchecked_frame_cannot_run_into_a_checked_one(path, version):
    first = entry_offset(0, version)
    flip(index_of(path), first)
    path.write_bytes(bytes([16]) + path.read_bytes()[1:])
    assert read_both(path) == (PAYLOADS[1:], [("run.dat", 0), ("run.dat.idx", first)])


def test_a_record_that_stands_twice_gives_its_frame_once(path, version):
    index = index_of(path).read_bytes()
    first, second, third = (entry_offset(place, version) for place in range(3))
    index_of(path).write_bytes(index[:second] + index[first:second] + index[third:])
    assert read_both(path) == (PAYLOADS, [("run.dat.idx", second)])


def test_random_damage_never_yields_a_wrong_checked_frame(tmp_path, version):
    rng = random.Random(9)
    for _ in range(count(60, 1000)):
        path = write_recording(tmp_path / "run.dat", FRAMES, version, events=[
            (sequence, 1, 0, "", "words " * 20) for sequence in (5, 9, 11) if version > 1])
        for file in rng.choices([path, index_of(path)], k=3):
            if size := file.stat().st_size:
                rng.choice([flip, flip, os.truncate])(file, rng.randrange(size))
        read_both(path)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            recording = rdmad.open_recording(path)
            found = list(recording)
            for number in range(len(recording)):
                with contextlib.suppress(rdmad.DamageError):
                    found.append(recording[number])
            # Beside a damaged entry, only a gap's length is known.
            assert list(map(len, recording.gaps)) in ([], [2]) and len(recording.events) <= 3
            for f in found:
                assert f.sequence is None or (
                    f.sequence, f.receive_time_ns, f.immediate, f.data.tobytes()) in FRAMES


def test_parts(tmp_path):
    path = tmp_path / "a [1]\x1b.dat"
    for part in (2, 3, 10):
        write_recording(tmp_path / f"{path.name}.{part}", [(part, 0, 0, b"%d" % part)], part=part)
    assert [frame.data.tobytes() for frame in (rdmad.open_recording(f"{path}.3"))] == [b"3"]
    with pytest.warns(rdmad.DamageWarning, match=r"dat\.4' at offset 0: this part is missing"):
        assert [frame.sequence for frame in rdmad.open_recording(path)] == [2, 3, 10]
    shown = run(RDMACTL, "inspect", f"{path}.3").stdout
    assert "this is part 3, and there are 2 other parts" in shown
    result = run(RDMACTL, "inspect", str(path))
    assert r'\x1b.dat.4" at offset 0: this part is missing' in result.stdout
    assert "\x1b" not in result.stdout + result.stderr


def test_a_last_part_that_is_gone_is_known_by_its_index(tmp_path):
    for part in (1, 2):
        write_recording(tmp_path / f"run.{part}", [(part, 0, 0, b"x")], part=part)
    (tmp_path / "run.2").unlink()
    assert read_both(tmp_path / "run") == ([b"x"], [("run.2", 0)])


def test_a_link_finds_the_index(path):
    path.with_name("latest").symlink_to(path)
    flip(path, 8)
    assert read_both(path.with_name("latest")) == (PAYLOADS[1:], [("run.dat", 0)])


def test_frames_of_many_parts_hold_no_descriptors(tmp_path):
    for part in range(1, 21):
        write_recording(tmp_path / f"run.{part}", [(part, 0, 0, b"x")], part=part)
    before = len(os.listdir("/proc/self/fd"))
    frames = list(rdmad.open_recording(tmp_path / "run"))
    assert len(os.listdir("/proc/self/fd")) <= before
    assert [frame.data.tobytes() for frame in frames] == [b"x"] * 20


def test_files_that_are_refused(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    write_recording(tmp_path / "future", FRAMES, version=3)
    write_recording(tmp_path / "run", FRAMES)
    (tmp_path / "capture").write_bytes(bytes.fromhex("d4c3b2a1") + bytes(20))
    for name, words in (("future", "version 3"), ("fifo", "not a regular file"),
                        (".", "not a regular file"), ("none", "No such file"),
                        ("run.idx", "is an index"), ("capture", "is a packet capture")):
        result = run(RDMACTL, "inspect", str(tmp_path / name))
        assert result.returncode == 1 and words in result.stderr
        with pytest.raises((rdmad.Error, OSError), match=words):
            rdmad.open_recording(tmp_path / name)
    (tmp_path / "text").write_bytes(b"not a recording")
    assert read_both(tmp_path / "text") == ([], [("text", 0)])
    (tmp_path / "zeros").write_bytes(rogue_bytes([(1, b"a")]) + bytes(64))
    assert read_both(tmp_path / "zeros") == ([b"a"], [("zeros", 9)])
