"""`rdmactl inspect` and `rdmad.open_recording` on the same files, whole and damaged."""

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
from tests.support.rogue import index_of, rogue_bytes, write_recording

PAYLOADS = [b"zero", b"", b"two two two", b"three"]
FRAMES = [(sequence, 1000 + sequence, immediate, payload) for sequence, immediate, payload
          in zip([5, 6, 9, 10], [0x107, None, 0, 0xFFFFFFFF], PAYLOADS)]
STARTS = [0, 12, 20, 39, 52]


def read_both(path):
    """The payloads and the (file name, offset) of damage, on which both readers must agree."""
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        recording = rdmad.open_recording(path)
        frames = [frame for frame in recording]
    damage = sorted({(place.path.name, place.offset) for place in recording.damage})
    assert bool(warned) == bool(damage)

    result = run(RDMACTL, "--json", "inspect", str(path), "--frames")
    *listed, summary = map(json.loads, result.stdout.splitlines())
    assert [(f.get("sequence"), f["channel"], f.get("immediate"), f["lengthBytes"]) for f in listed
            ] == [(f.sequence, f.channel, f.immediate, f.data.size) for f in frames]
    assert [(f["error"], f["flags"], f.get("integrity")) for f in listed] == [
        (f.error, f.flags, f.integrity and f.integrity.name) for f in frames]
    assert sorted({(os.path.basename(d["path"]), d["offsetBytes"])
                   for d in summary["damage"]}) == damage
    assert result.returncode == bool(damage) == ("at offset" in result.stderr)
    return [frame.data.tobytes() for frame in frames], damage


def flip(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 0x80
    path.write_bytes(content)


@pytest.fixture
def path(tmp_path):
    return write_recording(tmp_path / "run.dat", FRAMES)


def test_a_whole_recording(path):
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
    mapped = np.memmap(index_of(path), rdmad.INDEX_DTYPE, "r", offset=128)
    assert (mapped == recording.index).all()
    assert mapped["checksum"].tolist() == [zlib.crc32(payload) for payload in PAYLOADS]
    text = run(RDMACTL, "inspect", str(path)).stdout
    for words in ("cam, id 7", "5 to 10", "1, with 2 frames missing", "sequence 7 to 8"):
        assert words in text


def test_a_frame_with_rogues_error_is_damaged(tmp_path):
    path = tmp_path / "run.dat"
    path.write_bytes(rogue_bytes([(1, b"good")], flags=0x102)
                     + rogue_bytes([(2, b"bad")], error=0x80, flags=2))
    assert read_both(path) == ([b"good", b"bad"], [])
    assert [(f.error, f.flags, f.integrity) for f in rdmad.open_recording(path)[:]] == [
        (0, 0x102, None), (0x80, 2, rdmad.Integrity.DAMAGED)]
    assert json.loads(run(RDMACTL, "--json", "inspect", str(path)).stdout)["damagedCount"] == 1
    text = run(RDMACTL, "inspect", str(path), "--frames").stdout
    assert "flags 0x0002, error 0x80, DAMAGED" in text and "1 have Rogue's error 0x80" in text


def test_format_1_as_it_was_first_written():
    path = pathlib.Path("tests/recording/format_1/run.dat")
    assert read_both(path) == ([pattern(n << 8 | 3, 20) for n in range(5)] * 2, [])
    assert rdmad.open_recording(path).gaps == [range(5, 10)]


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


def test_a_damaged_index_costs_no_frame(path):
    whole = index_of(path).read_bytes()
    for offset in range(0, len(whole), 7):
        flip(index_of(path), offset)
        place = 0 if offset < 128 else offset - (offset - 128) % 48
        assert read_both(path) == (PAYLOADS, [("run.dat.idx", place)])
        index_of(path).write_bytes(whole)
    os.truncate(index_of(path), 128 + 48 + 5)
    assert read_both(path) == (PAYLOADS, [("run.dat", STARTS[1])])


def test_an_unchecked_frame_cannot_run_into_a_checked_one(path):
    flip(index_of(path), 128)
    path.write_bytes(bytes([16]) + path.read_bytes()[1:])
    assert read_both(path) == (PAYLOADS[1:], [("run.dat", 0), ("run.dat.idx", 128)])


def test_a_record_that_stands_twice_gives_its_frame_once(path):
    index = index_of(path).read_bytes()
    index_of(path).write_bytes(index[:176] + index[128:176] + index[224:])
    assert read_both(path) == (PAYLOADS, [("run.dat.idx", 176)])


def test_random_damage_never_yields_a_wrong_checked_frame(tmp_path):
    rng = random.Random(9)
    for _ in range(count(60, 1000)):
        path = write_recording(tmp_path / "run.dat", FRAMES)
        for file in rng.choices([path, index_of(path)], k=3):
            if size := file.stat().st_size:
                rng.choice([flip, flip, os.truncate])(file, rng.randrange(size))
        read_both(path)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for f in rdmad.open_recording(path):
                assert f.sequence is None or (
                    f.sequence, f.receive_time_ns, f.immediate, f.data.tobytes()) in FRAMES


def test_parts(tmp_path):
    path = tmp_path / "a [1]\x1b.dat"
    for part in (2, 3, 10):
        write_recording(tmp_path / f"{path.name}.{part}", [(part, 0, 0, b"%d" % part)], part=part)
    assert [frame.data.tobytes() for frame in (rdmad.open_recording(f"{path}.3"))] == [b"3"]
    with pytest.warns(rdmad.DamageWarning, match=r"dat\.4' at offset 0: this part is missing"):
        assert [frame.sequence for frame in rdmad.open_recording(path)] == [2, 3, 10]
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
    write_recording(tmp_path / "future", FRAMES, version=2)
    write_recording(tmp_path / "run", FRAMES)
    (tmp_path / "capture").write_bytes(bytes.fromhex("d4c3b2a1") + bytes(20))
    for name, words in (("future", "version 2"), ("fifo", "not a regular file"),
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
