"""What the next daemon brings back, whichever way the last one has ended."""

import os
import shutil
import signal
import socket
import struct

import pytest
import rdmad
from rdmad import Certainty, EventKind

from tests.support.harness import (ENGINE, FAR, NEAR, PATIENCE, RDMAD, Daemon, Endpoint, eventually,
                                   finish, run)


def take(daemon, count, reader="disk", name="cam"):
    return list(daemon.client.frames(name, reader=reader, count=count, on_loss="ignore",
                                     timeout=PATIENCE))


def texts(frames):
    return [(frame.sequence, int(bytes(frame.data))) for frame in frames]


def restarts(frame):
    return [event for event in frame.events if event.kind is EventKind.DAEMON_RESTARTED]


def test_an_endpoint_comes_back_with_its_frames_and_readers(host, how):
    daemon = host.start()
    before = daemon.create("cam", slot_count=8, readers=["disk", "gone"],
                           options={"counter_bits": "31:8"})
    daemon.create("plain")
    daemon.create("deleted", readers=["disk"])
    daemon.delete("deleted")
    daemon.client.delete_reader("cam", "gone")
    host.send(*range(6))
    assert len(take(daemon, 5)) == 5
    daemon.client.subscribe("cam", reader="late").close()
    host.send(*range(6, 11))

    daemon = host.restart(how)
    (after,) = daemon.list()
    assert (after.id, after.state, after.stats.frame_count) == (before.id, Endpoint.INIT, 11)
    assert {reader.name: (reader.start_sequence, reader.pending_count)
            for reader in after.readers} == {"disk": (0, 6), "late": (6, 5)}
    assert daemon.create("cam", slot_count=8, readers=["disk", "gone"],
                         options={"counter_bits": "31:8"}).id == before.id
    assert texts(take(daemon, 5, "late")) == [(n, n) for n in range(6, 11)]

    # It has only two free slots, and the sender's counter is still followed.
    host.send(14, 15)
    frames = take(daemon, 8)
    assert texts(frames) == [(n, n) for n in range(5, 11)] + [(11, 14), (12, 15)]
    (event,) = restarts(frames[6])
    unsure = ENGINE == "verbs" and how == signal.SIGKILL
    assert event.certainty is (Certainty.UNCOUNTED if unsure else Certainty.EXACT)
    assert [frame.lost_before for frame in frames] == [0] * 6 + [3, 0]

    daemon.delete("cam", force=True)
    host.stop()
    assert not list(host.shm_dir.iterdir())


def test_a_clean_stop_lets_readers_drain_and_keeps_only_what_is_pending(host):
    daemon = host.start()
    pages = {"page_bytes": 1 << 16, "page_count": 16, "remote_write": True}
    for name in ("drained", "waiting"):
        daemon.create(name, readers=["disk"], region=pages)
    daemon.create("unnamed")
    slow = daemon.client.subscribe("drained", reader="disk", restart_timeout=0)
    stalled = daemon.client.subscribe("unnamed")
    for name in ("drained", "waiting", "unnamed"):
        host.send(0, 1, 2, name=name)
    waiting = daemon.get("waiting").id

    daemon.process.terminate()
    eventually(lambda: "stopping on SIGTERM" in daemon.log())
    assert len(list(slow.frames(3))) == 3
    log = host.stop()
    assert 'waiting: keeping 3 frames for reader "disk"' in log and "drained: keeping" not in log
    assert 'unnamed: discarding 3 frames that reader "#1"' in log and "2 endpoints are kept" in log
    assert [file.name for file in host.files() if file.stat().st_size > 20_000] == [
        f"{waiting}.region", f"{waiting}.slots"]
    stalled.close()

    daemon = host.start()
    host.send(3, name="drained")
    (frame,) = take(daemon, 1, name="drained")
    assert frame.sequence == 3 and restarts(frame)


