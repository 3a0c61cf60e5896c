"""Frames with known bytes and numbers, and a recorder for them."""

import json

import h5py
import hdf5plugin  # noqa: F401
import numpy as np

from tests.support.harness import pattern


def connect(daemon, **fields):
    """The endpoint "out" sends to "cam", whose reader "r" keeps all."""
    daemon.pair("cam", readers=["r"], **fields)


def send(daemon, payloads, numbers=None):
    with daemon.client.send_stream("out") as stream:
        for index, payload in enumerate(payloads):
            stream.send(payload, immediate=(numbers[index] if numbers else index) << 8)


def patterns(numbers, size):
    return [pattern(number << 8, size) for number in numbers]


def record(daemon, path, *flags, status=0):
    """Returns the lines of JSON, and the errors."""
    result = daemon.ctl("--json", "record", "cam", str(path), "--reader=r", *flags)
    assert result.returncode == status, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def start_recorder(daemon, path, *flags):
    recorder = daemon.start_ctl("--json", "record", "cam", str(path), "--reader=r", *flags)
    while not (line := recorder.stderr.readline()).startswith("recording"):
        assert line.startswith("note"), line
    return recorder


def payloads_in(path, **options):
    """With h5py alone, as the manual says to."""
    with h5py.File(path, **options) as file:
        data = file["entry/data"]
        count = len(data["sequence"])
        lengths, whole = data["length"][:count], data["data"][:]
        if whole.ndim == 1:
            return [whole[start:start + length].tobytes()
                    for start, length in zip(data["offset"][:count].astype(np.int64), lengths)]
        return [row.tobytes()[:length] for row, length in zip(whole, lengths)]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
