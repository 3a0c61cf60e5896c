"""Huge pages, NUMA and large regions, in a guest with two nodes. The kernel says where they are."""

import os
import pathlib
import re
import subprocess

import pytest

from tests.support.harness import NEAR, Code, Daemon, count, finish, pattern, refused

MIB, GIB = 1 << 20, 1 << 30
ENGINES = ["VERBS", "SOFT"]


def shell(command):
    assert "RDMAD_GUEST" in os.environ
    subprocess.run(command, shell=True, check=True)


def pool(node, size):
    return pathlib.Path(f"/sys/devices/system/node/node{node}/hugepages/hugepages-{size >> 10}kB")


def reserve(node, size, pages):
    shell(f"mkdir -p /run/{size} && (mountpoint -q /run/{size}"
          f" || mount -t hugetlbfs -o pagesize={size} none /run/{size})")
    (pool(node, size) / "nr_hugepages").write_text(str(pages))
    assert free_pages(node, size) == pages


def free_pages(node, size):
    return int((pool(node, size) / "free_hugepages").read_text())


def pages_of(daemon, path):
    """The policy, the page size, and the bytes that are resident on each node."""
    (line,) = (line for line in open(f"/proc/{daemon.process.pid}/numa_maps")
               if f"file={path} " in line)
    size = int(re.search(r"kernelpagesize_kB=(\d+)", line)[1]) << 10
    return line.split()[1], size, {int(node): int(pages) * size
                                   for node, pages in re.findall(r" N(\d)=(\d+)", line)}


def test_without_huge_pages_it_falls_back_and_says_so_or_refuses(daemon):
    region = {"size_bytes": 4 * MIB}
    with refused(Code.FAILED_PRECONDITION, "mount -t hugetlbfs -o pagesize=2M"):
        daemon.create("cam", region=region, options={"huge_pages": "REQUIRED"})
    reserve(0, 2 * MIB, 1)
    with refused(Code.RESOURCE_EXHAUSTED, "2 huge pages of 2 MiB, of which 1 are free"):
        daemon.create("cam", region=region, options={"huge_page_bytes": 2 * MIB})
    endpoint = daemon.create("cam", region=region, options={"huge_pages": "PREFERRED"})
    assert endpoint.options.huge_page_bytes == 0
    assert "fell back to ordinary pages" in endpoint.notes[0]
    assert pages_of(daemon, endpoint.region.path)[1] == 4096
    smaller = daemon.create("small", region={"size_bytes": 1},
                            options={"huge_pages": "PREFERRED", "huge_page_bytes": GIB})
    assert "fell back to 2 MiB pages" in smaller.notes[0]
    assert pages_of(daemon, smaller.region.path)[1] == smaller.options.huge_page_bytes == 2 * MIB


@pytest.mark.parametrize("size", [GIB, 2 * MIB])
def test_a_region_lies_in_huge_pages_of_the_node_that_was_asked_for(daemon, size):
    reserve(1, size, 1)
    with refused(Code.RESOURCE_EXHAUSTED, "on NUMA node 0"):
        daemon.create("cam", region={"size_bytes": 2 * size},
                      options={"huge_page_bytes": size, "numa_node": 0})
    for engine in ENGINES:
        endpoint = daemon.create(engine, engine=engine,
                                 region={"name": "r", "size_bytes": MIB, "remote_write": True},
                                 options={"huge_page_bytes": size, "numa_node": 1})
        assert pages_of(daemon, endpoint.region.path) == ("bind:1", size, {1: size})
        daemon.create(f"to{engine}", engine=engine)
        daemon.connect(f"to{engine}", peer={"target": daemon.target, "name": engine})
        daemon.client.write(f"to{engine}", engine.encode(), remote_offset=MIB - 5)
        assert bytes(daemon.client.map_region(engine)[-5:]).startswith(engine.encode())
    for engine in ENGINES:
        daemon.delete(engine)
    assert free_pages(1, size) == 1
    reserve(1, size, 0)


def test_slots_in_huge_pages_reach_readers_and_kept_arrays_stay_right(daemon):
    reserve(1, 2 * MIB, 1)
    daemon.create("cam", slot_count=8, readers=["python", "ctl"],
                  options={"huge_pages": "REQUIRED", "numa_node": 1})
    watch = daemon.start_ctl("watch", "cam", "--reader=ctl", "--count=30", "--verify", "--quiet")
    sender = daemon.start_pattern("cam", 30, 4096)
    kept = [frame.data for frame in daemon.client.frames("cam", reader="python", count=30,
                                                         payloads="shared")]
    assert [bytes(data) for data in kept] == [pattern(n << 8, 4096) for n in range(30)]
    assert "inside the stream" not in finish(watch)[1]
    finish(sender)
    assert free_pages(1, 2 * MIB) == 0


