"""The Python package."""

import concurrent.futures
import contextlib
import socket
import sys

import grpc
import numpy as np
import pytest
import rdmad
from rdmad.v1 import control_pb2, data_pb2

from tests.support.harness import FAR, NEAR, PATIENCE, eventually, finish, pattern


@contextlib.contextmanager
def slots_replaced(daemon, content):
    """As on another host: the file is missing, or is another one of that name."""
    (path,) = daemon.slot_files()
    aside = path.rename(path.with_suffix(".aside"))
    if content:
        path.write_bytes(bytes(aside.stat().st_size))
    yield
    aside.replace(path)


def test_every_call_of_the_api(daemon):
    client = daemon.client
    calls = [method.name for module in (control_pb2, data_pb2)
             for service in module.DESCRIPTOR.services_by_name.values()
             for method in service.methods]
    assert {name.replace("_", "") for name in dir(client)} >= {call.lower() for call in calls}

    changes = client.watch_endpoints("a")
    a = client.create_endpoint("a", address=NEAR, slot_bytes=64, slot_count=8, readers=["r"],
                               transport="rc", options={"udp_port": 0})
    b = client.create_endpoint("b", address=FAR, options=rdmad.Options(udp_port=0))
    assert client.list_endpoints() == [a, b] and client.list_devices() == list(daemon.devices())
    client.connect_endpoint("a", remote=b.local, generation=a.generation)
    client.reset_endpoint("a")
    client.connect_endpoint("b", peer=daemon.target, peer_name="a")
    watch = client.watch_frames("a", include_payload=True)
    client.send("b", np.arange(4, dtype="<u2")[::2], immediate=0)
    assert next(watch).frames[0].payload == b"\0\0\2\0"
    assert client.stop_endpoint("a").stats == client.get_endpoint("a").stats
    assert client.delete_reader("a", "r", force=True).pending_count == 1
    client.delete_endpoint("a")
    assert [rdmad.Endpoint.State.Name(next(changes).state) for _ in range(9)] == [
        "INIT", "RTR", "RTS", "RESET", "INIT", "RTR", "RTS", "STOPPED", "DELETED"]


def test_errors_carry_the_daemons_message(daemon):
    for call in (daemon.client.get_endpoint, daemon.client.frames, daemon.client.watch_frames):
        with pytest.raises(rdmad.NotFoundError, match='no endpoint "cam"; create it') as caught:
            call("cam")
        assert caught.value.code == "NOT_FOUND"
    with pytest.raises(ValueError, match="slot_count is 1"):
        daemon.client.create_endpoint("cam", slot_count=1)
    with pytest.raises(rdmad.InvalidArgumentError, match="lossless"):
        daemon.client.frames("cam", reader="r", lossy=True)
    with pytest.raises(rdmad.InvalidArgumentError, match="count is -1"):
        daemon.client.frames("cam", count=-1)
    for name in ("timeout", "gather_time", "hold_timeout", "restart_timeout"):
        for wrong in ("30s", float("nan")):
            with pytest.raises(rdmad.InvalidArgumentError, match=f"^{name} is .* of seconds"):
                daemon.client.frames("cam", **{name: wrong})
    with pytest.raises(rdmad.InvalidArgumentError, match="restart_timeout is None"):
        daemon.client.frames("cam", restart_timeout=None)
    with pytest.raises(rdmad.InvalidArgumentError, match="timeout is '1s'"):
        daemon.client.send("cam", timeout="1s")
    with pytest.raises(rdmad.InvalidArgumentError, match="timeout is '1s'"):
        rdmad.Client(daemon.target, "1s")
    with pytest.raises(rdmad.InvalidArgumentError, match="write HOST or HOST:PORT"):
        rdmad.Client("http://" + daemon.target)
    daemon.create("cam")
    with pytest.raises(TimeoutError, match="nothing came"):
        next(daemon.client.frames("cam", timeout=0.01))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(rdmad.UnavailableError, match="no answer from rdmad at 127.0.0.1"):
            rdmad.Client("127.0.0.1:%d" % closed.getsockname()[1]).frames("cam")


def test_a_call_that_a_stopping_daemon_cuts_off_is_unavailable():
    def cut_off(_, context):
        context.abort(grpc.StatusCode.CANCELLED, "CANCELLED")

    server = grpc.server(concurrent.futures.ThreadPoolExecutor(1), [
        grpc.method_handlers_generic_handler(
            "rdmad.v1.Control", {"GetEndpoint": grpc.unary_unary_rpc_method_handler(cut_off)})])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    with rdmad.Client(f"127.0.0.1:{port}") as client, \
            pytest.raises(rdmad.UnavailableError, match="has ended the call"):
        client.get_endpoint("cam")
    server.stop(0).wait()


def test_a_poll_of_the_stream_gets_all_that_has_come(daemon, monkeypatch):
    # A busy machine may need longer.
    monkeypatch.setattr("rdmad.waiting._READ_SECONDS", PATIENCE)
    daemon.pair()
    with daemon.client.subscribe("in", payloads="stream", timeout=0) as subscription:
        for _ in range(20):
            daemon.send("out")
        assert [frame.sequence for frame in subscription.frames(20)] == list(range(20))


