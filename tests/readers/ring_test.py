"""Whatever a reader of the ring does to its cursor, or however it dies, it harms nobody else."""

import mmap
import os
import random
import socket
import time

import pytest

from tests.support.harness import count, eventually, finish, pattern
from tests.support.raw_reader import RawReader


def redeem(ticket):
    """As docs/ring.md has it. Returns the socket, and the descriptors that have come."""
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    connection.connect(ticket[32:] + "/ring.socket")
    connection.send(ticket[:32].encode())
    return connection, socket.recv_fds(connection, 1 << 14, 1)[1]


def test_a_local_reader_reads_the_ring(daemon):
    daemon.create("cam")
    with daemon.client.subscribe("cam") as near, \
            daemon.client.subscribe("cam", payloads="stream") as far:
        assert (near.reads_ring, far.reads_ring) == (True, False)


def test_a_ticket_is_good_once_and_the_sockets_end_detaches(daemon):
    daemon.create("cam")
    raw = RawReader(daemon, "cam", lossless=True, ring=True)
    ticket = raw.attachment.ring_ticket
    assert redeem("0" * 32 + ticket[32:])[1] == []
    connection, (cursor,) = redeem(ticket)
    assert redeem(ticket)[1] == []
    assert daemon.reader("cam").attached
    os.close(cursor)
    connection.close()
    eventually(lambda: not daemon.get("cam").readers)


@pytest.mark.parametrize("lossless", [False, True])
def test_garbage_in_a_cursor_harms_nobody_else(daemon, lossless):
    rng, total = random.Random(1), count(300, 30_000)
    daemon.create("cam", slot_count=8)
    raw = RawReader(daemon, "cam", lossless=lossless, ring=True, channels=[1, 3])
    connection, (descriptor,) = redeem(raw.attachment.ring_ticket)
    with connection, open(descriptor, "r+b") as file, mmap.mmap(descriptor, 0) as cursor:
        for size in (0, 1 << 20):
            with pytest.raises(PermissionError):
                file.truncate(size)
        frames = daemon.client.frames("cam", count=total, on_loss="ignore")
        sender = daemon.start_pattern("cam", total, 100)
        for number, frame in enumerate(frames):
            assert (frame.sequence, bytes(frame.data)) == (number, pattern(number << 8, 100))
            cursor[:] = rng.randbytes(len(cursor))
            # To hold frames is its right, so it must claim some release now and then.
            cursor[:8] = (rng.choice([0, number, 2**64 - 1]) if number % 4 else
                          2**64 - 1).to_bytes(8, "little")
            connection.send(rng.randbytes(rng.randint(1, 100)))
            if number % 4 == 0:
                daemon.reader("cam", raw.attachment.reader)
        finish(sender)
    raw.kill()


def test_readers_that_are_killed_at_random_moments_leave_every_slot_free(daemon):
    rng = random.Random(1)
    daemon.create("cam", slot_count=16)
    sender = daemon.start_pattern("cam", 10**9, 64, "--rate=2000")
    for _ in range(count(10, 1000)):
        reader = daemon.start_ctl("watch", "cam", "--quiet", "--payload",
                                  *rng.choice([["--lossless"], ["--lossless"], []]))
        # Half of them while they attach.
        if rng.random() < 0.5:
            reader.stderr.readline()
        time.sleep(rng.uniform(0, 0.03))
        reader.kill()
        reader.communicate()
    eventually(lambda: not daemon.get("cam").readers)
    before = daemon.get("cam").stats.frame_count
    eventually(lambda: daemon.get("cam").stats.frame_count > before + 16)
    sender.terminate()
    sender.communicate()
