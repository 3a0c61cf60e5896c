"""`rdmactl doctor` on a host with no device. //tests/rxe has one with."""

import json

from tests.support.harness import RDMACTL, Daemon, run
from tests.support.hosts import sh


def test_without_a_daemon_it_checks_the_host_itself(short_dir):
    result = run(RDMACTL, f"--server=unix:{short_dir}/none", "--json", "doctor")
    assert "checking this host instead" in result.stderr
    assert {finding["check"] for finding in json.loads(result.stdout)["findings"]} >= {
        "devices", "locked_memory", "shared_memory", "huge_pages", "socket_buffers"}
    named = run(RDMACTL, f"--server=unix:{short_dir}/none", "doctor", "cam")
    assert named.returncode == 1 and "no answer from rdmad" in named.stderr


def test_too_little_shared_memory_comes_with_three_cures(isolation, short_dir):
    sh(f"mount -t tmpfs -o size=2m small {short_dir}")
    try:
        with Daemon(shm_dir=short_dir) as daemon:
            result = daemon.ctl("doctor")
    finally:
        sh(f"umount {short_dir}")
    assert result.returncode == 1
    for words in ("PROBLEM", "2 MiB free of 2 MiB", "in a shell", "mount -o remount", "for systemd",
                  "/etc/fstab", "for Docker", "--shm-size", "likely cause: "):
        assert words in result.stdout


def test_socket_buffers_that_the_kernel_caps():
    with Daemon("--socket-buffer=1GiB") as daemon:
        (finding,) = (f for f in daemon.client.diagnose().findings if f.check == "socket_buffers")
    # A network namespace may hide the kernel's limit.
    assert finding.severity in (finding.WARNING, finding.UNKNOWN)
    assert f"net.core.rmem_max={2**30}" in finding.shell
