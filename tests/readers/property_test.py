"""Readers come, release, die and are deleted in a seeded random order, beside a model."""

import dataclasses
import random

import pytest
from rdmad import FailedPreconditionError

from tests.support.harness import count, eventually
from tests.support.raw_reader import RawReader

SLOTS = 8
CHANNELS = 3


def payload_of(sequence):
    return b"frame %d" % sequence


@dataclasses.dataclass
class Model:
    kind: str
    settled: int
    delivered: int = 0
    ignored: int = 0
    raw: RawReader | None = None
    channels: tuple = ()
    read_before: int = 0

    def wanted(self, start, end):
        return [s for s in range(start, end) if s % CHANNELS in (self.channels or range(CHANNELS))]


class World:
    def __init__(self, daemon, rng):
        self.daemon, self.rng = daemon, rng
        self.start()

    def start(self):
        self.daemon.pair(slot_count=SLOTS, readers=["a"])
        self.end, self.readers = 0, {"a": Model("named", 0)}

    def pick(self, condition):
        names = [name for name, model in self.readers.items() if condition(model)]
        return (name := self.rng.choice(names), self.readers[name]) if names else (None, None)

    def holders(self):
        return [model for model in self.readers.values() if model.kind != "lossy"]

    def send(self):
        room = min([model.settled + SLOTS - self.end for model in self.holders()] + [SLOTS])
        for _ in range(self.rng.randint(0, room)):
            self.daemon.send("out", payload=payload_of(self.end), immediate=self.end % CHANNELS)
            self.end += 1

    def attach(self):
        kind = self.rng.choice(["lossy", "lossless", "named"])
        channels = tuple(self.rng.sample(range(CHANNELS), self.rng.randrange(CHANNELS)))
        raw = RawReader(self.daemon, "in", lossless=kind != "lossy", channels=channels,
                        reader=self.rng.choice("ab") if kind == "named" else "")
        model = self.readers.setdefault(raw.attachment.reader, Model(kind, self.end))
        assert raw.attachment.first_sequence == model.settled
        model.raw, model.channels, model.read_before = raw, channels, model.settled

    def release(self):
        _, model = self.pick(lambda model: model.raw and model.kind != "lossy")
        if model:
            wanted = model.wanted(model.read_before, self.end)
            assert model.raw.take(len(wanted)) == [(s, payload_of(s)) for s in wanted]
            model.read_before = self.end
            held = model.wanted(model.settled, self.end)
            held = held[:self.rng.randint(0, len(held))]
            # The first is in the past, and the second was never sent.
            for sequence in [model.settled // 2, self.end + 1] + [s + 1 for s in held[-1:]]:
                model.raw.say(release_before=sequence)
            model.ignored += 1
            model.delivered += len(held)
            model.settled = held[-1] + 1 if held else model.settled

    def kill(self):
        name, model = self.pick(lambda model: model.raw)
        if model:
            model.raw.kill()
            model.raw = None
            if model.kind != "named":
                del self.readers[name]

    def delete_reader(self):
        name, model = self.pick(lambda _: True)
        if model:
            self.delete([model], lambda **how: self.daemon.client.delete_reader("in", name, **how))
            del self.readers[name]

    def delete_endpoint(self):
        if self.rng.random() < 0.3:
            self.delete(self.holders(),
                        lambda **how: self.daemon.client.delete_endpoint("in", **how))
            self.daemon.delete("out")
            self.start()

    def delete(self, models, call):
        pending = any(model.kind != "lossy" and model.settled < self.end for model in models)
        if pending:
            with pytest.raises(FailedPreconditionError):
                call()
        call(force=pending)

    def reset(self):
        self.daemon.reset("in")
        self.daemon.connect("out", peer={"target": self.daemon.target, "name": "in"}, replace=True)

    def agrees(self):
        endpoint = self.daemon.get("in")
        for r in endpoint.readers:
            assert endpoint.stats.frame_count - r.start_sequence == (
                r.delivered_count + r.filtered_count + r.missed_count + r.pending_count)
        for model in self.holders():
            if model.raw:
                model.settled = (model.wanted(model.settled, self.end) + [self.end])[0]
        real = {r.name: (r.attached, r.kind == r.LOSSY or (
            r.delivered_count, r.missed_count, r.pending_count, r.ignored_release_count))
            for r in endpoint.readers}
        return endpoint.stats.frame_count == self.end and real == {
            name: (bool(m.raw), m.kind == "lossy" or (m.delivered, 0, self.end - m.settled,
                                                      m.ignored))
            for name, m in self.readers.items()}


@pytest.mark.parametrize("seed", range(count(2, 10)))
def test_every_sum_stays_true_and_every_slot_comes_back(daemon, seed):
    rng = random.Random(seed)
    world = World(daemon, rng)
    steps = [world.send, world.release] * 3 + [world.attach] * 2 + [
        world.kill, world.reset, world.delete_reader, world.delete_endpoint]
    for _ in range(count(100, 500)):
        rng.choice(steps)()
        eventually(world.agrees)

    while world.readers:
        world.delete_reader()
    last = RawReader(daemon, "in", lossless=True)
    sequences = range(world.end, world.end + SLOTS)
    for sequence in sequences:
        daemon.send("out", payload=payload_of(sequence))
    eventually(lambda: daemon.reader("in").blocking)
    assert last.take(SLOTS) == [(sequence, payload_of(sequence)) for sequence in sequences]
