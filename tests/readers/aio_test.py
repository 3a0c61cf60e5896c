"""The client for asyncio."""

import asyncio
import inspect
import threading

import pytest
import rdmad

from tests.support.harness import PATIENCE, eventually


def run_with(daemon, program):
    async def main():
        async with rdmad.aio.Client(daemon.target) as client:
            await asyncio.wait_for(program(client), PATIENCE)

    asyncio.run(main())


async def until(condition):
    await asyncio.to_thread(eventually, condition)


def test_it_has_every_method():
    def names(kind):
        return {name for name, _ in inspect.getmembers(kind, callable) if name[0] != "_"}

    for kind in ("Client", "Subscription", "Sender"):
        assert names(getattr(rdmad.aio, kind)) == names(getattr(rdmad, kind))


@pytest.mark.parametrize("payloads", ["shared", "stream"])
def test_one_loop_sends_and_reads_through_full_slots(daemon, payloads):
    daemon.pair(slot_count=4, readers=["frames", "batches"])
    sent = [b"%d" % number for number in range(50)]

    async def program(client):
        async def send():
            async with await client.send_stream("out") as sender:
                for payload in sent:
                    await sender.send(payload)
            assert sender.acknowledged_count == len(sent)
            await client.stop_endpoint("in")

        async def frames():
            return [bytes(frame.data)
                    async for frame in client.frames("in", reader="frames", payloads=payloads)]

        async def batches():
            return [bytes(data) async for batch in client.batches("in", reader="batches",
                                                                  payloads=payloads)
                    for data in batch]

        assert await asyncio.gather(frames(), batches(), send()) == [sent, sent, None]
        with pytest.raises(rdmad.NotFoundError):
            await client.get_endpoint("none")

    run_with(daemon, program)


@pytest.mark.parametrize("payloads", ["shared", "stream"])
def test_a_cancelled_wait_loses_nothing_and_a_cancelled_loop_detaches(daemon, payloads):
    daemon.pair()

    async def program(client):
        async with await client.subscribe("in", payloads=payloads, timeout=0.2) as subscription:
            for number in range(3):
                with pytest.raises(asyncio.TimeoutError):
                    await asyncio.wait_for(anext(subscription.frames()), 0.01)
                with pytest.raises(rdmad.DeadlineExceededError, match="nothing came"):
                    await anext(subscription.frames())
                await client.send("out")
                assert (await first_of(subscription)).sequence == number

        task = asyncio.create_task(anext(client.frames("in", payloads=payloads)))
        await until(lambda: daemon.get("in").readers)
        task.cancel()
        await until(lambda: not daemon.get("in").readers)

    async def first_of(subscription):
        while True:
            try:
                return await anext(subscription.frames())
            except rdmad.DeadlineExceededError:
                pass

    run_with(daemon, program)


def test_a_cancelled_call_or_watch_ends(daemon):
    daemon.pair(slot_count=2, readers=["asleep"])

    async def program(client):
        for _ in range(2):
            await client.send("out")
        changes = client.watch_endpoints("in")
        assert (await anext(changes)).name == "in"
        before = set(threading.enumerate())
        tasks = [asyncio.create_task(work) for work in (client.send("out"), anext(changes))]
        while len(waiting := set(threading.enumerate()) - before) < 2:
            await asyncio.sleep(0)
        for task in tasks:
            task.cancel()
        while any(thread.is_alive() for thread in waiting):
            await asyncio.sleep(0.01)

    run_with(daemon, program)
