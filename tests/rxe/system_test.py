"""The verbs engine on a real device whose addresses, link and limits change."""

import contextlib
import os

import pytest
from rdmad.v1 import device_pb2

from tests.support.harness import (NEAR, Code, Daemon, Endpoint, eventually, refused, run,
                                   take_frames)
from tests.support.hosts import sh

SECOND = "198.51.100.1"


def gid_table(daemon, name):
    device = next(device for device in daemon.devices() if device.name == name)
    return {entry.index: entry.gid for entry in device.ports[0].gids if "::ffff:" in entry.gid}


def set_addresses(daemon, verb, *addresses):
    """The kernel updates the GID table in the background, so each change is waited for."""
    for address in addresses:
        sh(f"ip address {verb} {address}/32 dev roce1")
        eventually(lambda: (f"::ffff:{address}" in gid_table(daemon, "rxe1").values())
                   == (verb == "add"))


@pytest.fixture
def second_device(daemon):
    assert "RDMAD_GUEST" in os.environ
    sh("ip link add roce1 type veth peer name nobody && ip link set nobody up"
       " && ip link set roce1 up && rdma link add rxe1 type rxe netdev roce1")
    yield
    for endpoint in daemon.list():
        daemon.delete(endpoint.name)
    sh("rdma link delete rxe1 && ip link delete roce1")


@contextlib.contextmanager
def unprivileged_daemon(*limits):
    """Root, but without the capabilities that override limits and file modes."""
    launcher = ["prlimit", *limits, "--", "setpriv", "--bounding-set=-all", "--"]
    with Daemon(launcher=launcher) as daemon:
        yield daemon


def test_devices_agree_with_ibv_devinfo(daemon):
    reference = run("ibv_devinfo", "-v").stdout

    def value(key):
        return next(line.split()[1] for line in reference.splitlines() if f"\t{key}:" in line)

    (device,) = daemon.devices()
    assert (device.name, device.guid) == ("rxe0", value("node_guid"))
    assert device.limits.queue_pair_count == int(value("max_qp"))
    assert device.limits.completion_queue_depth == int(value("max_cqe"))
    (port,) = device.ports
    assert (port.state, port.mtu_bytes, port.interface) == (device_pb2.Port.ACTIVE, 4096, "roce0")
    assert len(port.gids) == reference.count("GID[")
    for entry in port.gids:
        assert f"GID[{entry.index:3}]:\t\t{entry.gid}, RoCE v2" in reference
        assert entry.type == device_pb2.GidEntry.ROCE_V2
    assert f"GID 1  ::ffff:{NEAR}" in daemon.ctl("devices").stdout


def test_the_doctor_tries_the_device_without_a_daemon(daemon):
    before = run("rdma", "resource", "show").stdout
    findings = {f["check"]: f for f in daemon.ctl_json("doctor", "--local")["findings"]}
    assert {findings[check]["severity"] for check in ("device_access", "port", "trial")} == {"OK"}
    assert NEAR in findings["gid"]["text"]
    assert run("rdma", "resource", "show").stdout == before


def test_a_stale_psn_shows_in_the_ports_counters(daemon):
    near = daemon.create("in")
    far = daemon.create("out", options={"psn": 5000, "retry_count": 7})
    daemon.connect("in", remote={"qpn": far.local.qpn, "psn": 4000, "gid": NEAR})
    daemon.connect("out", remote=near.local)
    before = daemon.client.diagnose("in").nic_counters["out_of_seq_request"]
    pending = daemon.start_send("out")
    eventually(lambda: daemon.client.diagnose("in").nic_counters["out_of_seq_request"] > before)
    (hint,) = (f.text for f in daemon.client.diagnose("in").findings if f.check == "stale_psn")
    assert "PSN 4000 is due, and the PSN that the peer sends is unknown" in hint
    pending.cancel()


def test_the_engine_follows_the_address(daemon):
    assert daemon.create("default", address="").local.gid == f"::ffff:{NEAR}"
    assert daemon.create("loopback", "127.0.0.2").engine == Endpoint.SOFT
    assert daemon.create("forced", NEAR, engine="SOFT").engine == Endpoint.SOFT
    named = daemon.create("named", address="", options={"device": "rxe0", "gid_index": 0})
    assert named.local.gid.startswith("fe80::")
    with refused(Code.FAILED_PRECONDITION, "rdma_rxe module holds 4791"):
        daemon.create("blocked", "127.0.0.2", options={"udp_port": None})
    with refused(Code.INVALID_ARGUMENT, "can use only 4791"):
        daemon.create("moved", options={"udp_port": 5000})


def test_the_demo_runs_beside_rxe(daemon):
    assert daemon.ctl_json("demo", "--count=100")["verified"]


def test_limits_of_the_device_are_named(daemon):
    with refused(Code.INVALID_ARGUMENT, "at most 8388608 bytes"):
        daemon.create("cam", slot_bytes=2**24, slot_count=2)
    with refused(Code.INVALID_ARGUMENT, "at most 32767"):
        daemon.create("cam", options={"send_depth": 32768})


