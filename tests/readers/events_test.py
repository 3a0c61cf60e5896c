"""Readers are told of losses, failures and each other, in order with the frames."""

import contextlib
import json
import random
import re
import signal

import grpc
import pytest
import rdmad
from rdmad import EventKind

from tests.support.harness import (ENGINE, PATIENCE, Code, count, eventually, finish, refused,
                                   take_frames)
from tests.support.raw_reader import RawReader

COUNTED = {"counter_bits": "31:8"}


def send_numbered(daemon, *numbers):
    for number in numbers:
        daemon.send("out", payload=b"%d" % number, immediate=number << 8)


def reconnect(daemon):
    near, far = daemon.reset("in"), daemon.reset("out")
    daemon.connect("in", remote=far.local)
    near.local.ClearField("max_message_bytes")
    daemon.connect("out", remote=near.local)


def break_it(daemon):
    """With a message that no slot holds."""
    with pytest.raises(rdmad.Error):
        daemon.client.send("out", bytes(5000))


def kinds(events):
    return [event.kind for event in events]


@pytest.mark.parametrize("payloads", ["shared", "stream"])
def test_a_gap_is_on_the_next_frame_and_is_warned_of_at_once_and_in_sum(daemon, payloads):
    daemon.pair(options=COUNTED, readers=["r"])
    send_numbered(daemon, 10, 11, 15, 16, 18)
    reconnect(daemon)
    send_numbered(daemon, 25)
    reconnect(daemon)
    send_numbered(daemon, 0)
    with pytest.warns(rdmad.LossWarning) as caught:
        frames = list(daemon.client.frames("in", reader="r", count=7, payloads=payloads))
    assert [frame.lost_before for frame in frames] == [0, 0, 3, 0, 1, 6, 0]
    again = [EventKind.RESET, EventKind.CONNECTED]
    assert [kinds(frame.events) for frame in frames] == [
        [EventKind.CONNECTED], [], [EventKind.COUNTER_GAP], [], [EventKind.COUNTER_GAP],
        again + [EventKind.COUNTER_GAP], again + [EventKind.SENDER_RESTARTED]]
    assert re.match("'in': lost 3 frames: the sender's counter.*; look", str(caught[0].message))
    assert str(caught[-1].message).startswith("'in': in all, lost 10 frames")
    assert caught[0].filename == __file__
    assert f"{frames[0].kind} {frames[0].integrity!s} {frames[0].kind:d}" == "MESSAGE VERIFIED 1"


@pytest.mark.parametrize("form", ["frames", "batches"])
def test_raise_comes_after_the_frames_before_the_loss_and_costs_none_after_it(daemon, form):
    daemon.pair(options=COUNTED, readers=["r"])
    send_numbered(daemon, 2, 3, 7, 8)
    daemon.client.stop_endpoint("in")
    got = []

    def read():
        for item in getattr(subscription, form)():
            got.append((len(item) if form == "batches" else 1, item.lost_before))

    with daemon.client.subscribe("in", reader="r", on_loss="raise") as subscription:
        with pytest.raises(rdmad.LossError, match="lost 3 frames"):
            read()
        assert sum(size for size, _ in got) == 2
        read()
    assert [sum(column) for column in zip(*got)] == [4, 3]
    with pytest.raises(rdmad.InvalidArgumentError, match="on_loss"):
        daemon.client.frames("in", on_loss="shout")


def test_a_program_that_is_started_again_after_raising_gets_past_the_loss(daemon):
    daemon.pair(options=COUNTED, readers=["r"])
    send_numbered(daemon, 2, 7, 8)
    daemon.client.stop_endpoint("in")
    got = []
    for _ in range(2):
        with pytest.raises(rdmad.LossError, match="lost 4 frames"):
            got.extend(f.sequence for f in daemon.client.frames("in", reader="r", on_loss="raise"))
    got.extend(f.sequence for f in daemon.client.frames("in", reader="r", on_loss="raise"))
    assert got == [0, 1, 2]
    assert list(daemon.client.frames("in", reader="r", payloads="shared")) == []


def test_ctrl_c_as_a_batch_comes_costs_no_frame(daemon, monkeypatch):
    daemon.pair()
    with daemon.client.subscribe("in", timeout=PATIENCE) as subscription:
        daemon.send("out", payload=b"first")
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(subscription, "_unpack", lambda _: signal.raise_signal(signal.SIGINT))
            before = signal.signal(signal.SIGINT, signal.default_int_handler)
            try:
                next(subscription.frames())
            finally:
                signal.signal(signal.SIGINT, before)
        daemon.send("out", payload=b"second")
        assert [bytes(frame.data) for frame in subscription.frames(2)] == [b"first", b"second"]


