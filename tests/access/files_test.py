"""Unix sockets and shared memory are for the daemon's user and one group."""

import os
import stat

from tests.support.harness import RDMAD, Daemon, run


def modes(folder):
    return {path.suffix or stat.filemode(path.stat().st_mode)[0]: stat.S_IMODE(path.stat().st_mode)
            for path in folder.rglob("*")}


def test_they_are_closed_to_others_whatever_the_umask(short_dir):
    for mask in ("000", "077"):
        with Daemon(f"--group={os.getgid()}", listen=f"unix:{short_dir}/api", shm_dir=short_dir,
                    launcher=["sh", "-c", f'umask {mask}; exec "$@"', "-"]) as daemon:
            daemon.create("cam", region={"size_bytes": 4096, "local_write": True})
            assert modes(short_dir) == {"s": 0o660, "d": 0o750, ".slots": 0o640, ".region": 0o660}


def test_a_group_that_does_not_exist():
    result = run(RDMAD, "--check", "--group=no-such-group")
    assert result.returncode == 2 and "groupadd" in result.stderr
