"""Endpoints come and go under traffic, from many clients at once, and the daemon stays its size."""

import concurrent.futures
import json
import os

import rdmad

from tests.support.harness import (ENGINE, FAR, NEAR, PATIENCE, SANITIZED, Daemon, count,
                                   eventually, finish)

CLIENTS = 16
CYCLES = count(640, 10_000) if ENGINE == "soft" else count(16, 320)
# gRPC adds a thread whenever a pool is all busy, which may first happen in any cycle. Its two
# executors stop at two for each CPU, and its timers at one for each caller.
MOST_NEW_GRPC_THREADS = 2 * 2 * os.cpu_count() + CLIENTS


def cycle(client, target, number):
    near, far = f"in{number}", f"out{number}"
    small = {"slot_count": 8, "options": {"udp_port": 0, "ack_timeout": {"seconds": 4}}}
    client.create_endpoint(near, address=NEAR, region={"size_bytes": 4096}, **small)
    client.create_endpoint(far, address=FAR, **small)
    client.connect_endpoint(far, peer=target, peer_name=near)
    with client.subscribe(near) as subscription:
        client.send(far, number.to_bytes(8, "little"))
        assert next(subscription.frames()).data.view("<u8")[0] == number
        # These go with a reader attached, and a frame that it holds.
        client.send(far, bytes(4096))
        for name in (near, far) if number % 2 else (far, near):
            client.delete_endpoint(name, force=True)


def churn(daemon, cycles):
    def work(first):
        with rdmad.Client(daemon.target, PATIENCE) as client:
            for number in range(first, cycles, CLIENTS):
                cycle(client, daemon.target, number)

    with concurrent.futures.ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(work, range(CLIENTS)))


def test_cycles_leave_the_daemon_as_it_was():
    with Daemon() as daemon:
        daemon.create("steady", readers=["check"], options={"ack_timeout": {"seconds": 4}})
        reader = daemon.start_ctl("--json", "watch", "steady", "--reader=check", "--verify",
                                  "--quiet")
        rate = 2000 if ENGINE == "soft" else 20
        sender = daemon.start_pattern("steady", 3600 * rate, 1024, f"--rate={rate}")
        # By then the reader has all its descriptors.
        eventually(lambda: daemon.get("steady").readers[0].delivered_count > 0)
        before, threads = daemon.footprint(), len(daemon.threads())
        # The first cycles fill the allocator's arenas and gRPC's pools.
        churn(daemon, max(CYCLES // 4, CLIENTS))
        memory = daemon.status("RssAnon")
        frames = daemon.get("steady").stats.frame_count

        churn(daemon, CYCLES)
        eventually(lambda: all(now <= before[key] for key, now in daemon.footprint().items()))
        eventually(lambda: len(daemon.threads()) <= threads + MOST_NEW_GRPC_THREADS)
        print(f"{CYCLES} cycles: {before} to {daemon.footprint()}; "
              f"with gRPC's, {threads} threads to {len(daemon.threads())}; "
              f"{memory} KiB to {daemon.status('RssAnon')} KiB")
        assert SANITIZED or daemon.status("RssAnon") < memory + 8192
        assert daemon.get("steady").stats.frame_count > frames

        sender.terminate()
        sender.communicate(timeout=PATIENCE)
        total = daemon.client.stop_endpoint("steady").stats.frame_count
        summary = json.loads(finish(reader)[0].splitlines()[-1])
        assert (summary["frameCount"], summary["wrongCount"]) == (total, 0)
