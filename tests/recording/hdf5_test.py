"""What `record` and `convert` put into HDF5, as h5py, silx and HDF5's own tools find it."""

import concurrent.futures
import datetime
import itertools
import pathlib
import random
import shutil
import sys

import h5py
import numpy as np
import pytest
import rdmad
import silx.io.nxdata

from tests.recording.taking import (connect, contents, patterns, payloads_in, record, send,
                                    start_recorder)
from tests.support.harness import FAR, RDMACTL, eventually, finish, run
from tests.support.rogue import rogue_bytes

FIXTURES = pathlib.Path("tests/recording")
BOTH = pytest.mark.parametrize("compress", [[], ["--compress"]], ids=["plain", "compressed"])


def described(frame):
    return (frame.data.tobytes(), frame.sequence, frame.receive_time_ns, frame.immediate,
            frame.channel, frame.integrity, frame.source, frame.metadata, frame.frame_number,
            frame.lost_before, frame.events, frame.header, frame.raw_header,
            None if frame.packet_mask is None else frame.packet_mask.tolist())


def all_of(path):
    return [described(frame) for frame in rdmad.open_recording(path, on_loss="ignore")]


@pytest.mark.parametrize("dtype", ["uint8", "int16", ">u2", "uint32", "int64", "float16", ">f4",
                                   "float64", "complex64", ">c16"])
def test_each_dtype_comes_back_as_numpy_has_it(daemon, tmp_path, dtype):
    arrays = np.arange(-6, 54).reshape(4, 3, 5).astype(dtype)
    connect(daemon, dtype=dtype, shape=[3, 5])
    send(daemon, [array.tobytes() for array in arrays])
    record(daemon, tmp_path / "run.nxs", "--count=4", "--compress")
    with h5py.File(tmp_path / "run.nxs") as file:
        data = file["entry/data/data"]
        assert data.dtype == np.dtype(dtype) and np.array_equal(data[:], arrays)
    assert np.array_equal(rdmad.open_recording(tmp_path / "run.nxs")[2].array, arrays[2])


