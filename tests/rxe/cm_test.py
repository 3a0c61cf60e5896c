"""Endpoints that listen and dial through rdma_cm."""

import pytest
import rdmad

from tests.support.harness import (NEAR, Code, Daemon, Endpoint, Link, assert_carries, eventually,
                                   finish, refused, run, start, take_frames)


@pytest.fixture(scope="module")
def shared_daemon():
    """From its first use on, librdmacm keeps the devices open. That is no leak of a test's."""
    with Daemon() as daemon:
        daemon.create("first")
        daemon.connect("first", listen=f"{NEAR}:0")
        daemon.delete("first")
        yield daemon


def test_rdma_client_completes_twice_against_a_listener(daemon):
    daemon.create("cm")
    assert daemon.ctl_json("connect", "cm", f"--listen={NEAR}:7471")["link"]["state"] == "WAITING"
    stream = daemon.watch_frames("cm")
    for connections in (1, 2):
        tool = start("rdma_client", "-s", NEAR)
        assert take_frames(stream, 1)[0][0].length_bytes == 16
        daemon.send("cm", payload=bytes(16))
        assert "end 0" in finish(tool)[0]
        endpoint = daemon.await_link("cm", Link.WAITING, connections)
        assert (endpoint.state, endpoint.error) == (Endpoint.ERROR, "the peer has disconnected")


def test_a_listener_comes_back_after_a_restart(short_dir):
    with Daemon("--name=kept", shm_dir=short_dir) as first:
        first.create("cm", readers=["r"])
        first.connect("cm", listen=f"{NEAR}:7472")
    with Daemon("--name=kept", shm_dir=short_dir) as daemon:
        daemon.create("out")
        daemon.connect("out", dial=f"{NEAR}:7472")
        assert_carries(daemon, "out", daemon, "cm")


def test_rdma_server_completes_against_a_dialler(daemon):
    tool = start("rdma_server", "-s", NEAR)
    eventually(lambda: "LISTEN" in run("rdma", "resource", "show", "cm_id").stdout)
    daemon.client.create_endpoint("cm")
    stream = daemon.watch_frames("cm")
    assert daemon.client.connect_endpoint("cm", dial=f"{NEAR}:7471").link.state == Link.UP
    daemon.send("cm", payload=bytes(16))
    assert take_frames(stream, 1)[0][0].length_bytes == 16
    assert "end 0" in finish(tool)[0]
    assert daemon.await_link("cm", Link.FAILED).link.last_break == "the peer has disconnected"


def test_two_endpoints_swap_their_limits_and_regions_and_see_a_reset(daemon):
    daemon.create("in", slot_bytes=3000,
                  region={"size_bytes": 64, "remote_read": True, "iova": 1 << 40})
    daemon.create("out")
    daemon.create("third")
    target = daemon.connect("in", listen="0.0.0.0:0").link.target
    assert daemon.connect("in", listen=target).link.target == target
    assert daemon.connect("out", dial=target).max_send_bytes == 3000
    assert_carries(daemon, "out", daemon, "in")
    assert_carries(daemon, "in", daemon, "out")
    assert daemon.client.read("out", 64) == bytes(64)
    with refused(Code.FAILED_PRECONDITION, "turned the connection down"):
        daemon.connect("third", dial=target)
    daemon.reset("out")
    assert daemon.await_error("in") == "the peer has disconnected"
    daemon.connect("third", dial=target)
    assert_carries(daemon, "third", daemon, "in")
    daemon.delete("in")
    assert daemon.await_error("third") == "the peer has disconnected"


def test_a_silent_peer_gives_way_when_its_host_dials_twice(daemon):
    for name in ("in", "old", "new"):
        daemon.create(name)
    target = daemon.connect("in", listen=f"{NEAR}:0").link.target
    daemon.connect("old", dial=target)
    for _ in range(2):
        daemon.send("old")
        with refused(Code.FAILED_PRECONDITION, "turned the connection down"):
            daemon.connect("new", dial=target)
    daemon.connect("new", dial=target)
    assert_carries(daemon, "new", daemon, "in")
    assert daemon.await_error("old") == "the peer has disconnected"


def test_a_listener_ends_if_its_endpoint_moves(daemon):
    daemon.create("cm", address="")
    daemon.connect("cm", listen="0.0.0.0:0")
    with refused(Code.FAILED_PRECONDITION, "needs an RDMA device"):
        daemon.connect("cm", dial="127.0.0.1:7471", replace=True)
    assert not daemon.get("cm").HasField("link")


def test_what_cannot_work_is_refused_and_changes_nothing(daemon):
    daemon.create("busy")
    taken = daemon.connect("busy", listen=f"{NEAR}:0").link.target
    daemon.create("cm")
    daemon.create("soft", "127.0.0.2")
    daemon.create("uc", transport="UC")
    before = daemon.resources()
    for name, fields, words in [("cm", {"listen": taken}, "has that rdma_cm port"),
                                ("cm", {"dial": f"{NEAR}:7"}, "nothing listens"),
                                ("cm", {"dial": NEAR}, "IP:PORT"),
                                ("cm", {"dial": "0.0.0.0:7471"}, "the peer's own address"),
                                ("soft", {"listen": "127.0.0.2:7471"}, "needs an RDMA device"),
                                ("uc", {"dial": taken}, "only RC"),
                                ("busy", {"dial": taken}, "waiting for a peer")]:
        with pytest.raises(rdmad.Error, match=words):
            daemon.client.connect_endpoint(name, **fields)
    assert daemon.resources() == before


def test_a_declared_dial_is_tried_until_the_peer_takes_it(daemon, short_dir):
    daemon.create("in")
    daemon.create("first")
    target = daemon.connect("in", listen=f"{NEAR}:0").link.target
    daemon.connect("first", dial=target)
    (short_dir / "rdmad.yaml").write_text(f'endpoints: [{{name: out, dial: "{target}"}}]')
    with Daemon(f"--config={short_dir}/rdmad.yaml") as declared:
        eventually(lambda: "turned the connection down" in declared.log())
        daemon.delete("first")
        declared.await_link("out")
        assert_carries(declared, "out", daemon, "in")
