"""State that cannot be brought back is told of and stays, and `rdmactl leftovers` gets at it."""

import json
import os
import pathlib
import random
import shutil
import signal
import socket
import struct

import pytest
import rdmad

from tests.support.harness import ENGINE, NEAR, RDMAD, count, eventually, finish, pattern, run

FIXTURE = pathlib.Path("tests/restarts/state_1")


def listed(host):
    result = host.leftovers("--json")
    assert result.returncode == 0, result.stderr
    return {each["name"]: each for each in json.loads(result.stdout)["leftovers"]}


def saved(host, folder, status=0):
    result = host.leftovers(f"--save={folder}")
    assert result.returncode == status, result.stderr
    (path,) = folder.glob("*.dat")
    return [bytes(frame.data) for frame in rdmad.open_recording(path, on_loss="ignore")]


def overwrite(path, offset, content):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(content)


@pytest.fixture
def left(host):
    """Frames 1 and 2 of "cam" are pending, and the daemon has been killed."""
    daemon = host.start()
    daemon.create("cam", slot_count=4, slot_bytes=64, readers=["disk"])
    host.send(0, 1, 2)
    list(daemon.client.frames("cam", reader="disk", count=1))
    assert listed(host) == {}
    host.stop(signal.SIGKILL)
    return host


def test_the_command_lists_saves_and_discards(left, tmp_path):
    assert (listed(left)["cam"]["pendingCount"], listed(left)["cam"]["readers"]) == (2, {"disk": 2})
    assert "disk: 2" in left.leftovers().stdout
    before = left.files()
    for arguments, words in ((["--discard"], "add --save=DIR, or --force"),
                             (["other", "--discard"], "nothing is left of"),
                             (["--discard", "--save=/dev/null/x"], "cannot make")):
        result = left.leftovers(*arguments)
        assert result.returncode == 1 and words in result.stderr
    assert saved(left, tmp_path) == [b"1", b"2"]
    assert "exists" in left.leftovers("--discard", f"--save={tmp_path}").stderr
    assert left.leftovers("--name=other", "--discard", "--force").returncode == 0
    assert left.files() == before
    assert left.leftovers("cam", "--discard", "--force").returncode == 0
    assert not list(left.shm_dir.iterdir()) and left.leftovers().stdout == "nothing is left\n"


@pytest.mark.parametrize("ending, offset, content, words, frames", [
    ("endpoint", 40, b"\xff", "fails its checksum", [b"1", b"2"]),
    ("endpoint", 8, struct.pack("<I", 99), "format version 99", [b"1", b"2"]),
    ("endpoint", None, None, "is missing", [b"1", b"2"]),
    ("readers", 24, b"x", "fails its checksum", [b"0", b"1", b"2"]),
    ("readers", None, None, "is missing", [b"0", b"1", b"2"]),
    ("slots", 256 + 64, b"\2", "no ring of this endpoint", None),
    ("slots", 256 + 64 + 37, b"\x12", "no ring of this endpoint", None),
    ("slots", 256 + 64 + 256 + 32 + 19, b"\x7f", "descriptor of frame 1", None),
    ("slots", None, None, "No such file", None)])
def test_damaged_state_is_set_aside(left, tmp_path, ending, offset, content, words, frames):
    (file,) = left.files(f"*.{ending}")
    whole = file.read_bytes()
    file.unlink() if content is None else overwrite(file, offset, content)
    before = {path: path.read_bytes() for path in left.files("[0-9]*")}
    daemon = left.start()
    eventually(lambda: "cannot bring it back" in daemon.log())
    assert words in daemon.log() and not daemon.list()
    daemon.create("other", readers=["disk"])
    (leftover,) = listed(left).values()
    assert words in leftover["problem"]
    if frames:
        assert saved(left, tmp_path) == frames
    else:
        assert left.leftovers(f"--save={tmp_path}").returncode == 1
    left.stop()
    assert all(path.read_bytes() == content for path, content in before.items())

    file.write_bytes(whole)
    daemon = left.start()
    assert daemon.reader("cam").pending_count == 2 and listed(left) == {}


def test_random_damage_never_skips_a_frame_or_harms_the_daemon(left):
    rng = random.Random(16)
    whole = {path: path.read_bytes() for path in left.files("[0-9]*")}
    for _ in range(count(25, 500) if ENGINE == "soft" else count(2, 20)):
        file = rng.choice(list(whole))
        # Nothing vouches for a payload in its slot, and the trailer's `oldest` stands once.
        start, stop = (256 + 16, 1100) if file.suffix == ".slots" else (0, len(whole[file]))
        if rng.random() < 0.2:
            os.truncate(file, rng.randrange(stop))
        else:
            overwrite(file, rng.randrange(start, stop), rng.randbytes(rng.choice([1, 8])))
        assert left.leftovers().returncode == 0
        daemon = left.start()
        if daemon.list():
            assert daemon.reader("cam").delivered_count <= 1
            total = daemon.client.stop_endpoint("cam").stats.frame_count
            frames = list(daemon.client.frames("cam", reader="disk", on_loss="ignore"))
            assert [frame.sequence for frame in frames][-1:] == [total - 1][:len(frames)]
        else:
            assert listed(left)
        left.stop(signal.SIGKILL)
        for path in left.files("[0-9]*"):
            path.unlink()
        for path, content in whole.items():
            path.write_bytes(content)


