"""The first example of docs/udp.md, as it stands."""

import os
import pathlib

from tests.support.harness import RDMACTL, Daemon, eventually, run


def test_a_datagram_is_recorded_and_replayed_to_a_group(isolation, tmp_path):
    script = pathlib.Path("docs/udp.md").read_text().split("```sh\n")[1].split("```")[0]
    path = f"{os.path.dirname(RDMACTL)}:{os.environ['PATH']}"
    with Daemon(listen="127.0.0.1:14791") as daemon:
        run("bash", "-ec", script, cwd=tmp_path, env={**os.environ, "PATH": path}, check=True)
        eventually(lambda: daemon.get("sky").stats.frame_count == 2)
        assert daemon.get("sky").stats.destination_frame_counts == [1, 0, 0, 0, 1, 0, 0, 0, 0]
