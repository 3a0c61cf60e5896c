"""Bash's completion."""

import os

import pytest

from tests.support.harness import run

SCRIPT = """
source "$1/share/bash-completion/completions/${2%% *}"
COMP_LINE=$2 COMP_POINT=${#2}
_rdmad_complete "${2%% *}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


def offered(prefix, line, folder="/"):
    result = run("bash", "-c", SCRIPT, "bash", prefix, line, cwd=folder,
                 env={"PATH": f"{prefix}/bin:{os.environ['PATH']}"})
    assert result.stderr == ""
    return sorted(filter(None, result.stdout.splitlines()))


@pytest.mark.parametrize("line, words", [
    ("rdmactl re", "read record reload replay reset"),
    ("rdmactl --json --timeout 1s do", "doctor"),
    ("rdmactl create cam --slot", "--slot-bytes= --slot-count="),
    ("rdmactl list --js", "--json"),
    ("rdmactl list --slot", ""),
    ("rdmactl create cam --engine=", "soft verbs"),
    ("rdmactl create cam --transport u", "uc udp"),
    ("rdmactl create cam --slot-count ", ""),
    ("rdmactl nonsense x", ""),
    ("rdmad --log-level=w", "warning"),
    ("rdmad --ch", "--check"),
])
def test_commands_flags_and_choices(prefix, line, words):
    assert offered(prefix, line) == words.split()


def test_files(prefix, tmp_path):
    (tmp_path / "run $(touch x).dat").touch()
    for line in ("rdmactl inspect r", "rdmactl record cam r", "rdmad --config=r",
                 "rdmactl cat cam > r", "rdmactl write cam <r", r"rdmactl inspect run\ ",
                 "rdmactl --server=unix:r"):
        assert offered(prefix, line, tmp_path) == ["run $(touch x).dat"]
    assert len(os.listdir(tmp_path)) == 1


def test_endpoints_come_from_the_daemon_that_is_named(prefix, daemon):
    for name in ("cam1", "cam2", "sky"):
        daemon.create(name)
    assert offered(prefix, f"rdmactl --server={daemon.target} get ") == ["cam1", "cam2", "sky"]
    assert offered(prefix, f"rdmactl --server={daemon.target} replay run.dat s") == ["sky"]
    assert offered(prefix, f"rdmactl watch --server {daemon.target} c") == ["cam1", "cam2"]