def test_a_gid_is_found_past_a_hole_and_again_after_it_moves(daemon, second_device):
    set_addresses(daemon, "add", "198.51.100.9", SECOND)
    set_addresses(daemon, "delete", "198.51.100.9")
    assert gid_table(daemon, "rxe1") == {2: f"::ffff:{SECOND}"}
    with refused(Code.INVALID_ARGUMENT, "all zeros"):
        daemon.create("hole", address="", options={"device": "rxe1", "gid_index": 1})
    a, b = daemon.create("a", SECOND), daemon.create("b", SECOND)
    assert (a.options.device, a.options.gid_index, a.local.mtu_bytes) == ("rxe1", 2, 1024)

    set_addresses(daemon, "delete", SECOND)
    with refused(Code.UNAVAILABLE, f"no longer has the address {SECOND}"):
        daemon.connect("a", remote=b.local)
    set_addresses(daemon, "add", SECOND)
    assert daemon.connect("a", peer={"target": daemon.target, "name": "b"}).options.gid_index == 1
    stream = daemon.watch_frames("b")
    daemon.send("a", payload=bytes(3000))
    assert take_frames(stream, 1)[0][0].length_bytes == 3000


def test_a_device_may_have_more_gids_than_one_query_returns(daemon, second_device):
    sh("for n in $(seq 70); do echo address add 198.51.100.$n/32 dev roce1; done | ip -batch -")
    eventually(lambda: len(gid_table(daemon, "rxe1")) == 70)
    assert daemon.create("cam", "198.51.100.70").options.device == "rxe1"


def test_a_link_that_is_down_takes_no_new_endpoint_and_spares_the_others(daemon, second_device):
    set_addresses(daemon, "add", SECOND)
    daemon.pair()
    daemon.create("cam", SECOND)
    daemon.connect("cam", remote={"qpn": 66, "psn": 0, "gid": SECOND})
    sh("ip link set roce1 down")
    daemon.await_cause("cam", "interface", "roce1 is down")
    with refused(Code.FAILED_PRECONDITION, '"rxe1"', "soft engine"):
        daemon.create("late", SECOND)
    daemon.send("out")
    daemon.await_finding("", "port", '"rxe1" is down')
    assert daemon.reset("cam").state == Endpoint.INIT


def test_a_peer_that_cannot_be_reached_leaves_the_endpoint_in_init(daemon, second_device):
    set_addresses(daemon, "add", SECOND)
    before = daemon.create("cam", SECOND)
    with refused(Code.UNAVAILABLE, f"cannot connect from {SECOND} to 198.51.100.2"):
        daemon.connect("cam", remote={"qpn": 66, "psn": 0, "gid": "198.51.100.2"})
    assert daemon.get("cam") == before
    assert daemon.connect("cam", remote=before.local).state == Endpoint.RTS


def test_too_little_locked_memory():
    with unprivileged_daemon("--memlock=8388608") as daemon:
        daemon.create("default")
        before = daemon.resources()
        with refused(Code.RESOURCE_EXHAUSTED, "16 MiB of locked memory", "8 MiB", "ulimit -l"):
            daemon.create("cam", slot_count=4096)
        assert daemon.resources() == before
        daemon.create("cam", slot_count=512)
        daemon.await_cause("", "locked_memory", "limited to 8 MiB", "of which 6")
        cures = daemon.ctl("doctor").stdout
        assert all(cure in cures for cure in ("ulimit -l", "LimitMEMLOCK", "--ulimit memlock"))
        daemon.await_finding("", "trial", "cannot register memory")


def test_a_device_that_cannot_be_opened_is_an_error_and_no_fall_back():
    sh("chmod 000 /dev/infiniband/uverbs0")
    try:
        with unprivileged_daemon() as daemon:
            assert "/dev/infiniband" in daemon.devices()[0].error
            daemon.await_cause("", "device_access", '"rxe0"')
            with refused(Code.PERMISSION_DENIED, '"rxe0"', "/dev/infiniband"):
                daemon.create("cam")
            assert daemon.create("cam", "127.0.0.2").engine == Endpoint.SOFT
    finally:
        sh("chmod 666 /dev/infiniband/uverbs0")


def test_only_the_group_may_call_and_read(short_dir):
    short_dir.chmod(0o755)
    with Daemon("--group=4321", listen=f"unix:{short_dir}/api", shm_dir=short_dir) as daemon:
        daemon.create("cam")
        for group, status in ((4321, 0), (4322, 1)):
            user = ["setpriv", "--reuid=4000", f"--regid={group}", "--clear-groups"]
            assert run(*user, "head", "-c0", daemon.slot_files()[0]).returncode == status
            assert run(*user, "test", "-w", short_dir / "api").returncode == status


def test_the_rig_uses_a_hosts_own_device_where_there_is_one():
    boot = open("/proc/sys/kernel/random/boot_id").read()
    script = 'echo "$RDMAD_TEST_SIDES"; cat /proc/sys/kernel/random/boot_id'
    result = run("env", "-u", "RDMAD_GUEST", "-u", "RDMAD_TEST_SIDES", "tools/with-rxe", "any",
                 "sh", "-c", script)
    assert result.stdout == f"verbs@{NEAR},verbs@{NEAR}\n{boot}"


def test_the_metrics_have_the_ports_own_counters():
    series = 'port_events_total{device="rxe0",port="1",name="rcvd_pkts"}'
    with Daemon("--metrics=127.0.0.1:0") as daemon:
        daemon.pair()
        before = daemon.metrics()[series]
        daemon.send("out", payload=b"x")
        # The kernel keeps what it has read for some milliseconds.
        eventually(lambda: daemon.metrics()[series] > before)