@pytest.mark.parametrize("payloads", ["shared", "stream"])
def test_a_failure_ends_a_wait_and_is_in_each_timeout_until_it_is_over(daemon, payloads):
    daemon.pair()
    reconnect(daemon)
    waiting = daemon.client.frames("in", on_loss="raise", payloads=payloads, timeout=PATIENCE)
    break_it(daemon)
    with pytest.raises(rdmad.LossError, match="has failed"):
        next(waiting)

    def times_out_with(text):
        with pytest.raises(rdmad.DeadlineExceededError) as caught:
            next(late.frames())
        return text in str(caught.value)

    with daemon.client.subscribe("in", payloads=payloads, timeout=0.05) as late:
        with pytest.warns(rdmad.LossWarning, match="has failed"):
            eventually(lambda: times_out_with(daemon.get("in").error))
        assert times_out_with("has failed")
        daemon.reset("in")
        eventually(lambda: times_out_with("rdmactl get"))


def test_watch_frames_and_rdmactl_have_the_events(daemon):
    daemon.pair(options=COUNTED, readers=["text", "json"])
    stream = daemon.watch_frames("in")
    send_numbered(daemon, 2, 6)
    assert [frame.lost_before for frame in take_frames(stream, 2)[0]] == [0, 3]
    lines = daemon.ctl("watch", "in", "--reader=text", "--count=2").stdout.splitlines()
    assert [line[:19].rstrip() for line in lines if line[:2] == "--"] == [
        "-- a peer has conne", "-- lost 3 frames: t"]
    assert lines[-2].startswith("-- lost")
    batches = daemon.ctl("--json", "watch", "in", "--reader=json", "--count=2").stdout.splitlines()
    assert [(event["kind"], event["lostCount"]) for batch in batches
            for event in json.loads(batch)["events"]] == [("CONNECTED", "0"), ("COUNTER_GAP", "3")]


def test_a_reader_that_waits_for_another_is_told_which(daemon):
    daemon.create("cam", slot_count=4, readers=["asleep"])
    with daemon.client.subscribe("cam", timeout=0.05) as subscription:
        sender = daemon.start_pattern("cam", 6, 10)
        frames = []

        def is_told():
            with pytest.raises(rdmad.DeadlineExceededError) as caught:
                frames.extend(subscription.frames())
            return '"asleep" holds every slot' in str(caught.value)

        with pytest.warns(rdmad.BlockedWarning, match='"asleep"'):
            eventually(is_told)
    assert len(frames) == 4
    daemon.client.delete_reader("cam", "asleep", force=True)
    finish(sender)


def test_a_slip_in_a_readers_name_is_refused_unless_it_is_meant(daemon):
    daemon.pair(readers=["disk"])
    daemon.send("out")
    with pytest.raises(rdmad.NotFoundError, match='did you mean "disk"'):
        daemon.client.frames("in", reader="dsik")
    assert "--create-reader" in daemon.ctl("watch", "in", "--reader=dsik", "--count=0").stderr
    assert [reader.name for reader in daemon.get("in").readers] == ["disk"]
    assert list(daemon.client.frames("in", reader="dsik", create_reader=True, count=0)) == []
    daemon.ctl("watch", "in", "--reader=dusk", "--create-reader", "--count=0")
    assert len(daemon.get("in").readers) == 3


@pytest.mark.parametrize("size", [100, 10_000])
def test_without_a_counter_uc_tells_what_a_full_endpoint_has_dropped(daemon, size):
    daemon.pair(transport="UC", slot_bytes=size, slot_count=4, readers=["r"])
    for _ in range(10):
        daemon.send("out", payload=bytes(size))
    with daemon.client.subscribe("in", reader="r", on_loss="ignore") as subscription:
        if ENGINE == "soft":
            eventually(lambda: daemon.get("in").stats.drops["no_receive_posted"]
                       + daemon.get("in").stats.frame_count == 10)
        eventually(lambda: daemon.reader("in").blocking or daemon.send("out") is None)
        assert len(list(subscription.frames(4))) == 4
        eventually(lambda: daemon.send("out") and daemon.get("in").stats.frame_count > 4)
        (event,) = (event for event in next(subscription.frames()).events if event.is_loss)
    assert event.reason == "no_receive_posted"
    if ENGINE == "soft":
        assert event.lost_count >= 6 and event.certainty is rdmad.Certainty.EXACT
    else:
        assert event.certainty is rdmad.Certainty.UNCOUNTED


def test_uc_estimates_the_frames_that_the_network_has_lost(daemon):
    daemon.create("cam", "127.0.0.2", engine="SOFT", transport="UC", slot_bytes=10_000,
                  readers=["r"])
    daemon.ctl_json("send", "cam", "--from=127.0.0.3", "--count=300", "--size=10000", "--loss=5%",
                    "--seed=1", "--rate=2000")
    daemon.client.stop_endpoint("cam")
    frames = list(daemon.client.frames("cam", reader="r", on_loss="ignore"))
    numbers = [frame.immediate >> 8 for frame in frames]
    assert [frame.lost_before for frame in frames[1:]] == [
        number - before - 1 for before, number in zip(numbers, numbers[1:])]
    assert {event.certainty for frame in frames for event in frame.events if event.is_loss} == {
        rdmad.Certainty.ESTIMATED}


