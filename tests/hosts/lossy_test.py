"""A file crosses a link that loses packets, with no more socket buffer than Linux's stock one."""

import hashlib
import json
import re
import subprocess
import threading

import numpy as np

from tests.support.harness import count, finish, run
from tests.support.hosts import Wire, sh

LOSE = ("nft add table ip lossy; "
        "nft add chain ip lossy in '{ type filter hook input priority 0; }'; "
        "nft add rule ip lossy in udp dport 4791 numgen inc mod 97 == 0 counter drop")


def test_a_file_arrives_with_the_same_hash(isolation):
    mebibytes = count(32, 1024)
    stock = "--socket-buffer=212992"
    with Wire(1) as wire, wire.daemon(stock, far=False) as near, \
            wire.daemon(stock, far=True) as far:
        sh(LOSE)
        wire.there(LOSE)
        near.client.create_endpoint("file")
        far.client.create_endpoint("file", readers=["cat"])
        near.dial("file", far, "file")
        # The kernel doubles what it is asked for.
        assert "rb425984" in run("ss", "-Huam", "sport = 4791").stdout
        cat = far.start_ctl("cat", "file", text=False)
        push = near.start_ctl("--json", "push", "file", stdin=subprocess.PIPE, text=False)
        sent = hashlib.sha256()

        def feed():
            rng = np.random.default_rng(1)
            for _ in range(mebibytes):
                sent.update(block := rng.bytes(1 << 20))
                push.stdin.write(block)
            push.stdin.close()

        threading.Thread(target=feed, daemon=True).start()
        assert hashlib.file_digest(cat.stdout, "sha256").digest() == sent.digest()
        finish(cat)
        summary = json.loads(push.stdout.read())
        assert (push.wait(), summary["byteCount"]) == (0, mebibytes << 20)
        rules = run(*wire.launcher, "nft", "list", "ruleset").stdout
        lost = int(re.search(r"packets (\d+)", rules)[1])
        assert lost >= 0.01 * mebibytes * 256
        assert near.get("file").link.connection_count == 1
        print(f"{mebibytes} MiB in {summary['seconds']:.1f} s, with {lost} packets lost")
        sh("nft delete table ip lossy")
