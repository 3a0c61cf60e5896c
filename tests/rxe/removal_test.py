"""A device is taken out of the system while it is in use."""

import pytest

from tests.support.harness import (Code, Daemon, Endpoint, assert_carries, eventually, finish,
                                   refused)
from tests.support.hosts import Wire, sh


@pytest.mark.parametrize("through_rdma_cm", [False, True])
def test_only_its_endpoints_fail_and_the_removal_completes(through_rdma_cm):
    with Wire(9) as wire, Daemon() as daemon, open("/dev/zero") as zeros:
        daemon.pair()
        near = daemon.create("near", wire.near, readers=["disk"], region={"size_bytes": 4096})
        far = daemon.create("far", wire.near)
        daemon.create("idle", wire.near)
        if through_rdma_cm:
            daemon.connect("far", dial=daemon.connect("near", listen=f"{wire.near}:0").link.target)
        else:
            daemon.connect("near", remote=far.local)
            daemon.connect("far", remote=near.local)
        reader = daemon.start_ctl("watch", "near", "--reader=disk", "--quiet")
        sender = daemon.start_ctl("push", "far", stdin=zeros)
        eventually(lambda: daemon.get("near").stats.frame_count > 10)

        # This returns only when every process has closed the device.
        sh(f"rdma link delete {wire.device}")
        for name in ("near", "far", "idle"):
            assert daemon.get(name).state == Endpoint.ERROR
            daemon.await_cause(name, "error", f'"{wire.device}" has been removed')
        finish(sender, 1)
        with refused(Code.FAILED_PRECONDITION, "has been removed"):
            daemon.reset("idle")
        assert_carries(daemon, "out", daemon, "in")

        # What had arrived can still be read, and the device is used again once it is back.
        total = daemon.client.stop_endpoint("near").stats.frame_count
        assert f"{total} frames" in "".join(finish(reader))
        sh(f"rdma link add {wire.device} type rxe netdev {wire.interface}")
        wire.gid_index()
        daemon.delete_all()
        daemon.create("near", wire.near)
        daemon.create("far", wire.near)
        daemon.connect("far", dial=daemon.connect("near", listen=f"{wire.near}:0").link.target)
        assert_carries(daemon, "far", daemon, "near")


def test_an_rdma_cm_listener_that_never_had_a_peer_does_not_hold_it():
    with Wire(9) as wire, Daemon() as daemon:
        daemon.create("near", wire.near)
        daemon.connect("near", listen=f"{wire.near}:0")
        sh(f"rdma link delete {wire.device}")
        assert "has been removed" in daemon.await_error("near")
        wire.device = ""
