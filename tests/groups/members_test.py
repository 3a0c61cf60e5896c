"""A group deals each frame to one member, and again if that one leaves it."""

import asyncio
import concurrent.futures
import contextlib
import itertools
import os
import signal

import pytest
import rdmad

from tests.groups.dealing import (await_members, connect, join, lines_of, members, send,
                                  start_member)
from tests.support.harness import PATIENCE, Code, Daemon, eventually, finish, refused, start
from tests.support.raw_reader import RawReader

both_ways = pytest.mark.parametrize("payloads", ["shared", "stream"])


def take(member, count):
    return list(itertools.islice(member, count))


def test_members_in_every_language_share_the_frames(daemon):
    connect(daemon, slot_count=64)
    printing = [start_member(daemon.target, payloads) for payloads in ("shared", "stream")]
    printing.append(start(os.path.abspath("tests/groups/member_in_c"), daemon.target))
    watching = [daemon.start_ctl("watch", "cam", "--group=g", *flags)
                for flags in ([], ["--payload", "--in-stream"])]
    await_members(daemon, 5)
    sent = 0
    while not all(member.delivered_count for member in members(daemon)):
        send(daemon, range(sent, sent := sent + 20))
    daemon.client.stop_endpoint("cam")
    got = [sequence for each in printing for sequence, _ in lines_of(finish(each)[0])]
    got += [int(line.split()[0]) for each in watching for line in finish(each)[0].splitlines()
            if line.split()[0].isdigit()]
    assert sorted(got) == list(range(sent))
    group = daemon.reader("cam")
    assert (group.delivered_count, group.group.repeated_count) == (sent, 0)


@both_ways
def test_a_member_that_is_busy_leaves_the_frames_to_one_that_is_not(daemon, payloads):
    connect(daemon)
    send(daemon, range(200))
    with join(daemon, payloads=payloads) as slow, join(daemon, payloads=payloads) as fast:
        assert next(iter(slow)).sequence == 0
        assert [frame.sequence for frame in fast.frames(199)] == list(range(1, 200))
        eventually(lambda: [(each.delivered_count, each.held_count)
                            for each in members(daemon)] == [(0, 1), (199, 0)])
        assert daemon.reader("cam").pending_count == 200
    assert daemon.reader("cam").pending_count == 0


@both_ways
def test_it_holds_64_frames_at_most_and_those_come_again_marked(daemon, payloads):
    connect(daemon)
    send(daemon, range(100))
    first = join(daemon, payloads=payloads, release="manual", timeout=0.2)
    held = []

    def has_all():
        with pytest.raises(rdmad.DeadlineExceededError):
            for frame in first:
                held.append(frame)
        return len(held) >= 64

    eventually(has_all)
    assert len(held) == 64
    for index in (1, 0, 5):
        held[index].release()
    first.close()
    held.clear()
    await_members(daemon, 0)
    with join(daemon, payloads=payloads) as second:
        got = [(frame.sequence, frame.repeated) for frame in second.frames(98)]
    # A stream may have been dealt two more, for the two that were released.
    count = daemon.reader("cam").group.repeated_count
    assert 62 <= count <= (64 if payloads == "stream" else 62)
    assert got == [(sequence, sequence < 2 + count) for sequence in range(2, 100)]


@both_ways
@pytest.mark.parametrize("form", ["frames", "batches"])
def test_work_that_is_handed_on_is_released_by_other_threads(daemon, payloads, form):
    connect(daemon, slot_count=512)
    send(daemon, range(300))
    daemon.client.stop_endpoint("cam")

    def work(held):
        texts = [bytes(data) for data in (held if form == "batches" else [held.data])]
        held.release()
        return texts

    reading = getattr(daemon.client, form)("cam", group="g", release="manual", most_held=4,
                                           payloads=payloads, copy=False, timeout=PATIENCE)
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        texts = [text for texts in pool.map(work, reading) for text in texts]
    assert texts == [b"%d" % number for number in range(300)]
    eventually(lambda: daemon.reader("cam").delivered_count == 300)


