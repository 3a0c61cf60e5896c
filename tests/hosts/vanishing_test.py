"""A host goes without a word. It is one test, since each waits the best part of a minute."""

import signal
import subprocess
import sys
import time

from tests.support.harness import Daemon, count, eventually, finish, start
from tests.support.hosts import Wire

PYTHON_READER = """
import rdmad, sys
frames = rdmad.Client(sys.argv[1]).frames(sys.argv[2], count=300, payloads="stream")
for frame in frames:
    if frame.sequence == 0:
        sys.stdin.readline()
print("all")
"""
FRAME_BYTES = 256 << 10


def test_each_side_notices_within_30_s_and_a_reader_that_is_only_stopped_is_kept(isolation):
    with (Wire(9) as wire,
          Daemon("--insecure", listen=f"{wire.near}:0") as near,
          Daemon("--insecure", listen=f"{wire.far}:0", launcher=wire.launcher) as far):
        def watch(daemon, name, launcher=()):
            reader = daemon.start_ctl("watch", name, "--lossless", "--in-stream", "--payload",
                                      "--quiet", "--count=300", launcher=launcher)
            eventually(lambda: daemon.get(name).readers)
            return reader

        def python(daemon, name):
            reader = start(sys.executable, "-c", PYTHON_READER, daemon.target, name,
                           stdin=subprocess.PIPE)
            eventually(lambda: daemon.get(name).readers)
            return reader

        for name in ("idle", "full", "stopped", "busy"):
            near.create(name, slot_bytes=FRAME_BYTES)
        gone = [watch(near, name, wire.launcher) for name in ("idle", "full")]
        kept = [watch(near, "stopped"), python(near, "busy")]
        for name in ("a", "b"):
            far.create(name)
        orphans = [watch(far, "a"), python(far, "b")]
        try:
            for reader in (gone[1], kept[0]):
                reader.send_signal(signal.SIGSTOP)
            senders = [near.start_pattern(name, 300, FRAME_BYTES)
                       for name in ("full", "stopped", "busy")]
            eventually(lambda: all(near.reader(name).blocking
                                   for name in ("full", "stopped", "busy")))
            # Long enough for the kernel to have made its probes of a full window rare.
            time.sleep(count(0, 130))
            wire.there("nft 'add table inet cut; add chain inet cut in {type filter hook input "
                       "priority 0; policy drop;}; add chain inet cut out {type filter hook output "
                       "priority 0; policy drop;}'")
            cut_at = time.monotonic()
            eventually(lambda: not near.get("idle").readers and not near.get("full").readers
                       and all(orphan.poll() is not None for orphan in orphans))
            assert time.monotonic() - cut_at < 30
            for orphan in orphans:
                assert "its host can still be reached" in finish(orphan, 1)[1]

            kept[0].send_signal(signal.SIGCONT)
            assert "300 frames" in finish(kept[0])[0]
            assert kept[1].communicate("\n")[0] == "all\n"
            for sender in senders:
                finish(sender)
        finally:
            for reader in gone + kept + orphans:
                reader.kill()