@pytest.mark.parametrize("pending", [0, 5])
def test_udp_capture_resumes_and_counts_what_it_has_missed(host, how, pending):
    daemon = host.start()
    endpoint = daemon.client.create_endpoint(
        "cam", transport="udp", engine="soft", destinations=["127.0.0.2:0"], readers=["disk"],
        slot_bytes=100, slot_count=8, options={"counter_bytes": 2, "counter_byte_order": "little"})
    target = "127.0.0.2", int(endpoint.destinations[0].rsplit(":")[1])
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as out:
        def send(*numbers):
            # One that is too large makes the slots change places.
            for number in numbers:
                out.sendto(struct.pack("<H", number).ljust(101 if number % 3 == 2 else 9), target)

        send(*range(10, 18))
        eventually(lambda: daemon.get("cam").stats.drops["too_large"] == 3)
        frames = take(daemon, 5 - pending)
        host.stop(how)
        send(18, 19)
        daemon = host.start()
        assert daemon.get("cam").destinations == endpoint.destinations
        send(21, 22, 23, 24)
        eventually(lambda: daemon.get("cam").stats.frame_count == 8)
        frames += take(daemon, pending + 3)

    assert [(int(frame.data[:2].view("<u2")[0]), frame.lost_before) for frame in frames] == [
        (10, 0), (12, 1), (13, 0), (15, 1), (16, 0), (21, 4), (22, 0), (24, 1)]
    assert restarts(frames[5])[0].is_loss and frames[0].source[0] == "127.0.0.1"


def test_pages_and_regions_stay_and_a_uc_sender_goes_on_if_it_can(host, how):
    region = {"name": "shared", "page_bytes": 256, "page_count": 4, "remote_write": True}
    daemon = host.start()
    daemon.create("maker", region=region)
    before = daemon.create("cam", transport="UC", readers=["disk"], region={"name": "shared"})
    daemon.delete("maker")
    with Daemon() as sender:
        daemon.connect("cam", remote=sender.create("out", FAR, transport="UC").local)
        sender.connect("out", remote=before.local)

        def write(page):
            sender.client.write("out", bytes([page + 1]) * 256, remote_offset=256 * page,
                                immediate=page << 8)
            eventually(lambda: daemon.get("cam").stats.frame_count == page + 1)

        write(0)
        daemon = host.restart(how)
        after = daemon.get("cam")
        assert bytes(daemon.client.map_region("cam")[255:257]) == b"\1\0"
        if ENGINE == "soft":
            assert (after.state, after.local.qpn, after.local.rkey, after.local.udp_port) == (
                Endpoint.RTS, before.local.qpn, before.local.rkey, before.local.udp_port)
        else:
            assert after.state == Endpoint.INIT
            daemon.connect("cam", remote=sender.reset("out").local)
            sender.connect("out", remote=after.local)
        write(1)
    frames = take(daemon, 2)
    assert [bytes(frame.data) for frame in frames] == [b"\1" * 256, b"\2" * 256]
    assert restarts(frames[1])[0].certainty is Certainty.UNCOUNTED
    daemon.delete("cam")
    assert not host.files("*.region")


@pytest.mark.parametrize("dials", ["sender", "receiver"])
def test_a_link_heals(host, how, dials):
    daemon = host.start()
    daemon.create("cam", readers=["disk"])
    with Daemon() as sender:
        sender.create("out", FAR)
        if dials == "sender":
            sender.dial("out", daemon, "cam")
        else:
            daemon.dial("cam", sender, "out")
        sender.send("out", payload=b"0")
        daemon = host.restart(how)
        eventually(lambda: daemon.get("cam").state == sender.get("out").state == Endpoint.RTS
                   and sender.get("out").remote.psn == daemon.get("cam").local.psn)
        sender.send("out", payload=b"1")
    assert texts(take(daemon, 2)) == [(0, 0), (1, 1)]


def test_a_stopped_endpoint_stays_stopped(host, how):
    daemon = host.start()
    daemon.create("cam", readers=["disk"])
    host.send(0, 1)
    daemon.client.stop_endpoint("cam")
    daemon = host.restart(how)
    assert daemon.get("cam").state == Endpoint.STOPPED
    assert texts(take(daemon, None)) == [(0, 0), (1, 1)]
    assert host.restart(how).create("cam", readers=["disk"]).state == Endpoint.INIT


