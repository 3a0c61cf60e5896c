"""Addresses as people give them, and as hosts have them."""

import pytest
import rdmad

from tests.support.harness import FAR, RDMACTL, Code, Daemon, assert_carries, refused, run
from tests.support.hosts import sh


def test_names_stand_for_addresses(daemon, lab):
    assert daemon.create("a", "wire1").local.gid == f"::ffff:{lab.near}"
    assert daemon.create("b", "localhost").local.gid == "::ffff:127.0.0.1"
    assert daemon.client.create_endpoint("c", route_to="localhost").interface == "lo"
    remote = {"qpn": 66, "psn": 0, "gid": "localhost"}
    assert daemon.connect("b", remote=remote).remote.gid == "::ffff:127.0.0.1"
    assert daemon.ctl("send", "c", "--from=lo", "--count=1").returncode == 0
    made = daemon.create("d", "", transport="UDP",
                         destinations=["wire1:7001", ":7002", "7003-7004", "localhost:7005"])
    assert made.destinations == [f"{lab.near}:7001", "0.0.0.0:7002", "0.0.0.0:7003",
                                 "0.0.0.0:7004", "127.0.0.1:7005"]

    with refused(Code.INVALID_ARGUMENT, '"wire2" is not an IP address, nor the name of an interf'):
        daemon.create("e", "wire2")
    with refused(Code.INVALID_ARGUMENT, "remote.gid", "nor the name of a host"):
        daemon.connect("a", remote={**remote, "gid": "camera.invalid"})
    with refused(Code.INVALID_ARGUMENT, "overlap"):
        daemon.create("e", "", transport="UDP", destinations=["wire1:7", f"{lab.near}:7"])
    sh("ip address add 198.18.1.9/24 dev wire1 label camera")
    with refused(Code.INVALID_ARGUMENT, f"could be {lab.near} or 198.18.1.9"):
        daemon.create("e", "wire1")
    assert daemon.create("e", "198.18.1.9").interface == "wire1"


def test_a_daemon_needs_no_port_and_a_size_may_be_text(isolation, tmp_path, monkeypatch):
    with Daemon(listen=None), rdmad.Client("localhost") as client:
        made = client.create_endpoint("a", slot_bytes="8KB", region={"size_bytes": "1.5 MiB"},
                                      options={"mtu_bytes": "1kib"})
        assert (made.slot_bytes, made.region.size_bytes, made.options.mtu_bytes) == (
            8000, 3 << 19, 1024)
        for text in ("8k", "0.3KiB", "9.000", "4096 pages", "010", "-1"):
            with pytest.raises(ValueError, match="8KiB.* or 8KB" if text == "8k" else "not a size"):
                client.create_endpoint("b", slot_bytes=text)
            assert run(RDMACTL, "create", "b", f"--slot-bytes={text}").returncode == 2
        # Debian's c-ares keeps its copy of this name.
        (tmp_path / "leaks").write_text("leak:libcares.so\n")
        monkeypatch.setenv("LSAN_OPTIONS", f"suppressions={tmp_path}/leaks")
        assert run(RDMACTL, "--server=localhost", "get", "a").returncode == 0


def test_rdmactls_errors_name_its_flags(daemon, tmp_path):
    daemon.create("a")
    for arguments, words in [
            (["create", "b", "--mtu=1500"], "--mtu is 1500"),
            (["create", "b", "--slot-count=4", "--receive-depth=4"],
             "--receive-depth is 4 and --slot-count is 4"),
            (["create", "b", "--page-count=4"], "--page-count needs --page-bytes"),
            (["create", "b", "--address=options.psn!"], '--address: "options.psn!" is not'),
            (["connect", "a", "--qpn=1", "--gid=127.0.0.2"], "--psn is missing")]:
        assert words in daemon.ctl(*arguments).stderr
    (tmp_path / "b.yaml").write_text("name: b\noptions: {mtu_bytes: 1500}")
    assert "options.mtu_bytes is 1500" in daemon.ctl("create", f"--file={tmp_path}/b.yaml").stderr


def test_the_second_of_two_ports_in_a_subnet_answers_by_its_own_cable(daemon, lab):
    sh("ip link add name a type veth peer name nowhere; ip address add 198.18.2.3/24 dev a; "
       "ip link set dev a up; ip link set nowhere arp off up")
    lab.cable("b", "198.18.2.1/24", "198.18.2.2/24")
    with lab.daemon(far=True) as far:
        near, other = daemon.create("in", "b"), far.create("out", "198.18.2.2")
        daemon.connect("in", remote=other.local)
        far.connect("out", remote=near.local)
        assert_carries(far, "out", daemon, "in")
        assert_carries(daemon, "in", far, "out")
        assert any("to 198.18.2.2 on b" in f.text for f in daemon.client.diagnose("in").findings)


def test_a_hop_that_is_narrower_than_both_ends(isolation, daemon):
    sh("nft 'add table inet narrow; add chain inet narrow in {type filter hook input priority 0;};"
       " add rule inet narrow in meta l4proto udp meta length > 1500 drop'")
    near = daemon.create("in")
    far = daemon.create("out", FAR, options={"ack_timeout": {"nanos": 10**8}, "retry_count": 3,
                                             "segmentation_offload": False})
    daemon.connect("in", remote=far.local)
    daemon.connect("out", remote=near.local)
    daemon.send("out", payload=b"small")
    # In one request, so that the second leaves before the first has timed out.
    with refused(Code.UNAVAILABLE, "every hop carries the MTU"):
        list(daemon.start_stream({"name": "out", "messages": [{"payload": bytes(4096)},
                                                              {"payload": b"small"}]}))
    sh("nft delete table inet narrow")
    daemon.await_finding("out", "mtu", "a switch on the way may carry less")
    daemon.await_cause("in", "packet_loss", "a hop with a smaller MTU")
