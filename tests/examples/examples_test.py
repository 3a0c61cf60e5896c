"""The programs in examples/."""

import sys

import pytest

from tests.support.harness import finish, pattern, run, start

READERS = {
    "c": ["examples/read_frames_in_c"],
    "cpp": ["examples/read_frames"],
    "python": [sys.executable, "examples/read_frames.py"],
    "node": ["node", "examples/node/read_frames.js"],
}


@pytest.mark.parametrize("language", READERS)
def test_a_reader_gets_every_frame(daemon, language):
    daemon.create("cam", slot_bytes=5 << 20, slot_count=4, readers=["r"])
    reader = start(*READERS[language], daemon.target, "cam", "r")
    for frames, size in ((20, 1001), (1, 5 << 20), (2, 0)):
        finish(daemon.start_pattern("cam", frames, size))
    daemon.client.stop_endpoint("cam")
    payloads = [pattern(n << 8, 1001) for n in range(20)] + [pattern(0, 5 << 20), b"", b""]
    assert finish(reader)[0].splitlines() == [
        f"frame {n}: {len(data)} bytes, sum {sum(data)}" for n, data in enumerate(payloads)]
    assert daemon.reader("cam").pending_count == 0

    refused = run(*READERS[language], daemon.target, "none", "r")
    assert refused.returncode == 1 and 'there is no endpoint "none"' in refused.stderr


def test_the_data_plane_without_a_daemon():
    assert run("examples/in_process").stdout == (
        "frame 0 on channel 7, at offset 0 of our memory: hello\n")
