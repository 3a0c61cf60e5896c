"""rdmad's flags, and what it finds on the host."""

import itertools
import os
import socket
import subprocess
import tempfile

import pytest

from tests.support.harness import (PATIENCE, RDMAD, Code, Daemon, Endpoint, eventually, refused,
                                   run, start)


def assert_does_not_start(shm_dir, flag, words):
    result = run(RDMAD, flag, *([] if "--shm-dir" in flag else [f"--shm-dir={shm_dir}"]))
    assert result.returncode in (1, 2) and result.stdout == ""
    assert words in result.stderr
    assert not list(shm_dir.glob("rdmad-*"))


@pytest.mark.parametrize("flag, words", [
    ("--listen=0.0.0.0:0", "--insecure"),
    ("--listen=[::]:0", "--insecure"),
    ("--listen=192.0.2.1:0", "--insecure"),
    ("--listen=14791", "HOST:PORT"),
    ("--listen=127.0.0.1:65536", "HOST:PORT"),
    ("--listen=unix:", "1 to 107 bytes"),
    ("--listen=unix:/no/such/folder/socket", "or directory; its folder does not exist"),
    ("--cpus=0,0", "twice"),
    ("--cpus=2-1", "not a list of CPUs"),
    ("--cpus=1023", "may use CPUs"),
    ("--spin=5", "not a duration"),
    ("--shm-dir=/no/such/folder", "No such file"),
    ("--bogus\x1b", r"--bogus\x1b"),
])
def test_a_bad_flag(isolation, short_dir, flag, words):
    assert_does_not_start(short_dir, flag, words)


def test_insecure_allows_any_address(isolation):
    with Daemon("--insecure", listen="0.0.0.0:0") as daemon:
        assert daemon.target.startswith("0.0.0.0:")


def test_a_grpc_port_in_use(daemon, short_dir):
    assert_does_not_start(short_dir, f"--listen={daemon.target}", "Address already in use")


def test_a_unix_socket_is_taken_over_only_from_a_dead_daemon(short_dir):
    listen = f"unix:{short_dir}/api"
    with Daemon(listen=listen) as first:
        assert_does_not_start(short_dir, f"--listen={listen}", "Address already in use")
        assert first.ctl("list").stdout == "no endpoints\n"
        first.process.kill()
        first.process.wait()
    with Daemon(listen=listen) as second:
        assert second.list() == []
    assert not (short_dir / "api").exists()

    (short_dir / "api").write_text("precious")
    assert_does_not_start(short_dir, f"--listen={listen}", "not a socket")
    assert (short_dir / "api").read_text() == "precious"


def test_a_socket_path_is_not_read_as_a_uri(short_dir):
    with Daemon(listen=f"unix:{short_dir}/a%20b?c#d") as daemon:
        assert (short_dir / "a%20b?c#d").is_socket()
        assert daemon.ctl("list").returncode == 0


def test_workers_are_pinned_and_share_the_endpoints():
    cpus = sorted(os.sched_getaffinity(0))[:2]
    with Daemon("--cpus=" + ",".join(map(str, cpus))) as daemon:
        workers = [int(task.name) for task in daemon.threads("rdmad-worker")]
        assert [os.sched_getaffinity(task) for task in workers] == [{cpu} for cpu in cpus]
        first, second = daemon.create("a"), daemon.create("b")
        assert [first.options.worker, second.options.worker] == [0, len(cpus) - 1]
        same_socket = daemon.create("c", options={"udp_port": second.local.udp_port})
        assert same_socket.options.worker == second.options.worker


def test_a_start_sweeps_after_a_killed_daemon_but_not_a_living_one(short_dir):
    with Daemon(shm_dir=short_dir) as living, Daemon(shm_dir=short_dir) as killed:
        living.create("cam")
        kept = living.slot_files()
        generation = killed.create("cam").generation
        killed.process.kill()
        killed.process.wait()
        assert len(living.slot_files()) == 2
        with Daemon(shm_dir=short_dir) as restarted:
            assert restarted.slot_files() == kept
            assert restarted.create("cam").generation != generation


def test_with_no_address_the_soft_engine_takes_loopback(isolation, daemon):
    endpoint = daemon.create("cam", address="", engine="SOFT", options={"udp_port": None})
    assert (endpoint.local.gid, endpoint.local.udp_port) == ("::ffff:127.0.0.1", 4791)


def test_a_udp_port_in_use(daemon):
    with socket.socket(type=socket.SOCK_DGRAM) as holder:
        holder.bind(("127.0.0.2", 0))
        options = {"udp_port": holder.getsockname()[1]}
        with refused(Code.FAILED_PRECONDITION, f"127.0.0.2:{options['udp_port']}", "in use"):
            daemon.create("cam", options=options)
    assert daemon.create("cam", options=options).state == Endpoint.INIT


def test_too_little_shared_memory(isolation, short_dir):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=6m", "small", short_dir], check=True)
    try:
        with Daemon(shm_dir=short_dir) as daemon:
            daemon.create("fits")
            before = daemon.resources()
            with refused(Code.RESOURCE_EXHAUSTED, "4.133 MiB of shared memory", "1.863 MiB free",
                         "--shm"):
                daemon.create("cam")
            with refused(Code.RESOURCE_EXHAUSTED, "320 B too little"):
                daemon.create("cam", slot_count=459)
            assert daemon.resources() == before
            daemon.create("cam", slot_count=458)
    finally:
        subprocess.run(["umount", short_dir], check=True)


def test_the_link_sets_the_mtu_and_the_route_is_checked(isolation, daemon):
    for command in ("link add near mtu 1500 type veth peer name far", "link set near up",
                    "link set far up", "address add 192.0.2.1/24 dev near"):
        subprocess.run(["ip", *command.split()], check=True)
    try:
        assert daemon.create("cam", "192.0.2.1").local.mtu_bytes == 1024
        with refused(Code.INVALID_ARGUMENT, "carries at most 1024"):
            daemon.create("jumbo", "192.0.2.1", options={"mtu_bytes": 4096})
        with refused(Code.UNAVAILABLE, "no route from 192.0.2.1 to 198.51.100.1"):
            daemon.connect("cam", remote={"qpn": 66, "psn": 0, "gid": "198.51.100.1"})
        subprocess.run("ip link set near mtu 1000".split(), check=True)
        with refused(Code.FAILED_PRECONDITION, "carries 1000"):
            daemon.connect("cam", remote={"qpn": 66, "psn": 0, "gid": "192.0.2.2"})
    finally:
        subprocess.run("ip link delete near".split(), check=True)


def test_two_daemons_choose_different_cpus():
    """In a network namespace of their own, where no other test's daemon has a claim."""
    script = """
        for name in a b; do
          "$0" --listen="unix:$1/$name" --shm-dir="$1" 2>&1 & daemons="$daemons $!"
        done
        read -r _; kill $daemons; wait"""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        both = start("unshare", "--map-root-user", "--net", "sh", "-c", script, RDMAD, folder,
                     stdin=subprocess.PIPE)
        chosen = list(itertools.islice((line.split()[-1] for line in both.stdout
                                        if "pinned to" in line), 2))
        both.communicate("\n", PATIENCE)
    assert len(set(chosen)) == min(len(os.sched_getaffinity(0)), 2)


def test_streams_keep_off_the_workers_cpus():
    cpus = os.sched_getaffinity(0)
    with Daemon(f"--cpus={max(cpus)}") as daemon:
        (pump,) = eventually(lambda: daemon.threads("rdmad-streams"))
        assert os.sched_getaffinity(int(pump.name)) == (cpus - {max(cpus)} or cpus)