def test_a_changed_configuration_takes_no_frame_with_it(host, tmp_path):
    def restart(**slot_counts):
        (tmp_path / "rdmad.yaml").write_text(json.dumps({"endpoints": [
            {"name": name, "address": NEAR, "slot_count": slots, "readers": ["disk"],
             "options": {"udp_port": 0}} for name, slots in slot_counts.items()]}))
        host.flags = (f"--config={tmp_path}/rdmad.yaml",)
        daemon = host.restart() if host.daemon else host.start()
        return {endpoint.name: endpoint.id for endpoint in daemon.list()}

    first = restart(same=4, changed=4, gone=4, idle=4, stopped=4)
    for name in ("same", "changed", "gone"):
        host.send(0, name=name)
    host.daemon.client.stop_endpoint("stopped")
    second = restart(same=4, changed=8, stopped=4)
    assert {name: second[name] == first[name] for name in second} == {
        "same": True, "changed": False, "stopped": False}
    assert {name: each["problem"] for name, each in listed(host).items()} == {
        "changed": "the configuration has other settings for it now",
        "gone": "the configuration no longer has it"}
    eventually(lambda: "with 1 pending frames" in host.daemon.log())

    assert host.leftovers("gone", "--discard", "--force").returncode == 0
    third = restart(same=4, changed=4)
    assert third == {name: first[name] for name in ("same", "changed")} and not listed(host)
    assert host.daemon.reader("changed").pending_count == 1


def declare(host, *endpoints):
    file = host.shm_dir.parent / "rdmad.yaml"
    file.write_text(json.dumps({"endpoints": endpoints}))
    host.flags = (f"--config={file}",)


def test_other_readers_or_no_configuration_keep_the_endpoint(host):
    cam = {"name": "cam", "address": NEAR, "options": {"udp_port": 0}}
    declare(host, {**cam, "readers": ["disk", "done"]})
    first = host.start().get("cam").id
    host.flags = ()
    assert host.restart().get("cam").id == first
    host.send(0)
    list(host.daemon.client.frames("cam", reader="done", count=1))
    declare(host, {**cam, "readers": ["new"]})
    after = host.restart().get("cam")
    assert (after.id, {reader.name: reader.pending_count for reader in after.readers}) == (
        first, {"disk": 1, "new": 0})


def test_a_port_that_is_taken_costs_no_endpoint_and_no_start(host):
    first = host.start().client.create_endpoint(
        "old", transport="udp", engine="soft", destinations=["127.0.0.2:0"], readers=["r"])
    host.stop()
    (target,) = first.destinations
    declare(host, {"name": "new", "transport": "udp", "destinations": [target], "readers": ["r"]})
    new = host.start().get("new").id
    host.stop()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.2", int(target.rsplit(":")[1])))
        assert run(RDMAD, *host.flags, f"--listen={host.target}",
                   f"--shm-dir={host.shm_dir}").returncode == 1
    assert host.start().get("new").id == new


def test_one_that_is_set_aside_keeps_a_region_that_it_shares(host, tmp_path):
    daemon = host.start()
    region = {"name": "r", "page_bytes": 64, "page_count": 4, "remote_write": True}
    aside = daemon.create("cam", readers=["disk"], region=region).id
    daemon.create("other", readers=["disk"], region=region)
    finish(daemon.start_pattern("cam", 2, 64, "--write"))
    host.stop()
    (cursors,) = host.files(f"{aside}.readers")
    whole = cursors.read_bytes()
    overwrite(cursors, 0, b"?")
    host.start().delete("other")
    host.stop()
    cursors.write_bytes(whole)
    assert saved(host, tmp_path) == [pattern(n << 8, 64) for n in range(2)]


def test_one_that_there_is_no_room_for_comes_back_when_there_is(host):
    daemon = host.start()
    daemon.create("cam", readers=["disk"], region={"size_bytes": 4096})
    host.send(0)
    host.flags = ("--max-memory=1MiB",)
    assert not host.restart().list() and "--max-memory" in listed(host)["cam"]["problem"]
    host.flags = ()
    assert host.restart().reader("cam").pending_count == 1


def test_state_1_as_it_was_first_written(host):
    folder = host.shm_dir / f"rdmad-state-{os.geteuid()}-old"
    folder.mkdir()
    for file in FIXTURE.iterdir():
        shutil.copyfile(file, folder / file.name)
    host.flags = ("--name=old",)
    daemon = host.start()
    assert {e.name: (e.stats.frame_count, e.readers[0].pending_count) for e in daemon.list()} == {
        "messages": (6, 3), "pages": (2, 2), "parked": (2, 0), "udp": (2, 2)}

    def read(name, many):
        return list(daemon.client.frames(name, reader="disk", count=many, on_loss="ignore"))

    assert [(f.sequence, bytes(f.data), f.lost_before) for f in read("messages", 3)] == [
        (3, b"3", 0), (4, b"7", 3), (5, b"8", 0)]
    assert [(bytes(f.data), f.integrity) for f in read("pages", 2)] == [
        (bytes([n]) * 64, rdmad.Integrity.VERIFIED) for n in (1, 2)]
    assert [(bytes(f.data), f.lost_before, f.source[0]) for f in read("udp", 2)] == [
        (b"one", 0, "127.0.0.1"), (b"two", 1, "127.0.0.1")]