@both_ways
def test_a_member_that_hangs_loses_its_frames_and_is_told(daemon, payloads):
    connect(daemon, slot_count=8)
    send(daemon, [0])
    hung = join(daemon, payloads=payloads, hold_timeout=0.2, copy=False)
    frames = iter(hung)
    stale = next(frames)
    with join(daemon, payloads=payloads) as other:
        assert [(frame.sequence, frame.repeated) for frame in other.frames(1)] == [(0, True)]
        for number in range(1, 20):
            send(daemon, [number])
            assert [bytes(frame.data) for frame in other.frames(1)] == [b"%d" % number]
    if payloads == "shared":
        with pytest.raises(rdmad.ReleasedError):
            stale.data
    with pytest.raises(rdmad.AbortedError, match="raise hold_timeout"):
        next(frames)


@both_ways
def test_one_that_says_it_is_alive_outlasts_one_that_does_not(daemon, payloads):
    connect(daemon)
    send(daemon, range(2))
    with join(daemon, payloads=payloads, hold_timeout=3) as alive:
        held = [next(iter(alive))]
        silent = join(daemon, payloads=payloads, hold_timeout=3.5)
        held.append(next(iter(silent)))
        eventually(lambda: alive.keep_alive() or len(members(daemon)) < 2)
        assert [member.name for member in members(daemon)] == [alive.attachment.member]
    silent.close()


@both_ways
def test_a_frame_that_keeps_killing_is_set_aside_and_no_other(daemon, payloads):
    connect(daemon)
    send(daemon, range(40))
    daemon.client.send("out", b"poison")
    send(daemon, range(41, 80))
    daemon.client.stop_endpoint("cam")
    got = set()
    for _ in range(4):
        got |= {sequence for sequence, _ in lines_of(
            finish(start_member(daemon.target, payloads), 9)[0])}
        await_members(daemon, 0)
    with pytest.warns(rdmad.LossWarning, match="frame 40 is set aside"), \
            join(daemon, payloads=payloads) as last:
        got |= {frame.sequence for frame in last}
    assert got == set(range(80)) - {40} and last.lost_count == 1
    group = daemon.reader("cam")
    assert (group.delivered_count, group.missed_count) == (79, 1)


@pytest.mark.parametrize("release", ["auto", "manual"])
def test_an_exception_counts_against_a_frame_and_leaving_in_order_does_not(daemon, release):
    def fail():
        for frame in daemon.client.frames("cam", group="g", release=release):
            1 / frame.sequence

    connect(daemon)
    send(daemon, range(1))
    daemon.client.stop_endpoint("cam")
    for _ in range(6):
        member = join(daemon, release=release)
        assert take(member, 1)[0].sequence == 0
        member.close()
        await_members(daemon, 0)
    for _ in range(4):
        with contextlib.suppress(ZeroDivisionError):
            fail()
        await_members(daemon, 0)
    with pytest.raises(rdmad.LossError, match="set aside"):
        list(daemon.client.frames("cam", group="g", on_loss="raise"))


@both_ways
def test_after_a_stop_an_idle_member_stays_for_what_another_may_leave(daemon, payloads):
    connect(daemon)
    send(daemon, range(1))
    stuck = start_member(daemon.target, pause=1000)
    eventually(lambda: [member.held_count for member in members(daemon)] == [1])
    daemon.client.stop_endpoint("cam")
    idle = [start_member(daemon.target, payloads) for _ in range(2)]
    await_members(daemon, 3)
    stuck.kill()
    stuck.communicate()
    assert lines_of("".join(finish(each)[0] for each in idle)) == [(0, True)]


def test_a_loss_reaches_the_group_once(daemon):
    connect(daemon, options={"counter_bits": "31:8"})
    group = [join(daemon, payloads=payloads, on_loss="ignore")
             for payloads in ("shared", "stream", "shared")]
    lost = []
    for member, number in zip(itertools.cycle(group), (0, 3, 4, 10, 11, 13)):
        send(daemon, [number])
        lost += [frame.lost_before for frame in member.frames(1)]
    daemon.client.stop_endpoint("cam")
    assert [list(member) for member in group] == [[]] * 3
    assert lost == [0, 2, 0, 5, 0, 1] and sum(member.lost_count for member in group) == 8


