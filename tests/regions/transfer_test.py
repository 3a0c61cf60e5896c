"""Write, Read and regions through the API and the command line."""

import pathlib
import random
import re

import numpy as np
import pytest
import rdmad

from tests.support.harness import FAR, Code, Daemon, Endpoint, count, refused, take_frames

OPEN = {"remote_write": True, "remote_read": True, "local_write": True}
SIZE = 2 << 20


def test_bytes_go_through_grpc_or_stay_in_the_regions(daemon):
    client = daemon.client
    daemon.pair(region={"size_bytes": SIZE, "iova": 1 << 44, **OPEN},
                sender_region={"size_bytes": 8192, "local_write": True})
    remote, local = client.map_region("in"), client.map_region("out", writable=True)
    assert not remote.flags.writeable
    frames = client.frames("in", count=3)
    client.write("out", b"silent", remote_offset=SIZE - 6)
    local[100:105] = list(b"hello")
    client.write("out", local_offset=100, length=5, remote_offset=1, immediate=0)
    client.send("out", local_offset=101, length=4)
    client.write("out", immediate=9)
    assert [(f.kind, f.length, f.immediate, bytes(f.data)) for f in frames] == [
        (rdmad.Kind.NOTICE, 5, 0, b""), (rdmad.Kind.MESSAGE, 4, None, b"ello"),
        (rdmad.Kind.NOTICE, 0, 9, b"")]
    assert bytes(remote[:7]) + bytes(remote[-7:]) == b"\0hello\0\0silent"
    assert client.read("out", 6, remote_offset=SIZE - 6) == b"silent"
    assert client.read("out", 5, remote_offset=1, local_offset=8187) == b""
    assert bytes(local[-5:]) == b"hello"

    for call, words in [
            (lambda: client.write("out", b"xy", remote_offset=SIZE - 1), "end of the peer's"),
            (lambda: client.read("out", 2, remote_offset=2**64 - 1), "end of the peer's"),
            (lambda: client.write("out", local_offset=2**64 - 1, length=2), "local offset"),
            (lambda: client.read("out", 8193, local_offset=0), "region of 8192 bytes"),
            (lambda: client.read("out", 4 << 20), "a response holds at most"),
            (lambda: client.write("out", b"x", local_offset=0, length=1), "give payload, or"),
            (lambda: client.write("out", local_offset=0), "needs length_bytes")]:
        with pytest.raises(rdmad.InvalidArgumentError, match=words):
            call()
    assert client.get_endpoint("out").state == Endpoint.RTS


def test_a_payload_that_is_too_long_for_grpc_is_pointed_to_a_region(daemon):
    daemon.pair(region={"size_bytes": 4096, **OPEN})
    with pytest.raises(rdmad.ResourceExhaustedError, match="local_offset"):
        daemon.client.write("out", bytes(5 << 20))


def test_a_refused_write_says_why_and_a_reset_keeps_the_rkey_and_the_bytes(daemon):
    client = daemon.client
    target = daemon.create("in", region={"size_bytes": 4096, **OPEN})
    client.map_region("in", writable=True)[:] = 7
    own = daemon.create("out", FAR)
    daemon.connect("in", remote=own.local)
    address = {"text": target.local.text, "udp_port": target.local.udp_port}
    daemon.connect("out", remote={**address, "rkey": target.local.rkey ^ 1})
    with pytest.raises(rdmad.PermissionDeniedError, match="remote.rkey"):
        client.write("out", b"x")
    assert "rkey" in daemon.await_error("in")
    daemon.connect("out", peer={"target": daemon.target, "name": "in"}, replace=True)
    assert daemon.get("in").local.rkey == target.local.rkey
    assert client.read("out", 4096) == b"\7" * 4096
    with pytest.raises(rdmad.FailedPreconditionError, match="has no rkey"):
        client.write("in", b"x")


