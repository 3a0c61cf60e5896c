"""Members and workers are killed, stopped and added, and the daemon is restarted."""

import collections
import concurrent.futures
import itertools
import math
import operator
import random
import signal
import time

import pytest
import rdmad.dask

from tests.groups.cluster import Cluster
from tests.groups.dealing import lines_of, members, start_member
from tests.support.harness import ENGINE, PATIENCE, count, eventually

HOLD_TIMEOUT = 1 if ENGINE == "soft" else 10
FRAMES_PER_ROUND = 60
# Dask's workers are never quite idle, and more would leave nothing of the guest's emulated CPU.
MOST_WORKERS = math.inf if ENGINE == "soft" else 4


def disturb(host, seed, add, most_alive=math.inf):
    """Returns how many frames were sent. `add` starts one more member, and returns its process."""
    rng, sent = random.Random(seed), 0
    steps = ["kill", "stop", "add", "SIGKILL", "SIGTERM"] * count(1, 6)
    rng.shuffle(steps)
    alive, resumed = [add(), add()], []
    eventually(lambda: len(members(host.daemon)) == 2)

    def kills_until_one_hits():
        """The victims so far may have been idle, or still starting."""
        for _ in range(10):
            if host.daemon.reader("cam").group.repeated_count == 0:
                eventually(lambda: len(members(host.daemon)) >= len(alive))
                yield "kill"

    for step in itertools.chain(steps, kills_until_one_hits()):
        host.send(*range(sent, sent := sent + FRAMES_PER_ROUND))
        if step.startswith("SIG"):
            host.restart(getattr(signal, step))
        elif step == "add":
            alive.append(add())
        else:
            victim = alive.pop(rng.randrange(len(alive)))
            victim.send_signal(signal.SIGKILL if step == "kill" else signal.SIGSTOP)
            alive.append(add())
        # So no frame meets enough deaths to be set aside.
        eventually(lambda: host.daemon.reader("cam").pending_count == 0)
        while len(alive) + len(resumed) + (step == "stop") > most_alive:
            (resumed or alive).pop(0).kill()
        if step == "stop":
            victim.send_signal(signal.SIGCONT)
            resumed.append(victim)
    host.daemon.client.stop_endpoint("cam")
    return sent


@pytest.mark.parametrize("seed", range(count(1, 5)))
def test_plain_members_get_every_frame_and_only_marked_ones_twice(host, tmp_path, seed):
    host.start().create("cam", groups=["g"], slot_count=128)
    processes, rng = [], random.Random(seed)

    def add():
        with open(tmp_path / "lines", "a") as lines:
            processes.append(start_member(host.target, rng.choice(["shared", "stream"]), 0.02,
                                          HOLD_TIMEOUT, stdout=lines))
        return processes[-1]

    try:
        sent = disturb(host, seed, add)
        for process in processes:
            error = process.communicate(timeout=PATIENCE)[1]
            assert process.returncode in (0, -9) or "AbortedError" in error, error
    finally:
        for process in processes:
            process.kill()
    got = lines_of((tmp_path / "lines").read_text())
    assert {sequence for sequence, _ in got} == set(range(sent))
    assert max(collections.Counter(line for line in got if not line[1]).values()) == 1
    assert host.daemon.reader("cam").delivered_count == sent


@pytest.mark.unsanitized
@pytest.mark.filterwarnings("ignore:a worker joins again")
@pytest.mark.parametrize("form", ["map", "reduce"])
@pytest.mark.parametrize("seed", range(count(1, 3)))
def test_dask_gives_every_result_exactly_once(host, tmp_path, seed, form):
    host.start().create("cam", groups=["g"], slot_count=128)
    how = {"group": "g", "target": host.target, "hold_timeout": 2 * HOLD_TIMEOUT, "copy": False,
           "on_loss": "ignore", "restart_timeout": PATIENCE}

    def work(frame):
        time.sleep(0.02)
        return [int(bytes(frame.data))]

    def collect(client):
        if form == "reduce":
            return rdmad.dask.reduce_frames(client, work, operator.add, "cam", **how)
        results = list(rdmad.dask.map_frames(client, work, "cam", **how))
        assert all(result == [sequence] for sequence, result in results)
        return [sequence for sequence, _ in results]

    with concurrent.futures.ThreadPoolExecutor() as pool, Cluster(tmp_path) as cluster:
        numbers = pool.submit(collect, cluster.client)
        sent = disturb(host, seed, cluster.add_worker, MOST_WORKERS)
        assert sorted(numbers.result(PATIENCE)) == list(range(sent))
    assert host.daemon.reader("cam").group.repeated_count > 0
