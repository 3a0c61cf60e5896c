"""The package under real systemd, which is the first process of a namespace in the guest."""

import os
import pathlib

import pytest
import rdmad

from tests.support.harness import FAR, NEAR, PATIENCE, eventually, pattern, run, start

DEB = os.path.abspath("packaging/rdmad.deb")
CONFIG = pathlib.Path("/etc/rdmad/rdmad.yaml")


@pytest.fixture
def inside():
    """Runs a command beside systemd, and returns its output."""
    assert "RDMAD_GUEST" in os.environ
    units = pathlib.Path("/etc/systemd/system")
    (units / "bare.target").write_text("[Unit]\nDefaultDependencies=no\n")
    # Their other units would set up a machine that is already running.
    for name in ("sysinit", "basic", "network-online"):
        (units / f"{name}.target").symlink_to("/dev/null")
    (units / "rdmad.service.d").mkdir()
    (units / "rdmad.service.d/bare.conf").write_text("[Unit]\nDefaultDependencies=no\n")
    outer = start("unshare", "--pid", "--kill-child", "--mount-proc", "env", "container=test",
                  "/lib/systemd/systemd", "--system", "--unit=bare.target")
    children = pathlib.Path(f"/proc/{outer.pid}/task/{outer.pid}/children")
    enter = "nsenter", "--pid", "--mount", f"--target={eventually(children.read_text).strip()}"

    def run_inside(*command, status=0):
        result = run(*enter, *command)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout

    try:
        eventually(lambda: run(*enter, "systemctl", "is-active", "bare.target").returncode == 0)
        yield run_inside
    finally:
        outer.kill()
        outer.wait(PATIENCE)


def test_no_pending_frame_is_lost_by_an_upgrade_a_restart_a_crash_or_a_reload(inside):
    def send():
        for name in ("declared", "made"):
            inside("rdmactl", "send", name, f"--from={FAR}", "--count=3", "--size=100")

    def main_pid():
        return int(inside("systemctl", "show", "--value", "--property=MainPID", "rdmad"))

    inside("dpkg", "--install", "--no-triggers", DEB)
    shipped = CONFIG.read_text()
    CONFIG.write_text(f"{shipped}endpoints:\n- {{name: declared, address: {NEAR}, readers: [r]}}\n")
    inside("systemctl", "start", "rdmad")
    inside("rdmactl", "create", "made", f"--address={NEAR}", "--reader=r")
    send()

    first = main_pid()
    inside("dpkg", "--install", "--no-triggers", DEB)
    assert main_pid() == first
    inside("systemctl", "restart", "rdmad")
    send()

    second = main_pid()
    inside("systemctl", "kill", "--signal=SIGKILL", "rdmad")
    eventually(lambda: main_pid() not in (0, first, second))
    inside("systemctl", "start", "rdmad")

    good = CONFIG.read_text() + f"- {{name: added, address: {NEAR}}}\n"
    CONFIG.write_text(good + "nonsense: 1\n")
    inside("systemctl", "reload", "rdmad", status=1)
    CONFIG.write_text(good)
    inside("systemctl", "reload", "rdmad")

    with rdmad.Client() as client:
        eventually(lambda: len(client.list_endpoints()) == 3)
        for name in ("declared", "made"):
            assert client.get_endpoint(name).engine == rdmad.Endpoint.VERBS
            frames = client.frames(name, reader="r", count=6, on_loss="ignore", timeout=PATIENCE)
            assert [(frame.sequence, bytes(frame.data)) for frame in frames] == [
                (n, pattern(n % 3 << 8, 100)) for n in range(6)]
    inside("systemctl", "stop", "rdmad")
    assert "frames that nobody has read" in inside("dpkg", "--remove", "--no-triggers", "rdmad")
