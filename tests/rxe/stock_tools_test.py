"""Debian's own RDMA programs, on kernel rxe, against both engines."""

import contextlib
import itertools
import json
import signal
import socket

import pytest

from tests.support import perftest_adapter
from tests.support.harness import PATIENCE, Endpoint, count, eventually, finish, start
from tests.support.hosts import Wire, await_tcp_listener

PORT = 18515
SIZES = [1, 65536, 1024, 1025, 4096]
ROLES = list(itertools.product(["verbs", "soft"], ["rc", "uc"], ["listen", "connect"]))
# By default each role gets one size, and each engine both extremes.
GAMES = [(*role, size) for number, role in enumerate(ROLES)
         for size in count([SIZES[(number + number // 4) % 4]], SIZES)]


@pytest.fixture(scope="module")
def wire():
    with Wire(4) as wire:
        yield wire


@pytest.fixture(scope="module")
def far_daemon(wire):
    with wire.daemon(far=True) as daemon:
        yield daemon


@pytest.fixture
def side(wire, daemon, far_daemon, engine):
    """The daemon that has that engine, its address, and how to run rdmactl on its host."""
    yield (daemon, wire.near, []) if engine == "verbs" else (far_daemon, wire.far, wire.launcher)
    for endpoint in far_daemon.list():
        far_daemon.delete(endpoint.name, force=True)


def play(wire, side, transport, role, tool_flags, flags):
    """Returns the tool and rdmactl, both started."""
    daemon, address, launcher = side
    tool = [f"ibv_{transport}_pingpong", "-e", "-d", wire.device, *tool_flags]
    flags = ["--json", "pingpong", *flags] + ["--transport=uc"] * (transport == "uc")
    if role == "listen":
        ours = daemon.start_ctl(*flags, f"--listen={address}:{PORT}", launcher=launcher)
        assert ours.stderr.readline() == f"listening on {address}:{PORT}\n"
        return start(*tool, address), ours
    theirs = start(*tool)
    await_tcp_listener(PORT)
    return theirs, daemon.start_ctl(*flags, f"--connect={wire.near}:{PORT}", launcher=launcher)


@pytest.mark.parametrize("engine, transport, role, size", GAMES)
def test_pingpong(wire, side, engine, transport, role, size):
    rounds = count(10, 100)
    # It is not told the count in one game of each role, and finds the end by itself.
    untold = (engine, transport) == ("soft", "rc")
    theirs, ours = play(wire, side, transport, role,
                        [f"-g{wire.gid_index()}", f"-s{size}", f"-n{rounds}"],
                        [] if untold else [f"--count={rounds}"])
    out, error = finish(ours)
    assert f"{rounds} iters in" in finish(theirs)[0]
    assert engine.upper() in error
    summary = json.loads(out)
    assert (summary["roundCount"], summary["byteCount"]) == (rounds, rounds * size)
    assert side[0].list() == []


@pytest.mark.parametrize("engine", ["soft"])
def test_pingpong_names_a_missing_gid_and_cleans_up_after_a_signal(wire, side):
    daemon, address, launcher = side
    theirs, ours = play(wire, side, "rc", "listen", [], [])
    assert "its -g" in finish(ours, 1)[1]
    finish(theirs, 1)
    ours = daemon.start_ctl("pingpong", f"--listen={address}:0", launcher=launcher)
    ours.stderr.readline()
    assert len(daemon.list()) == 1
    ours.send_signal(signal.SIGINT)
    finish(ours, 1)
    assert daemon.list() == []


@pytest.mark.parametrize("engine", ["verbs", "soft"])
def test_ib_send_bw_sends_into_an_endpoint(wire, side, engine):
    daemon, address, _ = side
    frames = count(200, 5000)
    daemon.client.create_endpoint("cam", address=address, slot_count=256)
    with socket.create_server(("127.0.0.1", PORT)) as listener:
        listener.settimeout(PATIENCE)
        tool = start("ib_send_bw", "--CPU-freq", "--noPeak", "-d", wire.device, "--size=4096",
                     f"--gid-index={wire.gid_index()}", f"--iters={frames}", "127.0.0.1")
        with contextlib.suppress(ConnectionResetError):
            perftest_adapter.serve(listener, daemon.client, "cam")
        finish(tool)
    # A device acknowledges them before the worker has looked.
    eventually(lambda: daemon.get("cam").stats.frame_count >= frames)
    endpoint = daemon.get("cam")
    assert Endpoint.Engine.Name(endpoint.engine) == engine.upper()
    assert (endpoint.stats.frame_count, endpoint.stats.byte_count) == (frames, frames * 4096)
