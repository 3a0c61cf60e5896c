"""Each call into the system that a step of set-up makes fails in turn, and nothing leaks."""

import collections
import itertools

import grpc
import pytest

from tests.support.harness import ENGINE, FAR, NEAR, Daemon, assert_carries, eventually, run

SMALL = {"slot_count": 4}


def holdings(daemon):
    held = {**daemon.footprint(), "pinned": daemon.status("VmPin"),
            "charged": daemon.metrics()['usage{resource="memory_bytes"}']}
    if ENGINE == "verbs":
        held["on the device"] = run("rdma", "resource", "show").stdout
    return held


def create(daemon):
    yield
    daemon.create("cam", options={"numa_node": 0}, readers=["disk"], **SMALL,
                  region={"page_bytes": 4096, "page_count": 2, "remote_write": True})


def capture(daemon):
    yield
    daemon.create("sky", "", transport="UDP", destinations=["127.0.0.1:0"], **SMALL)


def connect_send_and_reset(daemon):
    near, far = daemon.create("in", **SMALL), daemon.create("out", FAR, **SMALL)
    daemon.connect("in", remote=far.local)
    yield
    daemon.connect("out", remote=near.local)
    daemon.send("out", payload=bytes(3000))
    daemon.reset("out")


def move_to_the_peer(daemon):
    far = daemon.create("out", FAR, **SMALL)
    daemon.create("in", "", **SMALL)
    yield
    daemon.connect("in", remote=far.local)


def try_the_device(daemon):
    yield
    daemon.client.diagnose()


def listen_and_dial(daemon):
    daemon.create("in", **SMALL)
    daemon.create("out", **SMALL)
    yield
    daemon.connect("out", dial=daemon.connect("in", listen=f"{NEAR}:0").link.target)


MEMORY = "open fchmod posix_fallocate mmap mbind "
STEPS = {
    "soft": {create: MEMORY + "socket setsockopt bind getsockname",
             capture: "socket bind epoll_create1 epoll_ctl",
             connect_send_and_reset: "socket connect mmap", move_to_the_peer: "socket connect"},
    "verbs": {create: MEMORY + "ibv_open_device ibv_query_port ibv_alloc_pd ibv_reg_mr_iova2 "
                               "ibv_create_comp_channel ibv_create_cq ibv_create_qp ibv_modify_qp "
                               "ibv_post_recv pthread_create",
              connect_send_and_reset: "ibv_modify_qp ibv_reg_mr_iova2 ibv_post_recv",
              try_the_device: "ibv_alloc_pd ibv_reg_mr_iova2 ibv_create_cq ibv_create_qp",
              listen_and_dial: "rdma_create_event_channel rdma_create_id rdma_bind_addr "
                               "rdma_listen rdma_resolve_addr rdma_resolve_route rdma_connect "
                               "rdma_init_qp_attr rdma_accept rdma_establish pthread_create"},
}[ENGINE]


@pytest.mark.parametrize("scenario", STEPS)
def test_a_step(plan, scenario):
    failures = collections.Counter()
    with Daemon("--metrics=127.0.0.1:0", program=plan.program, launcher=plan.launcher) as daemon:
        # Libraries keep some things from their first use on.
        list(scenario(daemon))
        daemon.delete_all()
        eventually(lambda: daemon.footprint()["mappings"] == 0)
        before = holdings(daemon)
        for number in itertools.count(1):
            steps = scenario(daemon)
            next(steps)
            names = [endpoint.name for endpoint in daemon.list()]
            plan.fail_call(number)
            try:
                next(steps, None)
                error = None
            except grpc.RpcError as caught:
                error = caught.details()
            call = plan.stop()
            print(number, call, error)
            if error is not None:
                assert call and error
                assert [endpoint.name for endpoint in daemon.list()] == names
            daemon.delete_all()
            # A scrape's own connection closes a little later.
            eventually(lambda: all(count <= before[key] if key == "descriptors"
                                   else count == before[key]
                                   for key, count in holdings(daemon).items()))
            if not call:
                break
            failures[call] += 1
        daemon.pair()
        assert_carries(daemon, "out", daemon, "in")
    assert set(STEPS[scenario].split()) <= set(failures)
