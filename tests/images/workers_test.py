"""The quick ways through a socket give what the plain one gives."""

import os
import random
import socket

import numpy as np
import pytest

from tests.images.feeding import PATIENT, Feed, noise, psi, ramp, spead
from tests.support.harness import RDMAD, Daemon, eventually, run

UDP_SEGMENT = 103


def test_packets_are_received_in_place_and_a_wrong_guess_harms_nothing(daemon):
    feed = Feed(daemon, "jungfrau", image=PATIENT)
    images = noise((5, 1, 512, 1024), "<u2")
    packets = [psi(image, 1 + number) for number, image in enumerate(images)]
    packets[1][70], packets[1][72] = packets[1][72], packets[1][70]
    packets[2][100:101] = [b"short", packets[2][100] + b"long", packets[2][90], packets[2][100]]
    del packets[3][120]
    images[3, 0, 480:484] = 0xffff
    feed.send(packet for image in packets for packet in image)
    assert np.array_equal([frame.array for frame in feed.finish()], images)
    assert feed.stats().image.uncopied_packet_count > 100
    assert feed.drops() == {"unmatched_packet": 1, "misfit_packet": 1, "duplicate": 1}


def test_a_merged_run_is_cut_into_its_packets(daemon):
    feed = Feed(daemon, "spead", parameters={"heap_bytes": 40_000}, image=PATIENT)
    heap = noise(40_000, "u1")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as out:
        out.setsockopt(socket.IPPROTO_UDP, UDP_SEGMENT, 1472)
        out.sendto(b"".join(spead(1, heap.tobytes(), 1432)), feed.address())
    assert np.array_equal(feed.take(1)[0].array, heap)
    assert feed.stats().image.packet_count == 28


@pytest.mark.parametrize("order", [
    [0, 1, 2, 3, 4, 5], [0, 1, 3, 4], [3, 0, 1, 2, 3, 4, 5], [5, 0, 1, 2, 3, 4], [0, 1, 8, 9, 4, 5],
    [3, 4, 5, 12, 13]])
def test_a_run_gives_what_its_packets_give_singly(daemon, order):
    heaps = noise((2, 600), "u1")
    # The last two would go past the end of the first heap.
    packets = [p for n, heap in enumerate(heaps) for p in spead(1 + n, heap.tobytes(), 100)]
    packets += [packets[5][:26] + offset.to_bytes(6) + packets[5][32:] for offset in (600, 700)]
    outcomes = []
    for is_merged in (False, True):
        feed = Feed(daemon, "spead", parameters={"heap_bytes": 600, "block_bytes": 100},
                    image=PATIENT)
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as out:
            out.setsockopt(socket.IPPROTO_UDP, UDP_SEGMENT, 140)
            for run_of in [order] if is_merged else [[index] for index in order]:
                out.sendto(b"".join(packets[index] for index in run_of), feed.address())
        eventually(lambda: feed.stats().destination_frame_counts == [len(order)])
        outcomes.append(([(f.data.tobytes(), f.packet_mask.tolist()) for f in feed.finish()],
                         feed.stats().image.packet_count, feed.drops()))
        daemon.delete_all()
    assert outcomes[0] == outcomes[1] and outcomes[0][1] == len(set(order) - {12, 13})


@pytest.mark.parametrize("run_lengths", [(32, 32), (4, 32), (7, 3)])
def test_a_backlog_is_taken_evenly_from_each_destination(daemon, small, run_lengths):
    feed = Feed(daemon, small, ports=2, shape=(2, 32, 4), slot_count=32,
                image={"packet_bytes": 16, "window": 7, **PATIENT})
    images = noise((20, 2, 32, 4), "<u2")
    with daemon.paused(), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as out:
        out.setsockopt(socket.IPPROTO_UDP, UDP_SEGMENT, 64)
        for port, length in enumerate(run_lengths):
            packets = [p for n, image in enumerate(images) for p in psi(image[port], n, 16)]
            for start in range(0, len(packets), length):
                out.sendto(b"".join(packets[start:start + length]), feed.address(port))
    assert np.array_equal([frame.array for frame in feed.take(20)], images)


def test_several_workers_share_the_destinations(small):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("this takes two CPUs")
    with Daemon(f"--cpus={cpus[0]},{cpus[1]}") as daemon:
        feed = Feed(daemon, small, ports=4, image={"workers": 2, **PATIENT})
        images = noise((30, 4, 8, 1024), "<u2")
        order = random.Random(1)
        for number, image in enumerate(images):
            for port in order.sample(range(4), 4):
                feed.send(psi(image[port], number, 4096), port)
        assert np.array_equal([frame.array for frame in feed.finish()], images)
        daemon.delete_all()


def test_sends_seeded_faults_repeat_and_show_in_the_masks(daemon, small):
    outcomes = []
    for _ in range(2):
        feed = Feed(daemon, small, image=PATIENT)
        # Few enough for any socket's buffer.
        sent = daemon.ctl_json("send", "cam", "--count=5", "--loss=20%", "--seed=3")
        frames = feed.finish()
        for frame in frames:
            wanted = ramp((4, 2, 1024), "<u2", frame.frame_number)
            wanted[~frame.packet_mask] = 0xffff
            assert np.array_equal(frame.array.reshape(wanted.shape), wanted)
        outcomes.append([frame.packet_mask.tolist() for frame in frames])
        assert np.sum(outcomes[-1]) == 20 - sent["lostPacketCount"] < 20
        daemon.delete_all()
    assert outcomes[0] == outcomes[1]


def test_a_priority_that_is_not_permitted_says_how_to_permit_it():
    result = run("prlimit", "--rtprio=0", "setpriv", "--bounding-set=-sys_nice", RDMAD,
                 "--listen=127.0.0.1:0", "--priority=10")
    assert result.returncode == 1 and "LimitRTPRIO" in result.stderr