@both_ways
def test_a_loss_behind_a_members_last_frame_is_left_to_the_next(daemon, payloads):
    connect(daemon, options={"counter_bits": "31:8"})
    send(daemon, [0, 1, 2, 8, 9])
    daemon.client.stop_endpoint("cam")
    with join(daemon, payloads=payloads, on_loss="ignore") as first:
        assert len(list(first.frames(2))) == 2
    with join(daemon, payloads=payloads, on_loss="ignore") as second:
        assert len(list(second)) == 3
    assert (first.lost_count, second.lost_count) == (0, 5)


@both_ways
def test_a_loss_is_told_again_if_its_member_dies_with_it(daemon, payloads):
    connect(daemon, options={"counter_bits": "31:8"})
    send(daemon, [0, 4])
    with join(daemon, most_held=1) as first:
        assert len(list(first.frames(1))) == 1
    stuck = start_member(daemon.target, payloads, pause=1000)
    eventually(lambda: [member.held_count for member in members(daemon)] == [1])
    stuck.kill()
    stuck.communicate()
    daemon.client.stop_endpoint("cam")
    with pytest.warns(rdmad.LossWarning, match="lost .*3 frames"):
        assert [frame.sequence for frame in daemon.client.frames("cam", group="g")] == [1]


def test_one_that_waits_with_a_view_of_its_last_frame_has_not_hung(daemon):
    connect(daemon)
    send(daemon, range(2))
    with join(daemon, copy=False, hold_timeout=2, most_held=2) as member, \
            concurrent.futures.ThreadPoolExecutor() as pool:
        frames = iter(member)
        view = next(frames).data
        clock = join(daemon, hold_timeout=3)
        held = next(iter(clock))
        following = pool.submit(next, frames)
        assert (following.result().sequence, bytes(view)) == (held.sequence, b"0")
    clock.close()


@both_ways
def test_asyncio_members(daemon, payloads):
    connect(daemon, slot_count=16)

    async def member(client):
        return [frame.sequence async for frame in client.frames("cam", group="g",
                                                                payloads=payloads)]

    async def main():
        async with rdmad.aio.Client(daemon.target) as client:
            reading = asyncio.gather(member(client), member(client))
            await asyncio.to_thread(send, daemon, range(100))
            await client.stop_endpoint("cam")
            return await reading

    assert sorted(itertools.chain(*asyncio.run(main()))) == list(range(100))


def test_a_member_with_nothing_but_the_api(daemon):
    connect(daemon)
    send(daemon, range(3))
    member = RawReader(daemon, "cam", group="g", deal=True)
    assert member.take(1) == [(0, b"0")]
    member.say(release_count=1, deal=True)
    assert member.take(1)[0] == (1, b"1")
    member.say(release_before=2)
    with refused(Code.INVALID_ARGUMENT, "release_count"):
        next(member.stream)
    member.kill()
    assert daemon.reader("cam").delivered_count == 1


def test_what_cannot_work_is_refused_and_leaves_no_group(daemon):
    connect(daemon, readers=["disk"])
    for how, words in (({"group": "disk"}, "no group"),
                       ({"group": "", "reader": "g"}, "is a group"),
                       ({"group": "h", "reader": "r"}, "leave out reader"),
                       ({"group": "h", "lossy": True}, "lossless"),
                       ({"group": "h", "channels": [1]}, "channels"),
                       ({"group": "h", "most_held": 1025}, "1 to 1024"),
                       ({"group": "h", "hold_timeout": 0}, "above 0"),
                       ({"group": "../h"}, "group"), ({"release": "later"}, "manual")):
        for payloads in ("shared", "stream"):
            with pytest.raises(rdmad.Error, match=words):
                join(daemon, payloads=payloads, **how)
    assert [reader.name for reader in daemon.get("cam").readers] == ["disk", "g"]
    result = daemon.ctl("create", "other", "--reader=a", "--group=a")
    assert result.returncode and "both a reader and a group" in result.stderr


@both_ways
def test_deleting_a_group_ends_its_members(daemon, payloads):
    connect(daemon)
    send(daemon, range(2))
    frames = daemon.client.frames("cam", group="g", payloads=payloads, most_held=1)
    next(frames)
    with pytest.raises(rdmad.FailedPreconditionError, match="not released"):
        daemon.client.delete_reader("cam", "g")
    daemon.client.delete_reader("cam", "g", force=True)
    with pytest.raises(rdmad.AbortedError, match="deleted"):
        next(frames)
    assert not list(daemon.shm_dir.glob("*/*.group"))