@BOTH
@pytest.mark.parametrize("shape", [[], [500], [300, 1024]])
def test_frames_of_any_length_keep_every_byte(daemon, tmp_path, compress, shape):
    rng = random.Random(len(shape))
    row = int(np.prod(shape)) if shape else 0
    sizes = [rng.choice([row, row, row + 1, row + rng.randrange(300_000)]) for _ in range(60)]
    payloads = [rng.randbytes(size // 2) + bytes(size - size // 2) for size in sizes]
    connect(daemon, slot_bytes=1 << 20, slot_count=64, shape=shape)
    path = tmp_path / "run.h5"
    # In several commits, which end inside chunks.
    for start, stop in ((0, 1), (1, 30), (30, 31), (31, 60)):
        send(daemon, payloads[start:stop])
        record(daemon, path, f"--count={stop}", "--resume", *compress)
    assert payloads_in(path) == [payload[:row or None] for payload in payloads]
    assert [frame.data.tobytes() for frame in rdmad.open_recording(path, strict=True)] == payloads
    assert daemon.ctl_json("inspect", str(path))["byteCount"] == sum(sizes)
    assert (path.stat().st_size < sum(sizes)) == bool(compress)
    assert list(tmp_path.iterdir()) == [path]


def test_a_frame_that_is_too_short_for_its_array_is_marked(daemon, tmp_path):
    connect(daemon, dtype="uint16", shape=[4])
    send(daemon, [b"12345678", b"123"])
    _, error = record(daemon, tmp_path / "run.h5", "--count=2", status=3)
    assert "1 frames were too short" in error
    with h5py.File(tmp_path / "run.h5") as file:
        assert file["entry/data/integrity"][:].tolist() == [1, 2]
        assert file["entry/data/data"][1].tobytes() == b"123" + bytes(5)


@pytest.mark.filterwarnings("ignore::rdmad.DamageWarning")
def test_images_are_as_a_live_reader_had_them_and_silx_plots_them(daemon, tmp_path):
    daemon.client.create_endpoint("cam", profile="jungfrau", readers=["r", "live", "rogue"],
                                  destinations=["127.0.0.1:0"])
    daemon.ctl_json("send", "cam", "--count=6", "--rate=20", "--loss=0.5%", "--seed=3")
    daemon.client.stop_endpoint("cam")
    live = list(daemon.client.frames("cam", reader="live", on_loss="ignore"))
    path = tmp_path / "run.h5"
    record(daemon, path, "--compress", status=3)
    assert all_of(path) == [described(frame) for frame in live]
    with silx.io.open(str(path)) as file:
        plot = silx.io.nxdata.get_default(file)
        assert plot.is_valid and plot.signal.shape == (6, 1, 512, 1024)
        assert np.array_equal(plot.signal[()], [frame.array for frame in live])
        for name in ("frame_number", "integrity", "packet_mask", "sequence", "receive_time_ns"):
            assert np.array_equal(plot.group[name][()], [getattr(frame, name) for frame in live])
        assert (~plot.group["packet_mask"][()]).sum() > 0
        end = datetime.datetime.fromisoformat(file["entry/end_time"][()].decode())
        assert abs(end.timestamp() - live[-1].receive_time_ns / 1e9) < 1e-5
        assert '"profile":"jungfrau"' in file["entry/rdmad/settings"][()].decode()
    assert run("h5dump", "--header", path).returncode == 0

    daemon.ctl("record", "cam", str(tmp_path / "run.dat"), "--reader=rogue")
    for source, to in (("run.dat", "converted.h5"), ("run.h5", "again.h5")):
        daemon.ctl_json("convert", str(tmp_path / source), str(tmp_path / to), status=3)
        assert all_of(tmp_path / to) == all_of(path)


def test_metadata_is_text_or_a_number_as_it_was_meant(daemon, tmp_path):
    connect(daemon)
    lines = tmp_path / "sample.txt"
    lines.write_bytes("\ufeff# by hand\r\ntitle = Lysozyme, 4 °C\r\n\r\nsample/id=007\r\n"
                      "sample/code='1e5'\r\nenergy_keV\xa0=\xa012.4\r\nn=1\r\nnote=a=b #1\r\n"
                      "none=\r\nbarcode=123456789012345678901234".encode())
    flags = [f"--metadata-file={lines}", "--metadata=n=-3", "--count=0"]
    record(daemon, tmp_path / "run.h5", *flags)
    meant = {"title": "Lysozyme, 4 °C", "sample/id": "007", "sample/code": "1e5", "n": -3,
             "energy_keV": 12.4, "note": "a=b #1", "none": "",
             "barcode": "123456789012345678901234"}
    assert rdmad.open_recording(tmp_path / "run.h5").metadata == meant
    with h5py.File(tmp_path / "run.h5") as file:
        assert file["entry/title"].asstr()[()] == meant["title"]
        assert file["entry/metadata/n"].dtype == np.int64
    daemon.ctl_json("convert", str(tmp_path / "run.h5"), str(tmp_path / "b.h5"), "--metadata=n=4")
    assert rdmad.open_recording(tmp_path / "b.h5").metadata == {**meant, "n": 4}

    for text, words in ((b"a=1\nb: 2", 'line 2: "b: 2" has no ='), (b"a=\xb5", "not UTF-8"),
                        ("a=1".encode("utf-16"), "not UTF-8"), (b"a=1\na=2", "two values"),
                        (b"a//b=1", "is no key"), (b"n/b=1", "is the group of")):
        lines.write_bytes(text)
        assert words in record(daemon, tmp_path / "bad.h5", *flags, status=1)[1]
    assert "only HDF5" in record(daemon, tmp_path / "bad.dat", "--metadata=a=1", status=2)[1]
    assert not list(tmp_path.glob("bad*"))


@BOTH
def test_it_can_be_read_while_it_is_written(daemon, tmp_path, compress):
    daemon.create("cam", readers=["r"], shape=[1000], slot_count=64)
    path = tmp_path / "run.h5"
    recorder = start_recorder(daemon, path, *compress)
    assert len(early := rdmad.open_recording(path)) == 0
    sender = daemon.start_pattern("cam", 3000, 1000, "--rate=3000")
    with h5py.File(path, swmr=True) as file:
        sequences, data = file["entry/data/sequence"], file["entry/data/data"]
        seen = 0
        while seen < 3000:
            eventually(lambda: sequences.refresh() or len(sequences) > seen)
            data.refresh()
            assert [row.tobytes() for row in data[seen:len(sequences)]] == patterns(
                range(seen, len(sequences)), 1000)
            seen = len(sequences)
    assert len(early) < len(late := rdmad.open_recording(path)) == 3000
    assert late[-1].data.tobytes() == patterns([2999], 1000)[0]
    assert daemon.ctl_json("inspect", str(path))["beingRecorded"]
    for flag in ("--resume", "--overwrite"):
        assert "another recorder" in record(daemon, path, flag, status=1)[1]
    assert "another recorder" in daemon.ctl("mend", str(path)).stderr
    recorder.terminate()
    finish(recorder), finish(sender)

    closed = rdmad.open_recording(path)
    daemon.ctl("reset", "cam")
    finish(daemon.start_pattern("cam", 50, 1000))
    record(daemon, path, "--resume", "--count=3050")
    assert [each[-1].sequence for each in (rdmad.open_recording(path), closed, late)] == [
        3049, 2999, 2999]


@BOTH
@pytest.mark.parametrize("shape", [[], [10, 100]])
def test_one_file_joins_the_parts(daemon, tmp_path, compress, shape):
    connect(daemon, shape=shape, options={"counter_bits": "31:8"})
    numbers = [*range(12), *range(14, 27)]
    send(daemon, patterns(numbers, 1000), numbers)
    folder = tmp_path / "first"
    folder.mkdir()
    for count in (7, 25):
        record(daemon, folder / "100%.h5", "--rotate=10KB", f"--count={count}", "--resume",
               *compress, status=3 * (count > 7))
    path = folder.rename(tmp_path / "moved") / "100%.h5"
    assert sorted(contents(path.parent)) == ["100%.h5", *(f"100%_00000{n}.h5" for n in (1, 2, 3))]
    assert payloads_in(path) == patterns(numbers, 1000)
    with h5py.File(path) as file:
        assert file["entry/data/data"].is_virtual
        assert file["entry/data/frame_number"][:].tolist() == numbers
        assert file["entry/rdmad/events"]["lost_count"].sum() == 2
    recording = rdmad.open_recording(path, on_loss="ignore")
    assert [frame.frame_number for frame in recording] == numbers
    assert (recording[12].lost_before, recording[20].lost_before, recording.gaps) == (2, 0, [])
    assert recording.index["sequence"].tolist() == list(range(25))

    for number, left in ((3, 20), (1, 10)):
        path.with_name(f"100%_00000{number}.h5").unlink()
        found = daemon.ctl_json("inspect", str(path), status=3)
        assert (found["frameCount"], found["damage"][0]["what"]) == (left, "this part is missing")
        with pytest.raises(rdmad.DamageError, match="part is missing"):
            list(rdmad.open_recording(path, strict=True, on_loss="ignore"))
    with h5py.File(path) as file:
        assert file["entry/data/integrity"][:].tolist() == [2] * 10 + [1] * 10 + [2] * 5


def test_damage_costs_only_its_frame(daemon, tmp_path):
    connect(daemon, shape=[1000])
    payloads = patterns(range(5), 1000)
    send(daemon, payloads)
    path = tmp_path / "run.h5"
    record(daemon, path, "--count=5")
    with h5py.File(path, "r+") as file:
        file["entry/data/data"][1, 7] ^= 1
        file["entry/data/receive_time_ns"][3] += 1
    found = daemon.ctl_json("inspect", str(path), status=3)
    assert found["frameCount"] == 3 and [place["row"] for place in found["damage"]] == [1, 3]
    with pytest.warns(rdmad.DamageWarning, match="at row"):
        assert [frame.data.tobytes() for frame in rdmad.open_recording(path)] == payloads[::2]
    daemon.ctl_json("convert", str(path), str(tmp_path / "saved.h5"), status=3)
    assert payloads_in(tmp_path / "saved.h5") == payloads[::2]


def test_a_file_that_is_cut_or_scrambled_never_gives_a_wrong_frame(tmp_path):
    rng, path = random.Random(1), tmp_path / "run.h5"
    whole = (FIXTURES / "hdf5_1/udp.h5").read_bytes()
    right = {frame[1]: frame[0] for frame in all_of(FIXTURES / "hdf5_1/udp.h5")}
    used = [offset for offset, byte in enumerate(whole) if byte]
    for trial in range(40):
        spoiled = bytearray(whole[:rng.randrange(len(whole))] if trial % 4 == 0 else whole)
        for offset in rng.sample(used, 2 * (trial % 4)):
            spoiled[offset] ^= 1 << rng.randrange(8)
        path.write_bytes(spoiled)
        assert run(RDMACTL, "inspect", path).returncode in (0, 1, 3)
        try:
            with rdmad.open_recording(path, strict=True, on_loss="ignore") as recording:
                assert {f.sequence: f.data.tobytes() for f in recording} == right
        except rdmad.Error:
            pass


def test_other_files_are_named_for_what_they_are(daemon, tmp_path):
    connect(daemon)
    with h5py.File(tmp_path / "theirs.h5", "w") as file:
        file["entry/data/data"] = np.ones(3)
    (tmp_path / "notes.h5").write_text("precious")
    record(daemon, tmp_path / "old.h5", "--format=rogue", "--count=0")
    before = contents(tmp_path)
    assert "rdmactl has not written it" in daemon.ctl("inspect", str(tmp_path / "theirs.h5")).stderr
    with pytest.raises(rdmad.InvalidArgumentError, match="open it with h5py"):
        rdmad.open_recording(tmp_path / "theirs.h5")
    for name in ("theirs.h5", "notes.h5"):
        for flags in ([], ["--resume"], ["--resume", "--format=hdf5"], ["--rotate=1KB"]):
            record(daemon, tmp_path / name, *flags, status=1)
        assert daemon.ctl("mend", str(tmp_path / name)).returncode == 1
    assert contents(tmp_path) == before

    # An earlier release wrote Rogue's format under any name.
    send(daemon, [b"x"])
    record(daemon, tmp_path / "old.h5", "--resume", "--count=1")
    assert daemon.ctl_json("inspect", str(tmp_path / "old.h5"))["format"] == "rogue"
    assert len(rdmad.open_recording(tmp_path / "old.h5")) == 1
    record(daemon, tmp_path / "old.h5", "--overwrite", "--count=0")
    assert h5py.is_hdf5(tmp_path / "old.h5") and not (tmp_path / "old.h5.idx").exists()


@pytest.mark.filterwarnings("ignore::rdmad.DamageWarning")
@pytest.mark.parametrize("name", ["format_1/run.dat", "format_2/pages.dat", "format_2/udp.dat"])
def test_convert_keeps_all_that_an_earlier_format_has(tmp_path, name):
    result = run(RDMACTL, "convert", FIXTURES / name, tmp_path / "run.h5", "--compress")
    assert result.returncode == run(RDMACTL, "inspect", FIXTURES / name).returncode, result.stderr
    assert all_of(tmp_path / "run.h5") == all_of(FIXTURES / name)


def test_convert_gives_a_plain_file_a_shape_and_never_eats_its_source(daemon, tmp_path):
    plain, path = tmp_path / "plain.dat", tmp_path / "run.h5"
    plain.write_bytes(rogue_bytes([(3, b"abcd"), (4, b"efgh")]))
    daemon.ctl_json("convert", str(plain), str(path), "--dtype=uint16", "--shape=2", "--rotate=4")
    assert [(f.channel, f.array.shape, f.integrity.name) for f in rdmad.open_recording(path)] == [
        (3, (2,), "UNKNOWN"), (4, (2,), "UNKNOWN")]
    before = contents(tmp_path)
    assert "exists" in daemon.ctl("convert", str(plain), str(path)).stderr
    for source in (path, tmp_path / "run_000002.h5"):
        assert "both read and written" in daemon.ctl("convert", str(source), str(path),
                                                     "--overwrite").stderr
    plain.write_bytes(rogue_bytes([(0, bytes(1 << 20))] * 4))
    before = contents(tmp_path)
    result = run("prlimit", "--fsize=3000000", RDMACTL, "convert", plain, tmp_path / "big.h5")
    assert "nothing is converted" in result.stderr and contents(tmp_path) == before

    daemon.create("cam", readers=["r"])
    daemon.ctl_json("replay", str(path), "cam", f"--from={FAR}")
    assert [bytes(f.data) for f in daemon.client.frames("cam", reader="r", count=2)] == [
        b"abcd", b"efgh"]


@pytest.mark.filterwarnings("ignore::rdmad.DamageWarning")
def test_the_first_version_still_opens(tmp_path):
    for name in ("udp", "pages"):
        assert all_of(FIXTURES / f"hdf5_1/{name}.h5") == all_of(FIXTURES / f"format_2/{name}.dat")
    shutil.copytree(FIXTURES / "hdf5_1", tmp_path, dirs_exist_ok=True)
    assert run(RDMACTL, "mend", tmp_path / "killed.h5").returncode == 0
    recording = rdmad.open_recording(tmp_path / "killed.h5")
    assert recording.metadata == {"sample/name": "lysozyme", "energy_keV": 12.4}
    assert [(f.frame_number, f.array.shape, int(f.array[0, 1, 2]), int(f.packet_mask.sum()))
            for f in recording] == [(n, (1, 8, 1024), 5 + n, 4) for n in (1, 2, 3)]
    assert "3 frames match" in run(RDMACTL, "inspect", tmp_path / "killed.h5").stdout


@pytest.mark.parametrize("mine, theirs", [("open", "close"), ("close", "open")])
def test_another_thread_may_open_or_close_the_file_at_any_moment(mine, theirs):
    def act(verb):
        if verb == "close":
            return earlier.__exit__()
        opened.append(rdmad.open_recording(FIXTURES / "hdf5_1/pages.h5", on_loss="ignore"))

    def trace(frame, event, _):
        if event == "line" and next(lines) == moment:
            others.append(pool.submit(act, theirs))
            # It may have to wait for this thread.
            concurrent.futures.wait(others, 0.05)
        return trace if frame.f_code.co_filename.endswith("hdf5_file.py") else None

    for moment in range(30):
        opened, others, lines = [], [], itertools.count()
        act("open")
        earlier = opened.pop()
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            sys.settrace(trace)
            try:
                act(mine)
            finally:
                sys.settrace(None)
        assert moment or others
        for other in others:
            other.result()
        for recording in opened:
            with recording:
                assert len(recording[0].data) > 0


def test_without_h5py_the_package_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(rdmad.FailedPreconditionError, match=r"rdmad\[hdf5\]"):
        rdmad.open_recording(FIXTURES / "hdf5_1/udp.h5")
