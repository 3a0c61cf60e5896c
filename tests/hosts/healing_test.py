"""Daemons are killed and the link is cut, while numbered messages flow both ways."""

import contextlib
import random
import threading
import time

import rdmad

from tests.support.harness import ENGINE, Endpoint, count, eventually
from tests.support.hosts import Wire

FAULTS = ["kill the dialler", "kill the callee", "cut", "cut briefly"]
SLOTS = 32


class Side:
    """A daemon that is brought back as its service manager would, and the program that uses it."""

    def __init__(self, wire, far):
        self._wire, self._far = wire, far
        #: The numbers that it has read, and for each of its deaths how many those were by then.
        self.read, self.deaths = [], []
        self.acknowledged, self.not_sent = [], set()
        self.sending, self._next = True, 0
        self.start()

    def start(self):
        self.daemon = self._wire.daemon(far=self._far)
        client = rdmad.Client(self.daemon.target)
        client.create_endpoint("e", slot_count=SLOTS, readers=["r"], options={
            "ack_timeout": {"nanos": 30_000_000}, "rnr_timer": {"nanos": 5_000_000}})
        self._alive = True
        self._threads = [threading.Thread(target=job, args=(client,), daemon=True)
                         for job in (self._read, self._send)]
        for thread in self._threads:
            thread.start()

    def kill(self):
        self._alive = False
        self.daemon.kill()
        for thread in self._threads:
            thread.join()
        self.deaths.append(len(self.read))

    def stop_sending(self):
        self.sending = False
        self._threads[1].join()

    def _read(self, client):
        with contextlib.suppress(rdmad.Error):
            for batch in client.batches("e", reader="r", payloads="none", gather_time=0.001,
                                        restart_timeout=0):
                self.read += batch.immediates.tolist()

    def _send(self, client):
        while self._alive and self.sending:
            first, sender = self._next, client.send_stream("e")
            with contextlib.suppress(rdmad.Error), sender:
                while self.sending:
                    for _ in range(20):
                        sender.send(bytes(self._next % 3000), immediate=self._next)
                        self._next += 1
                    sender.flush()
            self.acknowledged += range(first, first + sender.acknowledged_count)
            self.not_sent.update(
                range(first + sender.acknowledged_count + sender.unknown_count, self._next))
            with contextlib.suppress(rdmad.Error):
                eventually(lambda: client.get_endpoint("e").state == Endpoint.RTS)


def are_connected(a, b):
    a, b = a.daemon.get("e"), b.daemon.get("e")
    return a.state == b.state == Endpoint.RTS and (a.remote, b.remote) == (b.local, a.local)


def await_traffic(sides, frames):
    goals = [len(side.read) + frames for side in sides]
    eventually(lambda: all(len(side.read) >= goal for side, goal in zip(sides, goals)))


def assert_true_fates(sender, receiver):
    read = receiver.read
    assert all(a < b for a, b in zip(read, read[1:])), "a frame came twice, or out of order"
    assert sender.not_sent.isdisjoint(read)
    # Frames that were waiting in a daemon's slots go with it.
    holes = [(read[at - 1], read[at]) for at in receiver.deaths]
    for number in set(sender.acknowledged) - set(read):
        assert any(before < number < after for before, after in holes), f"{number} was lost"


def test_every_round_ends_connected_with_each_frame_once_and_in_order(isolation):
    rng = random.Random(5)
    rounds = FAULTS * count(1 if ENGINE == "verbs" else 2, 25)
    rng.shuffle(rounds)
    slowest = dict.fromkeys(FAULTS, 0)
    with Wire(3) as wire:
        dialler, callee = sides = Side(wire, far=False), Side(wire, far=True)
        try:
            dialler.daemon.dial("e", callee.daemon, "e")
            for fault in rounds:
                await_traffic(sides, rng.randrange(1, 60))
                if fault.startswith("kill"):
                    victim = dialler if fault == "kill the dialler" else callee
                    victim.kill()
                    victim.start()
                    if victim is dialler:
                        dialler.daemon.dial("e", callee.daemon, "e", in_background=True)
                else:
                    wire.there("ip link set far down")
                    if fault == "cut":
                        eventually(lambda: all(side.daemon.get("e").error for side in sides))
                    wire.there("ip link set far up")
                cured = time.monotonic()
                eventually(lambda: are_connected(*sides))
                slowest[fault] = max(slowest[fault], round(time.monotonic() - cured, 2))
                # More than can have been waiting in the slots.
                await_traffic(sides, SLOTS + 1)
            for side in sides:
                side.stop_sending()
            eventually(lambda: not any(side.daemon.reader("e").pending_count for side in sides))
            assert_true_fates(dialler, callee)
            assert_true_fates(callee, dialler)
        finally:
            for side in sides:
                side.kill()
    print(f"{len(rounds)} rounds, {len(dialler.read) + len(callee.read)} frames; "
          f"the longest until both were connected, in seconds: {slowest}")
