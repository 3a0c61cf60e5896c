"""A start in which a call fails, and one after a crash."""

import itertools
import os

import pytest
import rdmad

from tests.support.harness import Daemon, assert_carries, eventually, finish, start


def test_each_call_of_the_start_fails_in_turn(plan, short_dir):
    failures = set()
    for number in itertools.count(1):
        plan.fail_call(number)
        process = start(*plan.launcher, plan.program, f"--listen=unix:{short_dir}/api",
                        f"--shm-dir={short_dir}", f"--group={os.getgid()}")
        serves = process.stdout.readline() != ""
        call = plan.stop()
        print(number, call, serves)
        if serves:
            process.terminate()
        _, log = finish(process, 0 if serves else 1)
        assert serves or (call and " error " in log)
        assert os.listdir(short_dir) == ["plan"]
        if not call:
            break
        failures.add(call)
    assert {"eventfd", "timerfd_create", "pthread_create", "fchmod", "flock", "chmod"} <= failures


def test_after_a_kill_clients_are_told_and_only_the_dead_daemons_files_go(short_dir):
    listen = f"unix:{short_dir}/api"
    with Daemon(shm_dir=short_dir) as other, Daemon(listen=listen, shm_dir=short_dir) as killed:
        other.pair()
        kept = other.resources()
        killed.create("cam", readers=["disk"], region={"size_bytes": 4096})
        killed.create("idle")
        commands = [killed.start_ctl(*command) for command in (
            ["watch"], ["watch", "cam", "--quiet"], ["top", "--interval=10ms", "--count=100000"],
            ["record", "cam", short_dir / "run.dat", "--reader=disk", "--restart-timeout=0s"],
            ["sniff", "idle", short_dir / "idle.pcap"])]
        frames = rdmad.Client(listen).frames("idle")
        commands.append(killed.start_pattern("cam", 10**6, 64, "--rate=1000"))
        eventually(lambda: killed.get("cam").stats.frame_count > 10
                   and len(killed.get("cam").readers) == 2)
        killed.kill()

        for command in commands:
            error = finish(command, 1)[1]
            assert "no answer from rdmad" in error or "did not acknowledge" in error
        with pytest.raises(rdmad.UnavailableError):
            next(frames)
        with Daemon(listen=listen, shm_dir=short_dir) as again:
            assert [endpoint.name for endpoint in again.list()] == ["cam"]
            again.delete("cam", force=True)
            assert other.resources() == kept
            again.pair()
            assert_carries(again, "out", again, "in")
        assert_carries(other, "out", other, "in")
