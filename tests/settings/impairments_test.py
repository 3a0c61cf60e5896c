"""The emulators with seeded faults."""

import pytest
from rdmad import Integrity

from tests.support.harness import FAR, eventually, pattern

FAULTS = ["--loss=2%", "--duplicate=0.02", "--reorder=0.02", "--corrupt=0.02"]


def test_surf_gets_every_frame_through_all_of_them(daemon):
    daemon.create("cam", profile="surf", readers=["r"])
    sent = daemon.ctl_json("send", "cam", f"--from={FAR}", "--count=200", "--seed=1", *FAULTS)
    assert all(sent[f"{fault}PacketCount"] for fault in ("lost", "duplicated", "corrupted"))
    daemon.ctl_json("watch", "cam", "--reader=r", "--count=200", "--verify", "--quiet")
    stats = daemon.get("cam").stats
    assert stats.drops["bad_icrc"] > 0
    assert (stats.frame_count, stats.counter_gap_count, stats.counter_backward_count) == (200, 0, 0)


def holoscan_run(daemon, name, *flags, **options):
    """Few enough packets for any socket buffer. Returns each frame's integrity and true state."""
    daemon.create(name, profile="holoscan", region={"page_count": 20}, readers=["r"],
                  options={"frame_bytes": 3000, **options})
    sent = daemon.ctl_json("send", name, f"--from={FAR}", "--count=20", *flags)
    eventually(lambda: daemon.get(name).stats.frame_count)
    daemon.client.stop_endpoint(name)
    return sent, [(frame.metadata.frame_number, frame.integrity,
                   bytes(frame.data[:3000]) == pattern(frame.metadata.frame_number << 8, 3000))
                  for frame in daemon.client.frames(name, reader="r")]


def test_one_seed_damages_the_same_frames_and_just_those_are_marked(daemon):
    runs = [holoscan_run(daemon, f"cam{i}", "--loss=0.1", f"--seed={seed}")[1]
            for i, seed in enumerate((1, 1, 2))]
    assert runs[0] == runs[1] != runs[2]
    for run in runs:
        assert {whole for _, _, whole in run} == {True, False}
        assert all((integrity == Integrity.VERIFIED) == whole for _, integrity, whole in run)


@pytest.mark.parametrize("fault", ["reordered", "duplicated"])
def test_disorder_alone_leaves_every_page_whole(daemon, fault):
    flag = {"reordered": "--reorder=0.2", "duplicated": "--duplicate=0.2"}[fault]
    sent, run = holoscan_run(daemon, "cam", flag)
    assert sent[f"{fault}PacketCount"] > 0
    pages = daemon.client.map_region("cam").reshape(20, -1)
    assert [bytes(page[:3000]) for page in pages] == [pattern(n << 8, 3000) for n in range(20)]
    # A packet that comes after its frame's last looks like the page being written again.
    assert sum(whole for _, _, whole in run) == len(run) == 20 - daemon.reader("cam").missed_count
    if fault == "duplicated":
        assert [integrity for _, integrity, _ in run] == [Integrity.VERIFIED] * 20


def test_the_frame_crc_finds_what_an_ignored_icrc_lets_through(daemon):
    _, run = holoscan_run(daemon, "cam", "--corrupt=0.1", icrc="IGNORE")
    assert {integrity for _, integrity, whole in run if not whole} == {Integrity.DAMAGED}
    assert Integrity.VERIFIED in {integrity for _, integrity, _ in run}


@pytest.mark.parametrize("flags, status, words", [
    (["--loss=2"], 2, "is no chance"), (["--loss=nan"], 2, "is no chance"),
    (["--profile=holoscan"], 1, "create it with --profile=holoscan"),
    (["--profile=surf", "--size=4097"], 1, "surf sends one packet"),
    (["--profile=other"], 1, "surf, vdif or a YAML file"), (["--write"], 1, "--remote-write"),
])
def test_what_cannot_be_sent_is_refused_before_the_endpoint_changes(daemon, flags, status, words):
    before = daemon.create("cam", slot_bytes=9000)
    result = daemon.ctl("send", "cam", *flags)
    assert result.returncode == status and words in result.stderr
    assert daemon.get("cam") == before