def test_a_stalled_stream_lets_go_of_a_deleted_endpoints_memory(daemon):
    daemon.create("cam", slot_bytes=1 << 20, slot_count=32)
    stalled = RawReader(daemon, "cam", include_payload=True, lossless=True)
    finish(daemon.start_pattern("cam", count(12, 30) if ENGINE == "soft" else 8, 1 << 20))
    daemon.delete("cam", force=True)
    eventually(lambda: not daemon.resources()["mappings"])
    with refused(Code.NOT_FOUND, "was deleted"):
        list(stalled.stream)


class Follower:
    """Checks each frame's `lost_before` against the sender's own numbers."""

    def __init__(self, daemon, **how):
        self.daemon, self.how = daemon, how
        self.numbers, self.told = {}, {}
        self.attach()

    def attach(self):
        self.subscription = self.daemon.client.subscribe("in", on_loss="ignore", timeout=0,
                                                         **self.how)

    def read(self, most=None):
        try:
            for frame in self.subscription.frames(most):
                assert bytes(frame.data) == b"%d" % (frame.immediate >> 8)
                self.numbers[frame.sequence] = frame.immediate >> 8
                # A frame that comes again has the same losses before it.
                assert self.told.setdefault(frame.sequence, frame.lost_before) == frame.lost_before
        except rdmad.DeadlineExceededError:
            pass

    def read_to_the_end(self):
        self.subscription._waiter._timeout = PATIENCE
        self.read()

    def die(self):
        """With a frame in hand."""
        try:
            frame = next(self.subscription.frames())
            self.told.setdefault(frame.sequence, frame.lost_before)
        except rdmad.DeadlineExceededError:
            pass
        self.subscription.close()
        self.attach()

    def has(self, number):
        self.read()
        return number in self.numbers.values()


@pytest.mark.parametrize("transport", ["RC", "UC"])
@pytest.mark.parametrize("seed", range(count(1, 10)))
def test_frames_and_losses_told_are_the_frames_sent(daemon, transport, seed):
    rng = random.Random(seed)
    daemon.pair(transport=transport, slot_count=8, options={**COUNTED, "receive_depth": 4})
    named = [Follower(daemon, reader="ring"), Follower(daemon, reader="stream", payloads="stream")]
    followers = named + [Follower(daemon), Follower(daemon, lossy=True),
                         Follower(daemon, lossy=True, payloads="stream")]
    first = number = 2
    send_numbered(daemon, first)
    for follower in followers:
        eventually(lambda: follower.has(first))

    def make_room():
        for follower in followers[:3]:
            follower.read()
        return all(reader.kind == reader.LOSSY or reader.pending_count < 8
                   for reader in daemon.get("in").readers)

    def is_blocked():
        return any(reader.blocking for reader in daemon.get("in").readers)

    def send_next():
        nonlocal number
        number += 1
        sending = daemon.start_send("out", payload=b"%d" % number, immediate=number << 8)
        # A device acknowledges a frame before the daemon sees it, so there may be no room for this
        # one though there seemed to be.
        while transport == "RC" and not sending.done():
            with contextlib.suppress(grpc.FutureTimeoutError):
                sending.result(timeout=0.5)
            if not sending.done() and is_blocked():
                make_room()
        sending.result()

    for _ in range(count(120, 1000)):
        step = rng.choice(["send"] * 12 + ["read"] * 2 + ["lose", "lose", "die", "reset", "break"])
        if step == "send":
            # A UC sender overruns the readers.
            if transport == "RC":
                eventually(lambda: not is_blocked() or make_room())
            send_next()
        elif step == "lose":
            number += rng.randint(1, 5)
        elif step == "read":
            rng.choice(followers).read(rng.randint(1, 10))
        elif step == "die":
            rng.choice(named).die()
        elif step == "break" and transport == "RC":
            reconnect(daemon)
            eventually(make_room)
            break_it(daemon)
            reconnect(daemon)
        else:
            reconnect(daemon)

    def arrives():
        eventually(make_room)
        before = daemon.get("in").stats.frame_count
        send_next()
        return daemon.get("in").stats.frame_count > before

    eventually(arrives)
    frame_count = daemon.client.stop_endpoint("in").stats.frame_count
    for follower in followers:
        follower.read_to_the_end()
        last = follower.numbers[frame_count - 1]
        assert len(follower.numbers) + sum(follower.told.values()) == last - first + 1
        follower.subscription.close()
    assert [len(follower.numbers) for follower in named] == [frame_count] * 2
