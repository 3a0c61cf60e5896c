"""Pages as frames for each kind of reader, and the emulators."""

import json

from rdmad import Integrity, Kind

from tests.support.harness import FAR, eventually, finish, pattern

PAGES = {"page_bytes": 1000, "page_count": 4, "remote_write": True}


def test_every_way_of_reading_gives_pages_notices_and_messages_in_order(daemon):
    client = daemon.client
    daemon.pair(region={**PAGES, "page_count": 8})
    ways = [client.frames("in", count=4, payloads=payloads, lossy=lossy)
            for payloads in ("shared", "stream") for lossy in (False, True)]
    batches = client.batches("in", count=4)
    watch = daemon.start_ctl("--json", "watch", "in", "--count=4", "--payload")
    watch.stdout.readline()
    client.write("out", b"c" * 1000, remote_offset=2000, immediate=2 << 8 | 5)
    client.send("out", b"message")
    client.write("out", b"d" * 1000, remote_offset=3000, immediate=3 << 8)
    client.write("out", b"lost", immediate=8 << 8)
    expected = [(Kind.PAGE, b"c" * 1000), (Kind.MESSAGE, b"message"), (Kind.PAGE, b"d" * 1000),
                (Kind.NOTICE, b"")]
    for frames in ways:
        assert [(frame.kind, bytes(frame.data)) for frame in frames
                if frame.integrity is Integrity.VERIFIED] == expected
    assert [(batch.kind, bytes(row)) for batch in batches for row in batch.array()] == expected
    lines = finish(watch)[0].splitlines()
    shown = [frame for line in lines for frame in json.loads(line)["frames"]]
    assert [(f["kind"], f["offsetBytes"], len(f["payload"])) for f in shown] == [
        ("PAGE", "2000", 1336), ("MESSAGE", "4096", 12), ("PAGE", "3000", 1336), ("NOTICE", "0", 0)]
    assert daemon.get("in").stats.drops["unknown_page"] == 1


def test_recorded_pages_are_replayed_as_pages(daemon, tmp_path):
    for name in ("cam", "again"):
        daemon.create(name, profile="holoscan", region={"page_count": 4}, readers=["r"],
                      options={"frame_bytes": 9000, "check_frame_crc": True})
    daemon.ctl_json("send", "cam", f"--from={FAR}", "--count=3", "--rate=200")
    path = str(tmp_path / "run.dat")
    daemon.ctl_json("record", "cam", path, "--reader=r", "--count=3")
    assert daemon.ctl_json("replay", path, "again", f"--from={FAR}")["frameCount"] == 3
    replayed = [(frame.kind, frame.integrity, frame.metadata.frame_number, bytes(frame.data[:9000]))
                for frame in daemon.client.frames("again", reader="r", count=3)]
    assert replayed == [(Kind.PAGE, Integrity.VERIFIED, n, pattern(n << 8, 9000)) for n in range(3)]


def test_on_uc_a_reader_that_holds_every_slot_is_said_to_cost_frames(daemon):
    daemon.create("cam", transport="UC", slot_count=4, readers=["r"])
    daemon.ctl_json("send", "cam", f"--from={FAR}", "--count=40", "--size=8", "--rate=200")
    eventually(lambda: "SLOT, so new frames are dropped" in daemon.ctl("get", "cam").stdout)


def test_on_rc_fewer_slots_than_pages_keep_a_held_page_from_the_sender(daemon):
    daemon.create("cam", region=PAGES, slot_count=3, readers=["r"])
    sender = daemon.start_pattern("cam", 40, 1000, "--write")
    eventually(lambda: daemon.reader("cam").blocking)
    assert daemon.ctl_json("watch", "cam", "--reader=r", "--count=40", "--verify",
                           "--quiet")["damagedCount"] == 0
    finish(sender)
    assert daemon.get("cam").stats.reused_page_count == 0


def test_the_surf_emulator_wraps_its_counter(daemon):
    daemon.create("cam", profile="surf", readers=["r"], options={"counter_modulus": 7})
    daemon.ctl_json("send", "cam", f"--from={FAR}", "--count=20", "--channel=3")
    assert [(f.immediate, bytes(f.data)) for f in daemon.client.frames("cam", reader="r", count=20)
            ] == [(n % 7 << 8 | 3, pattern(n % 7 << 8, 4096)) for n in range(20)]
    stats = daemon.get("cam").stats
    assert (stats.counter_gap_count, stats.counter_backward_count) == (0, 0)


def test_the_holoscan_emulator_fills_pages_that_pass_their_crc(daemon):
    daemon.create("cam", profile="holoscan", region={"page_count": 8}, readers=["r", "ctl"],
                  options={"frame_bytes": 3000})
    assert daemon.ctl_json("send", "cam", f"--from={FAR}", "--count=8", "--size=2900",
                           "--rate=200")["frameCount"] == 8
    for number, frame in enumerate(daemon.client.frames("cam", reader="r", count=8)):
        metadata = frame.metadata
        assert (frame.integrity, metadata.frame_number) == (Integrity.VERIFIED, number)
        assert frame.immediate == metadata.psn % 2**20 << 12 | number
        assert bytes(frame.data[:metadata.written_bytes]) == pattern(number << 8, 2900)
    daemon.ctl_json("watch", "cam", "--reader=ctl", "--count=8", "--verify", "--quiet")
