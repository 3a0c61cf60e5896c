"""Dask's workers as the members of a group."""

import asyncio
import concurrent.futures
import contextlib
import importlib
import itertools
import operator
import os
import sys
import threading
import types

import numpy as np
import pytest
import rdmad
import rdmad.dask
from rdmad.dask.driver import _Seen
from rdmad.dask.joining import Joining
from rdmad.dask.plan import Plan
from rdmad.dask.task import _runs_of

from tests.groups.cluster import Cluster
from tests.groups.dealing import await_members, connect, join, members, send
from tests.support.harness import PATIENCE, Daemon, eventually, paused
from tests.support.hosts import Wire

pytestmark = pytest.mark.unsanitized


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("dask")) as cluster:
        cluster.add_worker()
        cluster.add_worker()
        cluster.await_workers(2)
        yield cluster.client


def fill(daemon, numbers, **fields):
    connect(daemon, **fields)
    send(daemon, numbers)
    daemon.client.stop_endpoint("cam")


def numbers_of(dask, daemon, **how):
    return rdmad.dask.map_frames(dask, lambda frame: int(bytes(frame.data)), "cam", group="g",
                                 target=daemon.target, **how)


@contextlib.contextmanager
def first_call_held(dask, monkeypatch, operation):
    """The scheduler keeps it waiting."""
    handlers, calls, is_over = dask.cluster.scheduler.handlers, [], threading.Event()
    handler = handlers[operation]

    async def held(name=None, workers=None):
        calls.append(name)
        is_first = len(calls) == 1
        while is_first and not is_over.is_set():
            await asyncio.sleep(0.01)
        return handler(name=name) if name else handler(workers=workers)

    monkeypatch.setitem(handlers, operation, held)
    try:
        eventually(lambda: calls)
        yield
    finally:
        is_over.set()


@pytest.mark.parametrize("operation", ["queue_qsize", "ncores"])
def test_frames_are_released_while_one_call_to_the_scheduler_hangs(dask, daemon, monkeypatch,
                                                                   operation):
    connect(daemon)
    results, taken = numbers_of(dask, daemon, most_held=1), []
    await_members(daemon, 2)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        taking = pool.submit(taken.extend, results)
        try:
            with first_call_held(dask, monkeypatch, operation):
                send(daemon, range(5))
                eventually(lambda: len(taken) == 5)
        finally:
            daemon.client.stop_endpoint("cam")
        taking.result(PATIENCE)
    assert sorted(taken) == [(number, number) for number in range(5)]


def test_results_that_were_taken_are_released_although_a_call_has_failed(dask, daemon, monkeypatch):
    handlers, failed = dask.cluster.scheduler.handlers, []
    qsize = handlers["queue_qsize"]

    def fail_once(name=None):
        if not failed:
            failed.append(name)
            raise OSError("injected")
        return qsize(name=name)

    connect(daemon)
    results = numbers_of(dask, daemon)
    await_members(daemon, 2)
    send(daemon, range(20))
    taken = [next(results)]
    monkeypatch.setitem(handlers, "queue_qsize", fail_once)
    eventually(lambda: failed)
    with pytest.raises(OSError, match="injected"):
        for result in results:
            taken.append(result)
    daemon.client.stop_endpoint("cam")
    taken += numbers_of(dask, daemon)
    assert sorted(taken) == [(number, number) for number in range(20)]


def test_each_result_comes_once_from_one_task_on_each_worker(dask, daemon):
    connect(daemon, slot_count=32)
    results = numbers_of(dask, daemon, copy=False)
    await_members(daemon, 2)
    assert [len(tasks) for tasks in dask.processing().values()] == [1, 1]
    threading.Thread(target=lambda: (send(daemon, range(500)),
                                     daemon.client.stop_endpoint("cam"))).start()
    assert sorted(results) == [(number, number) for number in range(500)]
    assert daemon.reader("cam").delivered_count == 500
    eventually(lambda: not any(dask.processing().values()))
    eventually(lambda: not dask.run_on_scheduler(
        lambda dask_scheduler: list(dask_scheduler.extensions["queues"].queues)))


