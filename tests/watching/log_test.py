"""Levels, formats and the rate of the daemon's log."""

import json
import os
import re
import threading

import pytest

from tests.support.harness import FAR, Code, Daemon, eventually, refused

HOSTILE = 'x\x1b[2J\n"forged\\'


def provoke(daemon):
    """Gets a message of two levels, and one with a user's text."""
    daemon.create("cam", FAR)
    daemon.connect("cam", peer={"target": f"unix:/{HOSTILE}", "name": "in", "in_background": True})
    eventually(lambda: "forged" in daemon.log())


def test_text_is_a_line_for_each_message():
    with Daemon() as daemon:
        provoke(daemon)
    lines = daemon.log().splitlines()
    assert all(re.fullmatch(r"[-\d]{10}T[:.\d]{12}Z (info|warning) [ -~]+", line) for line in lines)
    assert any(line.endswith("info stopping on SIGTERM") for line in lines)


def test_json_and_a_level():
    with Daemon("--log-format=json", "--log-level=warning") as daemon:
        provoke(daemon)
    entries = [json.loads(line) for line in daemon.log().splitlines()]
    assert {(tuple(entry), entry["level"]) for entry in entries} == {
        (("time", "level", "message"), "warning")}
    assert all(entry["message"].isprintable() for entry in entries)


def test_a_flood_is_cut_short_and_counted():
    with Daemon() as daemon:
        daemon.create("cam", slot_count=2)
        for _ in range(5000):
            daemon.reset("cam")
    left_out = sum(map(int, re.findall(r"(\d+) messages of this level were left", daemon.log())))
    assert left_out > 0
    assert left_out + len(daemon.log().splitlines()) > 5000


@pytest.mark.parametrize("listen", ["127.0.0.1:0", "[::1]:0", "unix:"])
def test_it_names_who_has_changed_what(short_dir, listen):
    with Daemon(listen=listen + f"{short_dir}/api" * (listen == "unix:")) as daemon:
        daemon.create("cam")
        daemon.client.subscribe("cam", reader="r").close()
        daemon.client.delete_reader("cam", "r")
        daemon.reset("cam")
        with refused(Code.NOT_FOUND):
            daemon.delete("ghost")
        daemon.delete("cam", force=True)
    place = "a Unix socket" if listen == "unix:" else r"ipv\S+"
    assert re.findall(rf"uid {os.geteuid()}\)? at {place} (.*)", daemon.log()) == [
        'created "cam"', 'attached as reader "r" of "cam"', 'deleted reader "r" of "cam"',
        'reset "cam"', 'deleted "cam" by force']


def test_reading_the_log_leaves_it_whole():
    with Daemon() as daemon:
        daemon.create("cam", slot_count=2)
        resets = threading.Thread(target=lambda: [daemon.reset("cam") for _ in range(50)])
        resets.start()
        while resets.is_alive():
            daemon.log()
    assert daemon.log().count(' reset "cam"\n') == 50