def test_a_start_that_ends_before_it_has_connected_forgets_no_peer(host, tmp_path):
    daemon = host.start()
    daemon.create("cam", readers=["disk"], region={"name": "early", "size_bytes": 64})
    with Daemon() as sender:
        sender.create("out", FAR)
        daemon.dial("cam", sender, "out")
        host.stop(signal.SIGKILL)
        (tmp_path / "bad.yaml").write_text("endpoints: [{name: huge, slot_bytes: 1GiB}]")
        failed = run(RDMAD, f"--config={tmp_path}/bad.yaml", f"--listen={host.target}",
                     f"--shm-dir={host.shm_dir}", "--max-memory=64MiB")
        assert failed.returncode == 1 and "cam: INIT" in failed.stderr
        host.start().await_link("cam")


def test_a_start_waits_for_a_daemon_that_is_stopping(host):
    daemon = host.start()
    daemon.create("cam", readers=["disk"])
    host.send(0)
    with daemon.client.subscribe("cam", reader="disk", restart_timeout=0):
        daemon.process.terminate()
        eventually(lambda: not os.path.exists(host.target.removeprefix("unix:")))
        assert host.start().reader("cam").pending_count == 1
    assert daemon.process.wait(PATIENCE) == 0


@pytest.mark.parametrize("has_named_pending", [True, False])
def test_an_unnamed_readers_views_stay_right(host, how, has_named_pending):
    daemon = host.start()
    daemon.create("cam", slot_count=4, readers=["disk"])
    unnamed = daemon.client.frames("cam", copy=False)
    host.send(0, 1)
    view = next(unnamed).data
    take(daemon, 1 if has_named_pending else 2)
    daemon = host.restart(how)
    for first in (2, 5):
        host.send(*range(first, first + 3))
        take(daemon, 3)
    assert bytes(view) == b"0"
    with pytest.raises(rdmad.UnavailableError):
        assert [bytes(frame.data) for frame in unnamed] == [b"1"]


def test_releases_are_noted_without_a_word_from_the_reader(host):
    daemon = host.start()
    daemon.create("cam", readers=["disk"])
    host.send(0, 1, 2)
    with daemon.client.subscribe("cam", reader="disk") as subscription:
        assert len(list(subscription.frames(2))) == 2
        eventually(lambda: struct.unpack_from("<Q", host.files("*.readers")[0].read_bytes(), 96)
                   == (2,))
        host.stop(signal.SIGKILL)
    assert host.start().reader("cam").pending_count == 1


def test_a_folder_that_is_removed_is_made_again(host):
    daemon = host.start()
    daemon.create("cam", readers=["disk"], region={"size_bytes": 4096, "local_write": True})
    daemon.client.map_region("cam", writable=True)[0] = 7
    host.send(0)
    shutil.rmtree(host.shm_dir)
    daemon.create("new")
    with daemon.client.subscribe("new") as subscription:
        assert subscription.reads_ring
    eventually(lambda: "has been made again" in daemon.log())
    host.send(1)
    daemon = host.restart()
    assert texts(take(daemon, 2)) == [(0, 0), (1, 1)] and daemon.client.map_region("cam")[0] == 7


def test_the_name_decides_which_daemon_is_the_next(host):
    host.flags = ("--name=one",)
    daemon = host.start()
    daemon.create("cam", readers=["disk"])
    host.send(0)
    twin = run(RDMAD, "--name=one", "--listen=127.0.0.1:0", f"--shm-dir={host.shm_dir}")
    assert twin.returncode == 1 and "give another --name" in twin.stderr
    host.flags = ("--name=two",)
    daemon = host.restart()
    assert not daemon.list()
    eventually(lambda: 'another name or user ("one"' in daemon.log())
    with Daemon("--name=one", shm_dir=host.shm_dir) as elsewhere:
        assert texts(take(elsewhere, 1)) == [(0, 0)]
    assert "name" in run(RDMAD, "--name=../x", "--check").stderr


def test_a_daemon_with_no_lasting_address_says_what_it_discards():
    with Daemon() as daemon:
        daemon.create("cam", NEAR, readers=["disk"])
        finish(daemon.start_pattern("cam", 3, 8))
    assert 'discarding 3 frames that reader "disk"' in daemon.log() and "--name" in daemon.log()