def test_a_named_region_lasts_as_long_as_an_endpoint_has_it(daemon):
    first = daemon.create("a", region={"name": "all", "size_bytes": 4096, **OPEN})
    daemon.client.map_region("a", writable=True)[0] = 1
    second = daemon.create("b", region={"name": "all"})
    assert (second.region, second.local.rkey) == (first.region, first.local.rkey)
    before = daemon.resources()
    with refused(Code.ALREADY_EXISTS, "another remote_write"):
        daemon.create("c", region={"name": "all", "size_bytes": 4096})
    with refused(Code.NOT_FOUND, 'no region "al"'):
        daemon.create("c", region={"name": "al"})
    assert daemon.resources() == before
    daemon.delete("a")
    assert daemon.client.map_region("b")[0] == 1
    daemon.delete("b")
    assert not pathlib.Path(first.region.path).exists()
    daemon.create("c", region={"name": "all", "size_bytes": 100})
    fresh = daemon.client.map_region("c")
    assert (len(fresh), fresh.any(), fresh.flags.writeable) == (100, False, False)
    with pytest.raises(rdmad.PermissionDeniedError, match="local_write"):
        daemon.client.map_region("c", writable=True)


def test_a_length_alone_is_not_taken_for_the_start_of_the_region(daemon):
    daemon.pair(region={"size_bytes": 4096, **OPEN}, sender_region={"size_bytes": 4096})
    for call in (daemon.client.send, daemon.client.write):
        with pytest.raises(rdmad.InvalidArgumentError, match="needs local_offset_bytes"):
            call("out", length=100)


def test_rdmactl_loads_writes_reads_and_dumps(daemon):
    def ctl(*arguments, data=b""):
        result = daemon.ctl(*arguments, input=data, text=False)
        assert result.returncode == 0, result.stderr
        return result.stdout

    daemon.pair(region={"size_bytes": SIZE, **OPEN},
                sender_region={"size_bytes": 4096, "local_write": True})
    stream = daemon.watch_frames("in")
    data = random.Random(1).randbytes((1 << 20) + 5)
    ctl("write", "out", "--remote-offset=3", "--immediate=1", data=data)
    assert ctl("read", "out", "--remote-offset=3", f"--length={len(data)}") == data
    ctl("load", "out", "--offset=4000", data=b"hello")
    ctl("write", "out", "--local-offset=4000", "--length=5", "--immediate=2")
    assert ctl("dump", "in", "--length=8") == b"hello" + data[2:5]
    assert [frame.immediate for frame in take_frames(stream, 2)[0]] == [1, 2]


def peak_bytes_beyond_shared(daemon):
    status = pathlib.Path(f"/proc/{daemon.process.pid}/status").read_text()
    kibibytes = {key: int(value) for key, value in re.findall(r"(\w+):\s+(\d+) kB", status)}
    return 1024 * (kibibytes["VmHWM"] - kibibytes["RssShmem"])


def test_a_huge_write_between_two_daemons_makes_one_frame_and_takes_no_memory():
    # Even the small one is more than one message of rxe.
    size = count(9 << 20, 1 << 30)
    with Daemon() as near, Daemon() as far:
        near.create("cam", FAR, region={"size_bytes": size, "local_write": True})
        far.create("cam", region={"size_bytes": size, "remote_write": True})
        near.connect("cam", peer={"target": far.target, "name": "cam"})
        source = near.client.map_region("cam", writable=True).view(np.uint64)
        parts = [slice(start, start + (1 << 17)) for start in range(0, len(source), 1 << 17)]
        for part in parts:
            source[part] = np.arange(part.start, part.stop, dtype=np.uint64)
        with far.client.subscribe("cam", payloads="stream") as frames:
            near.client.write("cam", local_offset=0, length=size, immediate=5)
            far.client.stop_endpoint("cam")
            assert [(frame.immediate, frame.data.size) for frame in frames] == [(5, 0)]
        target = far.client.map_region("cam").view(np.uint64)
        assert all((source[part] == target[part]).all() for part in parts)
        peaks = [peak_bytes_beyond_shared(daemon) for daemon in (near, far)]
        print("peak memory beyond the regions and slots:", peaks)
        # A sanitizer's own memory is not the daemon's.
        if "libasan" not in pathlib.Path(f"/proc/{near.process.pid}/maps").read_text():
            assert max(peaks) < 64 << 20