@pytest.mark.parametrize("engine", ENGINES)
def test_memory_is_all_there_on_its_node_with_a_worker_beside_it(daemon, engine):
    for node in (0, 1):
        endpoint = daemon.create(f"on{node}", engine=engine, region={"size_bytes": 8 * MIB},
                                 options={"numa_node": node})
        assert pages_of(daemon, endpoint.region.path) == (f"bind:{node}", 4096, {node: 8 * MIB})
        assert list(pages_of(daemon, max(daemon.slot_files(), key=os.path.getctime))[2]) == [node]
        assert (endpoint.options.numa_node, endpoint.options.worker) == (node, node)
    assert "worker 0 is on NUMA node 0" in daemon.create(
        "apart", engine=engine, options={"numa_node": 1, "worker": 0}).notes[0]
    workers = daemon.threads("rdmad-worker")
    assert sorted(tuple(os.sched_getaffinity(int(task.name))) for task in workers) == [(0,), (1,)]


def test_the_node_is_by_default_the_nics(daemon):
    shell("echo 1 > /sys/class/net/eth0/device/../numa_node && ip link set eth0 up"
          " && ip address add 198.51.100.1/24 dev eth0 && rdma link add rxe1 type rxe netdev eth0")
    for engine in ENGINES:
        endpoint = daemon.create(engine, "198.51.100.1", engine=engine, region={"size_bytes": MIB})
        assert pages_of(daemon, endpoint.region.path) == ("bind:1", 4096, {1: MIB})
        assert (endpoint.options.numa_node, endpoint.options.worker) == (1, 1)
    assert not daemon.create("virtual", NEAR).options.HasField("numa_node")


def test_what_rxe_cannot_do_is_refused_or_reported(daemon):
    assert daemon.create("cam").clock == daemon.get("cam").HOST
    with refused(Code.FAILED_PRECONDITION, "no on-demand paging"):
        daemon.create("other", options={"on_demand_paging": True})
    for options in ({"qpn": 2}, {"icrc": "IGNORE"}, {"partition_key": 0x1234}):
        with refused(Code.INVALID_ARGUMENT, f"options.{next(iter(options))}", "soft engine"):
            daemon.create("other", options=options)


def test_huge_pages_that_a_killed_daemon_left_are_swept():
    reserve(0, 2 * MIB, 1)
    with Daemon() as killed:
        killed.create("cam", slot_count=8, options={"huge_pages": "REQUIRED", "numa_node": 0})
        killed.process.kill()
        killed.process.wait()
    assert free_pages(0, 2 * MIB) == 0
    with Daemon():
        assert free_pages(0, 2 * MIB) == 1


@pytest.mark.parametrize("engine", ENGINES)
def test_frames_in_huge_pages_outlive_the_daemon(short_dir, engine):
    reserve(0, 2 * MIB, 1)
    with Daemon("--name=kept", shm_dir=short_dir) as killed:
        killed.create("cam", engine=engine, slot_count=8, readers=["r"],
                      options={"huge_pages": "REQUIRED", "numa_node": 0})
        finish(killed.start_pattern("cam", 3, 4096))
        killed.kill()
    with Daemon(), Daemon("--name=kept", shm_dir=short_dir) as daemon:
        frames = daemon.client.frames("cam", reader="r", count=3, on_loss="ignore")
        assert [bytes(frame.data) for frame in frames] == [pattern(n << 8, 4096) for n in range(3)]
        assert (daemon.get("cam").options.huge_page_bytes, free_pages(0, 2 * MIB)) == (2 * MIB, 0)
    assert free_pages(0, 2 * MIB) == 1


def test_the_far_end_of_a_large_region_is_reached(daemon):
    size = count(64 * MIB, 4 * GIB + 2 * MIB)
    shell("mount -o remount,size=90% /dev/shm")
    for engine in ENGINES:
        daemon.client.create_endpoint(
            engine, address=NEAR, engine=engine, options={"udp_port": 0},
            region={"name": "r", "page_bytes": MIB, "page_count": size // MIB, "iova": 1 << 44,
                    "remote_write": True, "remote_read": True})
        daemon.create(f"to{engine}", engine=engine)
        daemon.connect(f"to{engine}", peer={"target": daemon.target, "name": engine})
        frames = daemon.client.frames(engine, count=1)
        data = engine.encode() * 500
        daemon.client.write(f"to{engine}", data, remote_offset=size - len(data),
                            immediate=size // MIB - 1 << 8)
        assert [bytes(frame.data[-len(data):]) for frame in frames] == [data]
        assert daemon.client.read(f"to{engine}", len(data), remote_offset=size - len(data)) == data
    assert not daemon.client.map_region("SOFT")[:2 * MIB].any()