def test_batches(dask, daemon):
    fill(daemon, range(300))
    results = rdmad.dask.map_batches(dask, lambda batch: [int(bytes(data)) for data in batch],
                                     "cam", group="g", target=daemon.target)
    assert sorted(pair for sequences, numbers in results
                  for pair in zip(sequences, numbers, strict=True)) == [(n, n) for n in range(300)]


def test_a_batch_that_lacks_pages_has_several_runs():
    batch = types.SimpleNamespace(sequences=np.array([10, 12, 13, 20], np.uint64))
    assert _runs_of(batch) == [range(10, 11), range(12, 14), range(20, 21)]


def test_a_summed_image(dask, daemon):
    images = np.random.default_rng(1).integers(0, 60000, (200, 8, 16), np.uint16)
    connect(daemon, dtype="uint16", shape=[8, 16])
    with daemon.client.send_stream("out") as stream:
        for image in images:
            stream.send(image)
    daemon.client.stop_endpoint("cam")

    def total():
        return rdmad.dask.reduce_frames(dask, lambda frame: frame.array.astype(np.uint64),
                                        operator.add, "cam", group="g", target=daemon.target)

    assert np.array_equal(total(), images.sum(axis=0, dtype=np.uint64))
    assert total() is None


def test_a_frame_is_held_until_the_loop_has_moved_past_its_result(dask, daemon):
    fill(daemon, range(100))
    done = []
    # More often than a frame may be blamed.
    for _ in range(5):
        with contextlib.closing(numbers_of(dask, daemon, most_held=4)) as results:
            done += [next(results) for _ in range(3)][:2]
        await_members(daemon, 0)
    assert sorted([*done, *numbers_of(dask, daemon)]) == [(n, n) for n in range(100)]


def test_a_slow_loop_bounds_the_results_and_makes_no_worker_hang(dask, daemon):
    fill(daemon, range(100))
    results = numbers_of(dask, daemon, most_held=5, hold_timeout=3)
    first = next(results)
    eventually(lambda: [member.held_count for member in members(daemon)] == [5, 5])
    # This one's end tells that the workers' timeout has passed.
    clock = daemon.client.frames("cam", group="g", hold_timeout=4)
    next(clock)
    await_members(daemon, 2)
    assert [member.held_count for member in members(daemon)] == [5, 5]
    assert sorted([first, *results]) == [(n, n) for n in range(100)]
    assert daemon.reader("cam").group.repeated_count == 1


def test_the_functions_exception_is_raised_and_its_frame_stays(dask, daemon):
    fill(daemon, range(50))
    got = []
    with pytest.raises(ZeroDivisionError):
        for sequence, _ in rdmad.dask.map_frames(dask, lambda frame: 1 / (frame.sequence - 20),
                                                 "cam", group="g", target=daemon.target):
            got.append(sequence)
    await_members(daemon, 0)
    later = [sequence for sequence, _ in numbers_of(dask, daemon)]
    assert 20 in later and {*got, *later} == set(range(50))


def test_a_reduction_goes_on_from_what_an_exception_has_left(dask, daemon):
    fill(daemon, range(300))
    how = {"group": "g", "target": daemon.target, "most_held": 8}
    with pytest.warns(rdmad.LossWarning, match="partial"), \
            pytest.raises(ZeroDivisionError) as raised:
        rdmad.dask.reduce_frames(dask, lambda frame: [frame.sequence + 0 % (frame.sequence - 150)],
                                 operator.add, "cam", **how)
    assert sorted(rdmad.dask.reduce_frames(
        dask, lambda frame: [frame.sequence], operator.add, "cam", initial=raised.value.partial,
        **how)) == list(range(300))


def test_a_loss_is_told_to_the_caller(dask, daemon):
    fill(daemon, [0, 1, 5], options={"counter_bits": "31:8"})
    with pytest.warns(rdmad.LossWarning, match="lost 3 frames"):
        assert sorted(numbers_of(dask, daemon)) == [(0, 0), (1, 1), (2, 5)]


