"""The recorder, fed by the synthetic device, beside what the disk takes. TMPDIR picks the disk."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from baselines import TMPFS, plain_writes, warm_memory
from processes import FRAME_BYTES, Daemon, await_line, output_of
from synthetic import reading
from table import Part, Ratio, figure

IMAGE_SHAPE, IMAGE_BYTES = (512, 1024), 1 << 20
IMAGES = 2000
SMALL_FRAMES = 500_000

Writer = Callable[[Daemon, Path], Sequence[object]]


def _recorder(name: str, count: int, *flags: str) -> Writer:
    return lambda rdmad, folder: rdmad.rdmactl(
        "--json", "record", "bench", folder / name, "--reader=r", f"--count={count}", *flags,
        side=["/usr/bin/time", "--format=peak %M"])


@contextlib.contextmanager
def _writing_images(count: int, writer: Writer) -> Iterator[tuple["subprocess.Popen[str]", Path]]:
    """The pixels are photon counts around 20, which compress to about 0.4."""
    with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile(dir=TMPFS) as fill:
        fill.write(np.random.default_rng(1).poisson(20, IMAGE_SHAPE).astype("<u2").tobytes() * 32)
        fill.flush()
        with reading(count, lambda rdmad: writer(rdmad, Path(folder)), side=(), ready="recording",
                     launcher=[f"SYNTHETIC_BYTES={IMAGE_BYTES}", f"SYNTHETIC_FILL={fill.name}"],
                     dtype="uint16", shape=IMAGE_SHAPE) as process:
            yield process, Path(folder)


def _record_images(name: str, *flags: str) -> float:
    with _writing_images(IMAGES, _recorder(name, IMAGES, *flags)) as (process, _):
        start = time.monotonic()
        await_line(process, "{")
        return IMAGES / (time.monotonic() - start)


def _h5py_loop(name: str, *how: str) -> dict[str, float]:
    def loop(rdmad: Daemon, folder: Path) -> Sequence[object]:
        return [sys.executable, Path(__file__).with_name("h5py_loop.py"), rdmad.client.target,
                folder / "run.h5", IMAGES, *how]

    with warm_memory(IMAGES * IMAGE_BYTES // FRAME_BYTES), _writing_images(IMAGES, loop) as (
            process, _):
        start = time.monotonic()
        await_line(process, "cached")
        cached = time.monotonic()
        await_line(process, "{")
        return {name: IMAGES / (time.monotonic() - start),
                f"{name}, only into the cache": IMAGES / (cached - start)}


def _fio(is_tuned: bool) -> float:
    """Tuned, it writes from huge pages as the recorder does, and has four writes under way."""
    launcher = ["env", "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"] * is_tuned
    flags = ["--iomem_align=2m", "--ioengine=libaio", "--iodepth=4"] * is_tuned
    with tempfile.TemporaryDirectory() as folder:
        job = json.loads(output_of(
            *launcher, "fio", "--name=direct", f"--directory={folder}", "--rw=write", "--direct=1",
            f"--bs={IMAGE_BYTES}", f"--size={IMAGES * IMAGE_BYTES}", "--end_fsync=1",
            "--output-format=json", *flags))["jobs"][0]
    return float(job["write"]["bw_bytes"] / IMAGE_BYTES)


def disk() -> Part:
    fio = ["fio, direct", "fio, direct and tuned"]
    loop, compressing = "an h5py loop", "with hdf5plugin"
    return Part("synthetic device: images of 1 MiB a second onto the disk", 7, [
        figure(fio[0], partial(_fio, False)),
        figure("Rogue's format", partial(_record_images, "run.dat")),
        figure(fio[1], partial(_fio, True)),
        figure("HDF5", partial(_record_images, "run.h5")),
        partial(_h5py_loop, loop),
        figure("HDF5, compressed", partial(_record_images, "run.h5", "--compress")),
        partial(_h5py_loop, compressing, "compress"),
    ], [*(Ratio(ours, [theirs], 0.8) for theirs in fio for ours in ("Rogue's format", "HDF5")),
        Ratio("HDF5", [loop], 2), Ratio("HDF5", [f"{loop}, only into the cache"]),
        Ratio("HDF5, compressed", [f"{compressing}, only into the cache"], 1)])


def _record_small(name: str) -> float:
    with tempfile.TemporaryDirectory(dir=TMPFS) as folder, warm_memory(SMALL_FRAMES):
        with reading(SMALL_FRAMES, lambda rdmad: _recorder(name, SMALL_FRAMES)(rdmad, Path(folder)),
                     side=(), ready="recording") as process:
            start = time.monotonic()
            await_line(process, "{")
            return SMALL_FRAMES / (time.monotonic() - start)


def tmpfs() -> Part:
    plain = "1 MiB writes"
    return Part("synthetic device: frames of 4 KiB a second onto tmpfs", 7, [
        figure("Rogue's format", partial(_record_small, "run.dat")),
        figure(plain, partial(plain_writes, SMALL_FRAMES)),
        figure("HDF5", partial(_record_small, "run.h5")),
    ], [Ratio("Rogue's format", [plain], 0.7), Ratio("HDF5", [plain], 0.7)])


def _peaks(name: str, label: str, count: int) -> dict[str, float]:
    cached = 0
    with _writing_images(count, _recorder(name, count)) as (process, folder):
        while process.poll() is None:
            sizes = subprocess.run(["fincore", "--bytes", "--noheadings", "--output=RES",
                                    *(folder / each for each in os.listdir(folder))],
                                   capture_output=True, text=True).stdout
            cached = max(cached, sum(map(int, sizes.split())))
            time.sleep(0.1)
        peak_kib = int(await_line(process, "peak "))
    return {f"{name}, memory, {label}": peak_kib / 1024,
            f"{name}, page cache, {label}": cached / (1 << 20)}


def flatness() -> Part:
    names = ("run.dat", "run.h5")
    return Part("synthetic device: the recorder's peaks in MiB, with images of 1 MiB", 1, [
        partial(_peaks, name, label, count) for name in names
        for label, count in (("short run", IMAGES), ("ten times", 10 * IMAGES))
    ], [Ratio(f"{name}, {what}, ten times", [f"{name}, {what}, short run"])
        for name in names for what in ("memory", "page cache")])
