"""An endpoint "cam" with the group "g", and members of it."""

import sys

from tests.support.harness import PATIENCE, eventually, start

# It prints what it has checked, and dies of the frame that says "poison".
_MEMBER = """
import os, sys, time, rdmad
target, payloads, pause, hold_timeout = sys.argv[1:]
frames, deadline = None, time.monotonic() + 60
while frames is None:
    try:
        frames = rdmad.Client(target).frames("cam", group="g", payloads=payloads, on_loss="ignore",
                                             hold_timeout=float(hold_timeout))
    except rdmad.UnavailableError:
        # It has started during a restart.
        assert time.monotonic() < deadline
for frame in frames:
    text = bytes(frame.data)
    if text == b"poison":
        os._exit(9)
    time.sleep(float(pause))
    os.write(1, b"%d %d %s\\n" % (frame.sequence, frame.repeated, text))
"""


def connect(daemon, **fields):
    daemon.pair("cam", groups=["g"], **fields)


def send(daemon, numbers):
    with daemon.client.send_stream("out") as stream:
        for number in numbers:
            stream.send(b"%d" % number, immediate=number << 8)


def join(daemon, **how):
    return daemon.client.subscribe("cam", **{"group": "g", "timeout": PATIENCE, **how})


def members(daemon):
    return daemon.reader("cam", "g").group.members


def await_members(daemon, wanted):
    eventually(lambda: len(members(daemon)) == wanted)


def start_member(target, payloads="best", pause=0.0, hold_timeout=PATIENCE, **options):
    return start(sys.executable, "-c", _MEMBER, target, payloads, str(pause), str(hold_timeout),
                 **options)


def lines_of(text):
    """The sequence number of each, and whether it was a repeat."""
    rows = [line.split() for line in text.splitlines()]
    assert all(row[0] == row[2] for row in rows if len(row) == 3)
    return [(int(row[0]), row[1] == "1") for row in rows]
