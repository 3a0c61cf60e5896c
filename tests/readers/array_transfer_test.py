"""Arrays from one daemon to another."""

import asyncio
import concurrent.futures
import itertools

import numpy as np
import pytest
import rdmad
from rdmad.array_transfer import messages_of

from tests.support.harness import ENGINE, FAR, PATIENCE, Daemon

GRID = np.arange(6000, dtype=">i4").reshape(20, 300)


def assert_same(got, sent):
    assert (got.dtype, got.shape) == (sent.dtype, sent.shape) and got.flags.writeable
    assert np.array_equal(got, sent)


def send_messages(daemon, messages):
    with daemon.client.send_stream("out") as stream:
        for immediate, payload in messages:
            stream.send(payload, immediate=immediate)


def test_one_that_is_larger_than_a_request_and_than_the_slots(daemon):
    sent = np.random.default_rng(1).random((3, 1000, 1000 if ENGINE == "soft" else 200))
    daemon.create("in", slot_bytes=256 << 10, slot_count=4, readers=["r"])
    with Daemon() as far, concurrent.futures.ThreadPoolExecutor() as pool:
        far.create("out", FAR)
        far.dial("out", daemon, "in")
        sending = pool.submit(far.client.send_array, "out", sent)
        assert_same(daemon.client.receive_array("in", reader="r", timeout=PATIENCE), sent)
        sending.result()
    assert daemon.reader("in").pending_count == 0


@pytest.mark.parametrize("payloads", ["shared", "stream"])
def test_shapes_and_dtypes(daemon, payloads):
    padded = np.dtype([("µ", "u1"), ("xy", "<f8", (2,))], align=True)
    arrays = [GRID, GRID.T, GRID[::3, ::-2], np.array(2.5), np.empty((0, 4), "f2"),
              np.array(["a", "bç"]), np.array([1, 2], "M8[ns]"), np.ones(3, padded),
              np.array([True, False]), np.ones(2, [(f"field{n}", "u1") for n in range(400)]),
              np.ones(2, [("a", np.dtype("u1", metadata={"k": int}))])]
    daemon.pair(readers=["r"], slot_count=128)
    for array in arrays:
        daemon.client.send_array("out", array)
    daemon.client.stop_endpoint("in")
    assert_same(daemon.client.receive_array("in", reader="r", payloads=payloads), arrays[0])
    for got, sent in zip(daemon.client.arrays("in", reader="r", payloads=payloads), arrays[1:],
                         strict=True):
        assert_same(got, sent)
    with pytest.raises(rdmad.FailedPreconditionError, match="no more arrays"):
        daemon.client.receive_array("in", reader="r")


def test_senders_may_interleave(daemon):
    daemon.pair(readers=["r"])
    send_messages(daemon, itertools.chain(*zip(messages_of(GRID, 4096), messages_of(-GRID, 4096))))
    one, other = (daemon.client.receive_array("in", reader="r", timeout=PATIENCE) for _ in range(2))
    assert np.array_equal(one, GRID) and np.array_equal(other, -GRID)


@pytest.mark.parametrize("kept", [slice(1, None), slice(-1), slice(None, None, 2)], ids=str)
def test_one_that_lacks_a_piece_is_told_of_and_never_given(daemon, kept):
    daemon.pair(readers=["r"])
    send_messages(daemon, list(messages_of(GRID, 4096))[kept])
    daemon.client.send_array("out", [1, 2])
    daemon.client.stop_endpoint("in")
    with pytest.warns(rdmad.LossWarning, match="array"):
        assert [got.tolist() for got in daemon.client.arrays("in", reader="r")] == [[1, 2]]


@pytest.mark.parametrize("on_loss", ["warn", "raise"])
def test_one_without_its_end_is_told_of_when_the_client_closes(daemon, on_loss):
    daemon.pair(readers=["r"])
    send_messages(daemon, list(messages_of(GRID, 4096))[:-1])
    daemon.client.send_array("out", [1, 2])
    with pytest.warns(rdmad.LossWarning, match="ends had not come"), \
            rdmad.Client(daemon.target) as client:
        assert client.receive_array("in", reader="r", on_loss=on_loss).tolist() == [1, 2]


def test_what_is_no_array(daemon):
    daemon.create("alone")
    with pytest.raises(rdmad.FailedPreconditionError, match="connect"):
        daemon.client.send_array("alone", GRID)
    daemon.pair(readers=["r"])
    for array in (np.array([{}]), np.ma.array([1, 2], mask=[0, 1])):
        with pytest.raises(rdmad.InvalidArgumentError, match="objects and masks"):
            daemon.client.send_array("out", array)
    with pytest.raises(rdmad.InvalidArgumentError, match="repack_fields"):
        daemon.client.send_array("out", np.ones(1, "u1,u1")[["f1", "f0"]])
    opening, (immediate, description), data = messages_of(np.ones(1, "<u8"), 4096)
    send_messages(daemon, [opening, (immediate, bytes(description).replace(b"<u8", b"|O8")), data])
    with pytest.raises(rdmad.LossError, match="no whole array"):
        daemon.client.receive_array("in", reader="r", on_loss="raise")


def test_asyncio(daemon):
    daemon.pair(readers=["r"])

    async def main():
        async with rdmad.aio.Client(daemon.target) as client:
            await client.send_array("out", GRID)
            return await client.receive_array("in", reader="r")

    assert_same(asyncio.run(main()), GRID)