@pytest.mark.parametrize("first_wait", ["silent", "answered"])
def test_a_poll_gets_past_the_overwritten_frames_that_grpc_has_queued(daemon, monkeypatch,
                                                                      first_wait):
    monkeypatch.setattr("rdmad.ring.library", lambda: None)
    daemon.pair(slot_count=8)
    with daemon.client.subscribe("in", lossy=True, timeout=0) as subscription:
        for _ in range(40):
            daemon.send("out")
        eventually(lambda: daemon.get("in").stats.frame_count == 40)
        # The deadline has passed at once, however long this machine needs to read a batch.
        monkeypatch.setattr("rdmad.waiting._READ_SECONDS", PATIENCE)
        monkeypatch.setattr(subscription._waiter, "_new_deadline", lambda _: 1.0)
        monkeypatch.setattr(subscription._waiter, "_patience",
                            lambda *_: 0 if first_wait == "silent" else PATIENCE)
        frame = next(subscription.frames())
        assert frame.sequence == frame.missed >= 32


@pytest.mark.parametrize("step", ["subscribe", "wait", "close"])
def test_another_thread_may_subscribe_at_any_moment(daemon, step):
    daemon.pair()
    client = rdmad.Client(daemon.target)
    first, second = (client.subscribe("in") for _ in range(2))
    daemon.send("out")
    others = []

    def interrupt(frame, *_):
        # Weak containers are written in Python, so a thread may be switched inside them.
        if "weakref" in frame.f_code.co_filename and len(others) < 30:
            others.append(pool.submit(client.subscribe, "out").result(PATIENCE))

    steps = {"subscribe": lambda: client.subscribe("in"), "wait": lambda: next(first.frames()),
             "close": lambda: client.__exit__(ValueError)}
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        sys.settrace(interrupt)
        try:
            steps[step]()
        finally:
            sys.settrace(None)
    assert others
    for subscription in (first, second, *others):
        subscription.close()


def test_a_named_reader_gets_again_only_what_it_did_not_finish(daemon):
    daemon.create("cam", readers=["r"])
    finish(daemon.start_pattern("cam", 10, 100))
    assert [frame.sequence for frame in daemon.client.frames("cam", reader="r", count=2)] == [0, 1]
    with pytest.raises(ZeroDivisionError), daemon.client.subscribe("cam", reader="r") as reader:
        for frame in reader:
            1 / (frame.sequence - 4)
    assert daemon.reader("cam").delivered_count == 4
    with daemon.client.subscribe("cam", reader="r") as reader:
        assert next(iter(reader)).sequence == 4
    daemon.client.stop_endpoint("cam")
    assert [frame.sequence for frame in daemon.client.frames("cam", reader="r")] == [5, 6, 7, 8, 9]
    assert daemon.delete("cam").readers[0].delivered_count == 10


def test_loops_on_one_subscription_share_its_frames(daemon):
    daemon.create("cam", readers=["r"])
    finish(daemon.start_pattern("cam", 6, 64))
    daemon.client.stop_endpoint("cam")
    with daemon.client.subscribe("cam", reader="r") as subscription:
        outer = iter(subscription)
        next(outer).release()
        eventually(lambda: daemon.reader("cam").delivered_count == 1)
        assert [frame.sequence for frame in subscription.frames(2)] == [1, 2]
        assert [batch.sequences.tolist() for batch in subscription.batches(1)] == [[3]]
        assert [frame.sequence for frame in outer] == [4, 5]


def test_batches_are_columns(daemon):
    daemon.pair(readers=["r"])
    for payload, immediate in ((b"\1\0\2\0", 0x105), (b"\3\0\4\0", None), (b"x", 0)):
        daemon.send("out", payload=payload, immediate=immediate)
    eventually(lambda: daemon.reader("in").pending_count == 3)
    with daemon.client.subscribe("in", reader="r") as reader:
        batch = next(reader.batches())
        assert [column.tolist() for column in (
            batch.sequences, batch.lengths, batch.immediates, batch.has_immediates, batch.channels,
            batch.integrities)] == [[0, 1, 2], [4, 4, 1], [0x105, 0, 0], [True, False, True],
                                    [5, 0, 0], [data_pb2.Frame.VERIFIED] * 3]
        assert (len(batch), batch[-1].tobytes(), batch.receive_times_ns.dtype) == (3, b"x", "int64")
        with pytest.raises(ValueError, match="1 to 4 bytes"):
            batch.array()
        reader.close()
    for batch in daemon.client.batches("in", reader="r", count=2):
        assert batch.array("<u2").tolist() == [[1, 2], [3, 4]]
        assert np.shares_memory(batch.array(), batch[1])
    assert daemon.reader("in").pending_count == 1


@pytest.mark.parametrize("another_file", [False, True])
def test_clients_fall_back_to_the_stream_and_say_so(daemon, another_file):
    daemon.create("cam", slot_count=8)
    with slots_replaced(daemon, another_file):
        with pytest.raises(rdmad.FailedPreconditionError, match="cannot map"):
            daemon.client.frames("cam", payloads="shared", reader="unheard")
        assert not daemon.get("cam").readers
        with pytest.warns(rdmad.FallbackWarning, match="inside the stream"):
            frames = daemon.client.frames("cam", count=30)
        ctl = daemon.start_ctl("watch", "cam", "--lossless", "--verify", "--quiet", "--count=30")
        assert "inside the stream" in ctl.stderr.readline()
    sender = daemon.start_pattern("cam", 30, 999)
    assert [frame.data.tobytes() for frame in frames] == [pattern(n << 8, 999) for n in range(30)]
    finish(sender), finish(ctl)
