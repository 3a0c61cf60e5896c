"""rdmactl without a daemon of the test's own: the demo, and bad arguments."""

import json
import pathlib
import socket

import pytest

from tests.support.harness import RDMACTL, RDMAD, eventually, run, start


def is_running(pid):
    try:
        return "zombie" not in pathlib.Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def pids_in(lines):
    return [int(line.split("(pid ")[1].split(")")[0]) for line in lines if "(pid " in line]


def test_the_demo_shows_its_steps_and_cleans_up():
    result = run(RDMACTL, "demo")
    assert result.returncode == 0, result.stderr
    lines = result.stdout.splitlines()
    states = [line.split()[1] for line in lines if line.startswith("demo ")]
    assert states == ["INIT", "RTR", "RTS", "RESET", "INIT", "STOPPED", "DELETED"]
    for words in ("GID ::ffff:127.0.0.2", "GID ::ffff:127.0.0.3", "0x00000201", "10000 of 10000",
                  "frames/s", "verified"):
        assert words in result.stdout
    assert [is_running(pid) for pid in pids_in(lines)] == [False, False]


def test_the_demo_fails_if_a_frame_is_lost():
    # The reader cannot take each frame in the instant before the next one retires it.
    result = run(RDMACTL, "--json", "demo", "--lossy", "--slot-count=2")
    assert result.returncode == 1 and "verification failed" in result.stderr
    summary = json.loads(result.stdout)
    assert not summary["verified"]
    assert summary["frameCount"] + summary["missedCount"] == 10_000


def test_a_killed_demo_takes_its_processes_along():
    demo = start(RDMACTL, "demo", f"--rdmad={RDMAD}", "--count=10000000", "--slot-count=64")
    pids = pids_in([demo.stdout.readline(), demo.stdout.readline()])
    demo.kill()
    demo.wait()
    assert len(pids) == 2
    eventually(lambda: not any(map(is_running, pids)))


@pytest.mark.parametrize("arguments, status, words", [
    ([], 2, "Subcommands"),
    (["frobnicate"], 2, "frobnicate"),
    (["get"], 2, "NAME is required"),
    (["get", "a\x1b[2J"], 2, r"a\x1b[2J"),
    (["send", "cam", "--size=4K"], 2, '--size: "4K" could be 4KiB'),
    (["send", "cam", "--channel=256"], 2, "from 0 to 255"),
    (["send", "cam", "--count=1", "--count=2"], 2, "--count"),
    (["connect", "cam", "--qpn=0x100000042"], 2, "--qpn"),
    (["connect", "cam", "--qpn=000042"], 2, "decimal or hex"),
    (["connect", "cam", "--peer-name=out"], 2, "--peer and"),
    (["connect", "cam", "--qpn=1", "--peer=127.0.0.1:1"], 2, "either"),
    (["create", "cam", "--engine=fast"], 2, "verbs or soft"),
    (["create", "cam", "--slot-count=0"], 2, "--slot-count"),
    (["create", "cam", "--address=\udcff"], 2, "ASCII"),
    (["watch", "--count=1"], 2, "name the endpoint"),
    (["--server=no/where", "list"], 2, "HOST:PORT"),
    (["demo", "--rdmad=/no/such/rdmad"], 1, "cannot run"),
])
def test_bad_arguments(arguments, status, words):
    result = run(RDMACTL, *arguments)
    assert (result.returncode, result.stdout) == (status, "")
    assert words in result.stderr


@pytest.mark.parametrize("command", [["list"], ["watch", "cam"]])
def test_no_daemon(command):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        target = "127.0.0.1:%d" % closed.getsockname()[1]
        result = run(RDMACTL, f"--server={target}", *command)
    assert result.returncode == 1
    assert f"no answer from rdmad at {target}" in result.stderr


def test_selftest_needs_no_daemon_and_no_device():
    result = run(RDMACTL, "selftest", "--engine=soft")
    assert result.returncode == 0, result.stdout
    results = {line.split()[0]: line.split()[1] for line in result.stdout.splitlines() if line}
    assert [name for name in results if results[name] == "passed"] == [
        "send", "write", "read", "uc", "reset", "capture", "rate"]
    assert results["timestamps"] == "unsupported"
    assert 'no RDMA device "nope0"' in run(RDMACTL, "selftest", "--device=nope0").stderr
