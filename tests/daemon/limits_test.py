"""Each cap refuses quickly and clearly, and no client can grow the daemon."""

import grpc
from rdmad.v1 import control_pb2, data_pb2, data_pb2_grpc

from tests.support.harness import (PATIENCE, SANITIZED, Code, Daemon, count, eventually, finish,
                                   open_channel, refused)
from tests.support.raw_reader import RawReader


def succeeds(call):
    try:
        return call()
    except grpc.RpcError as error:
        assert error.code() == Code.RESOURCE_EXHAUSTED


def test_endpoints():
    with Daemon("--max-endpoints=2") as daemon:
        daemon.pair()
        before = daemon.resources()
        with refused(Code.RESOURCE_EXHAUSTED, "2 endpoints", "--max-endpoints"):
            daemon.create("third")
        assert daemon.resources() == before
        daemon.create("in")
        daemon.delete("in")
        daemon.create("third")


def test_readers():
    with Daemon("--max-readers=2") as daemon:
        with refused(Code.RESOURCE_EXHAUSTED, "--max-readers"):
            daemon.create("cam", readers=["a", "b", "c"])
        daemon.create("cam", readers=["a"])
        watcher = daemon.watch_frames("cam")
        for attach in (lambda: daemon.watch_frames("cam"),
                       lambda: RawReader(daemon, "cam", reader="b")):
            with refused(Code.RESOURCE_EXHAUSTED, "2 readers", "--max-readers"):
                attach()
        RawReader(daemon, "cam", reader="a").kill()
        watcher.cancel()
        eventually(lambda: succeeds(lambda: daemon.watch_frames("cam")))


def test_streams_cannot_keep_an_operator_out():
    with Daemon("--max-streams=2") as daemon:
        daemon.create("cam")
        streams = [daemon.watch_frames("cam"), daemon.watch_endpoints()]
        next(streams[1])
        for start in (daemon.watch_endpoints, daemon.start_stream):
            with refused(Code.RESOURCE_EXHAUSTED, "2 streams open", "--max-streams"):
                next(start())
        assert len(daemon.list()) == 1
        streams[0].cancel()
        eventually(lambda: succeeds(lambda: daemon.watch_frames("cam")))


def test_memory():
    with Daemon("--max-memory=6MiB") as daemon:
        daemon.create("first")
        before = daemon.resources()
        for fields in ({}, {"slot_count": 4, "region": {"size_bytes": 4 << 20}}):
            with refused(Code.RESOURCE_EXHAUSTED, "limit of 6 MiB", "--max-memory"):
                daemon.create("second", **fields)
        assert daemon.resources() == before
        daemon.delete("first")
        daemon.create("second")


def test_memory_covers_the_copy_of_a_large_frame_for_a_stream():
    with Daemon("--max-memory=7MiB") as daemon:
        daemon.create("cam", slot_bytes=2 << 20, slot_count=2)
        streams = [daemon.watch_frames("cam", include_payload=True), daemon.watch_frames("cam")]
        with refused(Code.RESOURCE_EXHAUSTED, "--max-memory"):
            daemon.watch_frames("cam", include_payload=True)
        streams[0].cancel()
        eventually(lambda: succeeds(lambda: daemon.watch_frames("cam", include_payload=True)))


def test_a_compressed_request_is_not_taken(daemon):
    with refused(Code.UNIMPLEMENTED, "gzip"):
        daemon.data.Send(data_pb2.SendRequest(payload=bytes(1 << 20)), timeout=PATIENCE,
                         compression=grpc.Compression.Gzip)


def test_requests():
    with Daemon("--max-request=2MiB") as daemon:
        daemon.pair(slot_bytes=2 << 20, slot_count=2,
                    region={"size_bytes": 3 << 20, "remote_write": True})
        daemon.send("out", payload=bytes((2 << 20) - 100))
        with refused(Code.RESOURCE_EXHAUSTED, "2097152"):
            daemon.send("out", payload=bytes(2 << 20))
        # The least that may be set holds the pieces that the clients cut.
        assert daemon.ctl("write", "out", input="x" * (3 << 20)).returncode == 0
    with Daemon("--max-request=8MiB") as daemon:
        daemon.pair(slot_bytes=6 << 20, slot_count=2)
        daemon.send("out", payload=bytes(6 << 20))


def test_clients_that_never_read_or_release():
    with Daemon() as daemon:
        daemon.create("cam")
        daemon.create("held", slot_count=4)
        # Without this, gRPC in this process would read on for the client.
        channel = open_channel(daemon.target, options=[("grpc.http2.bdp_probe", 0)])
        data = data_pb2_grpc.DataStub(channel)
        deaf = [data.WatchFrames(data_pb2.WatchFramesRequest(name="cam", include_payload=True)),
                data.Sniff(data_pb2.SniffRequest(name="cam")),
                daemon.control.WatchEndpoints(control_pb2.WatchEndpointsRequest()),
                RawReader(daemon, "cam", include_payload=True).stream,
                RawReader(daemon, "held", lossless=True).stream]
        held = daemon.start_pattern("held", 10**6, 4096)
        finish(daemon.start_pattern("cam", 10_000, 4096))
        before = daemon.status("RssAnon")
        finish(daemon.start_pattern("cam", count(50_000, 2_000_000), 4096))
        assert SANITIZED or daemon.status("RssAnon") < before + 8192
        assert daemon.get("held").stats.frame_count == 4
        assert not any(stream.done() for stream in deaf)
        held.kill()
        held.communicate(timeout=PATIENCE)
        channel.close()