def test_a_loss_is_told_to_a_caller_that_leaves_its_loop(dask, daemon):
    fill(daemon, [0, *range(5, 100)], options={"counter_bits": "31:8"})
    with pytest.warns(rdmad.LossWarning, match="4 frames"):
        while daemon.reader("cam").delivered_count < 2:
            with contextlib.closing(numbers_of(dask, daemon)) as results:
                list(itertools.islice(results, 3))
            await_members(daemon, 0)


def test_mistakes_are_raised(dask, daemon):
    with pytest.raises(rdmad.NotFoundError):
        list(numbers_of(dask, daemon))
    with pytest.raises(TypeError, match="no argument 'lossy'"):
        numbers_of(dask, daemon, lossy=True)
    with pytest.raises(TypeError, match="distributed.Client"):
        numbers_of(daemon.client, daemon)


def assert_ends_as_deleted(daemon, results):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        taking = pool.submit(list, results)
        try:
            with pytest.raises(rdmad.AbortedError, match="deleted"):
                taking.result(PATIENCE)
        finally:
            daemon.client.stop_endpoint("cam")


def test_the_groups_deletion_is_raised(dask, daemon):
    connect(daemon)
    results = numbers_of(dask, daemon)
    await_members(daemon, 2)
    daemon.client.delete_reader("cam", "g")
    assert_ends_as_deleted(daemon, results)


def test_the_groups_deletion_is_raised_although_another_member_has_made_it_again(dask, daemon):
    connect(daemon)
    results = numbers_of(dask, daemon)
    await_members(daemon, 2)
    one, other = dask.run(os.getpid).values()
    with paused(one), paused(other):
        daemon.client.delete_reader("cam", "g")
        join(daemon).close()
    assert_ends_as_deleted(daemon, results)


def test_a_group_that_is_deleted_as_a_worker_joins_again_is_not_made_anew(daemon, monkeypatch):
    def late(*names, **how):
        daemon.client.delete_reader("cam", "g")
        return rdmad.Client.subscribe(daemon.client, *names, **how)

    connect(daemon)
    joining = Joining(Plan.of(len, "cam", "g", {}), known_ids=[])
    joining.join(daemon.client, lambda: False).close()
    monkeypatch.setattr(daemon.client, "subscribe", late)
    with pytest.raises(rdmad.AbortedError, match="deleted"):
        joining.join(daemon.client, lambda: False)
    assert not daemon.get("cam").readers


def test_without_dask_the_import_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "rdmad.dask")
    with pytest.raises(ModuleNotFoundError, match=r"needs distributed; pip install 'rdmad\[dask"):
        importlib.import_module("rdmad.dask")


def test_the_frames_that_were_seen_are_kept_as_runs():
    rng, seen, model = np.random.default_rng(2), _Seen(), set()
    for _ in range(2000):
        run = range(start := int(rng.integers(300)), start + int(rng.integers(1, 5)))
        assert seen.has_any(run) == bool(model & set(run))
        assert seen.has_all(run) == (model >= set(run))
        if not seen.has_any(run):
            seen.add(run)
            model.update(run)
    assert len(seen._edges) == 2 * sum(number + 1 not in model for number in model)


def test_workers_on_other_hosts_read_through_the_stream(isolation, tmp_path):
    with Wire(1) as one, Wire(2) as other, Cluster(tmp_path, one.near) as cluster, \
            Daemon("--insecure", listen=f"{one.near}:0") as daemon:
        other.there(f"ip route add default via {other.near}")
        for wire in (one, other):
            cluster.add_worker(wire.far, [*wire.launcher, "unshare", "--mount", "sh", "-ec",
                                          'mount -t tmpfs own /dev/shm; exec "$@"', "-"])
        connect(daemon)
        results = rdmad.dask.map_frames(cluster.client, lambda frame: (
            int(bytes(frame.data)), os.getpid()), "cam", group="g", target=daemon.target)
        await_members(daemon, 2)
        assert sorted(member.client.split(":")[-2][-10:] for member in members(daemon)) == [
            one.far, other.far]
        send(daemon, range(300))
        eventually(lambda: all(member.held_count for member in members(daemon)))
        daemon.client.stop_endpoint("cam")
        found = dict(results)
        assert [found[number][0] for number in range(300)] == list(range(300))
        assert len({process for _, process in found.values()}) == 2
        daemon.delete_all()
