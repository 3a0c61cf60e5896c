"""Unix sockets and shared memory are for the daemon's user and one group."""

import os
import stat
import sys

from tests.support.harness import RDMACTL, RDMAD, Daemon, run


def modes(folder):
    return {path.suffix or stat.filemode(path.stat().st_mode)[0]: stat.S_IMODE(path.stat().st_mode)
            for path in folder.rglob("*")}


def test_they_are_closed_to_others_whatever_the_umask(short_dir):
    for mask in ("000", "077"):
        with Daemon(f"--group={os.getgid()}", listen=f"unix:{short_dir}/api", shm_dir=short_dir,
                    launcher=["sh", "-c", f'umask {mask}; exec "$@"', "-"]) as daemon:
            daemon.create("cam", region={"size_bytes": 4096, "local_write": True})
            assert modes(short_dir) == {"s": 0o660, "d": 0o750, ".slots": 0o640, ".region": 0o660,
                                        ".socket": 0o660, ".endpoint": 0o640, ".readers": 0o640}


def test_a_group_that_does_not_exist():
    result = run(RDMAD, "--check", "--group=no-such-group")
    assert result.returncode == 2 and "groupadd" in result.stderr


def test_who_may_not_open_the_socket_is_pointed_to_its_group(short_dir):
    ordinary = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    with Daemon(listen=f"unix:{short_dir}/api") as daemon:
        (short_dir / "api").chmod(0)
        for client in ([RDMACTL, f"--server={daemon.target}", "list"],
                       [sys.executable, "-c",
                        f"import rdmad; rdmad.Client({daemon.target!r}).list_endpoints()"]):
            assert "is in the socket's group" in run(*ordinary, *client).stderr
