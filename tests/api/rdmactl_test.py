"""rdmactl against a daemon."""

import json
import signal

from tests.support.harness import (ENGINE, FAR, NEAR, PATIENCE, Endpoint, eventually, pattern,
                                   take_frames)


def watch(daemon, *arguments):
    process = daemon.start_ctl("watch", *arguments)
    assert process.stderr.readline().startswith("watching")
    return process


def test_an_endpoint_from_create_to_delete(daemon):
    created = daemon.ctl_json("create", "cam", f"--address={NEAR}", "--udp-port=0", "--mtu=1KiB",
                              f"--engine={ENGINE}", "--slot-bytes=8 KiB", "--slot-count=0x10",
                              "--rnr-timer=1.28ms")
    assert (created["slotBytes"], created["slotCount"]) == ("8192", 16)
    assert created["stats"]["frameCount"] == "0" and "remote" not in created
    assert created["options"]["rnrTimer"] == "0.001280s"

    text = daemon.ctl("connect", "cam", "--qpn=0x42", "--psn", "0", f"--gid={FAR}").stdout
    for line in ("RTS", f"QPN 66, PSN 0, GID ::ffff:{FAR}", "gave no MTU", "16 of 8 KiB",
                 created["local"]["text"]):
        assert line in text
    assert daemon.ctl("list").stdout.splitlines()[1].split()[:3] == ["cam", "RTS", ENGINE.upper()]
    assert daemon.ctl_json("reset", "cam")["state"] == "INIT"

    stale = daemon.ctl("get", "cam", f"--generation={created['generation']}", "--json")
    assert (stale.returncode, stale.stdout) == (1, "")
    assert "is stale" in stale.stderr
    assert daemon.ctl_json("delete", "cam")["state"] == "DELETED"


def test_connect_to_a_peer(daemon):
    daemon.create("a")
    b = daemon.create("b", FAR)
    reply = daemon.ctl_json("connect", "a", f"--peer={daemon.target}", "--peer-name=b")
    assert reply["remote"]["text"] == b.local.text


def test_send_is_a_real_peer_and_leaves_the_endpoint_free(daemon):
    daemon.create("cam", slot_bytes=5001, slot_count=256)
    stream = daemon.watch_frames("cam", include_payload=True)
    reader = watch(daemon, "cam", "--count=120", "--verify", "--quiet", "--json")
    for size, channel in ((5001, 7), (0, 0)):
        summary = daemon.ctl_json("send", "cam", f"--from={FAR}", "--count=60", f"--size={size}",
                                  f"--channel={channel}")
        assert (summary["engine"], summary["byteCount"]) == (ENGINE.upper(), 60 * size)
        frames, _ = take_frames(stream, 60)
        immediates = [number << 8 | channel for number in range(60)]
        assert [(f.immediate, f.payload) for f in frames] == [
            (immediate, pattern(immediate, size)) for immediate in immediates]
        assert daemon.get("cam").state == Endpoint.INIT
    assert json.loads(reader.communicate(timeout=PATIENCE)[0]) == {
        "frameCount": 120, "byteCount": 60 * 5001, "missedCount": 0, "damagedCount": 0,
        "lostCount": 0, "wrongCount": 0}
    assert reader.returncode == 0


def test_send_refuses_before_it_changes_anything(daemon):
    daemon.create("cam")
    before = daemon.connect("cam", remote={"qpn": 66, "psn": 0, "gid": FAR})
    for flag, words in (("--size=4097", "--slot-bytes"), ("--from=203.0.113.9", "--from"),
                        ("--count=1", "already connected")):
        result = daemon.ctl("send", "cam", flag)
        assert result.returncode == 1 and words in result.stderr
    assert daemon.get("cam") == before
    assert daemon.ctl_json("send", "cam", "--count=3", "--replace")["frameCount"] == 3


def test_an_interrupted_send_fails_and_frees_the_endpoint(daemon):
    daemon.create("cam")
    sender = daemon.start_ctl("send", "cam", "--count=100000", "--rate=200")
    eventually(lambda: daemon.get("cam").stats.frame_count > 1)
    # Twice, as `timeout` does, or a terminal that closes.
    sender.send_signal(signal.SIGINT)
    sender.send_signal(signal.SIGHUP)
    assert "interrupted" in sender.communicate(timeout=PATIENCE)[1]
    assert sender.returncode == 1
    assert daemon.get("cam").state == Endpoint.INIT


def test_send_frees_the_endpoint_though_nobody_reads_its_output(daemon):
    daemon.create("cam")
    sender = daemon.start_ctl("send", "cam", "--count=5")
    sender.stdout.close()
    sender.wait(PATIENCE)
    endpoint = daemon.get("cam")
    assert (endpoint.state, endpoint.stats.frame_count) == (Endpoint.INIT, 5)


def test_verify_fails_for_frames_that_it_did_not_see(daemon):
    daemon.create("cam", slot_bytes=65536, slot_count=4)
    stalled, cut_short = (watch(daemon, "cam", "--count=300", "--verify") for _ in range(2))
    cut_short.terminate()
    assert "stopped after 0 of 300" in cut_short.communicate(timeout=PATIENCE)[1]
    stalled.send_signal(signal.SIGSTOP)
    try:
        daemon.ctl_json("send", "cam", "--count=300", "--size=64KiB")
    finally:
        stalled.send_signal(signal.SIGCONT)
    assert "were missed" in stalled.communicate(timeout=PATIENCE)[1]
    assert (stalled.returncode, cut_short.returncode) == (1, 1)


def test_send_says_so_if_the_endpoint_goes_away(daemon):
    daemon.create("cam")
    sender = daemon.start_ctl("send", "cam", "--count=100000", "--rate=200")
    eventually(lambda: daemon.get("cam").stats.frame_count > 1)
    daemon.delete("cam")
    error = sender.communicate(timeout=PATIENCE)[1]
    assert sender.returncode == 1
    assert "did not acknowledge" in error and 'there is no endpoint "cam"' in error


def test_watch_prints_frames_and_fails_on_a_wrong_one(daemon):
    daemon.pair()
    reader = watch(daemon, "in", "--count=2", "--verify", "--channel=1", "--channel=2")
    for immediate, payload in ((0x501, pattern(0x501, 20)), (0x603, b""), (0x702, b"\x1b[2J")):
        daemon.send("out", payload=payload, immediate=immediate)
    out, error = reader.communicate(timeout=PATIENCE)
    rows = [line.split() for line in out.splitlines()[1:]]
    assert [row[:1] + row[2:5] for row in rows] == [["0", "0x00000501", "1", "20"],
                                                    ["2", "0x00000702", "2", "4"]]
    assert rows[1][5] == "1b5b324a"
    assert reader.returncode == 1 and "1 wrong" in error


def test_watch_without_a_name_shows_changes_until_interrupted(daemon):
    daemon.create("cam")
    reader = daemon.start_ctl("watch")
    assert reader.stdout.readline().startswith("cam  INIT as QPN")
    daemon.delete("cam")
    assert reader.stdout.readline() == "cam  DELETED\n"
    reader.send_signal(signal.SIGINT)
    assert reader.wait(PATIENCE) == 0