def test_get_top_and_the_metrics_show_members_shares_and_lag():
    with Daemon("--metrics=127.0.0.1:0") as daemon:
        connect(daemon)
        send(daemon, range(6))
        with join(daemon, most_held=1) as one, join(daemon, most_held=1) as other:
            assert len(list(one.frames(3))) + len(list(other.frames(1))) == 4
            text = daemon.ctl("get", "cam").stdout
            assert "g (group of 2)" in text and "3 delivered (75%), 0 held" in text
            assert "cam: group g, lag 2, 2 members: 75% 25%" in daemon.ctl(
                "top", "--count=1", "--interval=100ms").stdout
            metrics, own = daemon.metrics(), 'endpoint="cam",reader="g"'
            assert metrics[f"group_members{{{own}}}"] == metrics[f"reader_lag_frames{{{own}}}"] == 2
            assert sorted(value for series, value in metrics.items()
                          if series.startswith("member_frames_total")) == [1, 3]
        daemon.delete_all()


def test_a_restart_repeats_nothing_that_a_member_on_this_host_holds_or_has_done(host, how):
    daemon = host.start()
    daemon.create("cam", groups=["g"], slot_count=16)
    host.send(*range(10))
    slow = join(daemon, most_held=1, copy=False, on_loss="ignore", release="manual")
    fast = join(daemon, on_loss="ignore")
    (kept,) = take(slow, 1)
    assert len(list(fast.frames(9))) == 9
    daemon = host.restart(how)
    host.send(10, 11)
    assert [(frame.sequence, frame.repeated) for frame in fast.frames(2)] == [(10, 0), (11, 0)]
    assert daemon.reader("cam").pending_count == 12 and bytes(kept.data) == b"0"
    kept.release()
    eventually(lambda: daemon.reader("cam").pending_count == 0)
    host.send(12)
    take(slow, 1)[0].release()
    eventually(lambda: daemon.reader("cam").delivered_count == 13)
    assert daemon.reader("cam").group.repeated_count == 0
    daemon.delete("cam")
    assert not host.files("*.group")


def test_a_member_keeps_its_frames_over_a_restart_only_while_it_is_alive(host):
    daemon = host.start()
    daemon.create("cam", groups=["g"])
    host.send(0, 1)
    alive, silent = (join(daemon, most_held=1, hold_timeout=seconds, on_loss="ignore",
                          release="manual") for seconds in (5, 5.5))
    held = take(alive, 1) + take(silent, 1)
    daemon = host.restart(signal.SIGKILL)
    with join(daemon, on_loss="ignore") as other, concurrent.futures.ThreadPoolExecutor() as pool:
        repeats = pool.submit(take, other, 1)
        eventually(lambda: alive.keep_alive() or repeats.done())
        assert repeats.result()[0].sequence == held[1].sequence
    with pytest.raises(rdmad.AbortedError, match="raise hold_timeout"):
        take(silent, 1)
    held[0].release()
    host.send(2)
    assert take(alive, 1)[0].sequence == 2


@both_ways
def test_the_frames_of_a_member_that_dies_with_the_daemon_come_again(host, payloads):
    daemon = host.start()
    daemon.create("cam", groups=["g"])
    host.send(0, 1)
    stuck = start_member(host.target, payloads, pause=1000)
    eventually(lambda: [member.held_count for member in members(daemon)] == [1])
    host.stop(signal.SIGKILL)
    stuck.kill()
    stuck.communicate()
    with join(host.start(), on_loss="ignore") as member:
        assert sorted((frame.sequence, frame.repeated)
                      for frame in member.frames(2)) == [(0, True), (1, False)]


def test_a_reload_adds_a_group_and_keeps_the_endpoint(tmp_path):
    path = tmp_path / "rdmad.yaml"
    entry = "endpoints: [{name: cam, address: 127.0.0.2, options: {udp_port: 0}, %s}]"
    path.write_text(entry % "readers: [a]")
    with Daemon(f"--config={path}") as daemon:
        before = daemon.get("cam").id
        path.write_text(entry % "groups: [a, b]")
        daemon.client.reload()
        after = daemon.get("cam")
        assert after.id == before
        assert sorted((each.name, each.HasField("group")) for each in after.readers) == [
            ("a", True), ("b", True)]
