"""The ways in which Faust stays up and stops for good. The worker runs in this process."""

import asyncio
from contextlib import asynccontextmanager, suppress

import pytest
from aiokafka import AIOKafkaConsumer, errors

from placegraph.cli.images import opened_image_stage
from placegraph.cli.settings import Settings
from placegraph.concepts.errors import Outage
from placegraph.monitor.health import Health
from placegraph.monitor.outages import OutageWaiter
from placegraph.state.shard import Shard
from placegraph.state.store import Store
from placegraph.streams.images.pipeline import ImagePipeline
from placegraph.streams.kafka import transport
from placegraph.streams.worker import Worker
from placegraph.streams.writing import WritingStage
from support import faults
from support.events import row
from support.waiting import until


async def eventually(condition, seconds=30):
    await asyncio.to_thread(until, condition, seconds)


@pytest.fixture
def consumers(monkeypatch):
    """Each aiokafka consumer that a worker makes."""
    made = []
    monkeypatch.setattr(
        transport, "AIOKafkaConsumer", lambda **o: made.append(AIOKafkaConsumer(**o)) or made[-1]
    )
    return made


@asynccontextmanager
async def running_worker(stream):
    store, waiter = Store.open_or_create(stream.connection, stream.topic), OutageWaiter()
    health = Health(waiter, ["Kafka", "Redis"], stall_seconds=4)
    async with opened_image_stage(Settings(), store, waiter) as images:
        task = asyncio.create_task(Worker(images, stream.kafka, waiter, health).run())
        await eventually(lambda: health.is_in_group)
        try:
            yield task, health
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError, Exception):
                await task


async def test_a_long_outage_does_not_put_the_worker_out_of_its_group(
    stream, consumers, monkeypatch
):
    monkeypatch.setitem(AIOKafkaConsumer.__init__.__kwdefaults__, "max_poll_interval_ms", 2000)
    async with running_worker(stream) as (_, health):
        stream.connection.call("config_set", "maxmemory", 1)
        generation, producer = consumers[0]._coordinator.generation, stream.producer()
        for number in range(60):  # fetches enough to fill the queue, which stops the polling
            await asyncio.to_thread(stream.send, [row(number)], producer)
            await asyncio.sleep(0.02)
        await eventually(lambda: consumers[0]._subscription.fetcher_idle_time > 5)
        assert consumers[0]._coordinator.generation == generation
        assert health.is_healthy()
        stream.connection.call("config_set", "maxmemory", 0)
        await eventually(lambda: stream.store.counts("bridge").photos == 60)


async def test_a_fatal_coordinator_error_ends_the_worker(stream, consumers):
    async with running_worker(stream) as (task, _):
        stream.send([row("ana")])
        await eventually(stream.committed)
        await asyncio.sleep(3)  # until every partition has been committed once
        consumer = consumers[0]
        real = consumer._fetcher.fetched_records

        async def fail_between_fetches(*arguments, **options):
            records = await real(*arguments, **options)
            consumer._coordinator._pending_exception = errors.GroupAuthorizationFailedError()
            return records

        consumer._fetcher.fetched_records = fail_between_fetches
        await eventually(task.done)
        assert isinstance(task.exception(), errors.KafkaError)


async def test_anything_unexpected_ends_the_worker_with_nothing_committed(stream, monkeypatch):
    real = WritingStage.apply

    async def fail_on_events(writing, batch):
        assert not batch.events, "a bug"
        return await real(writing, batch)

    monkeypatch.setattr(WritingStage, "apply", fail_on_events)
    async with running_worker(stream) as (task, _):
        stream.send([row("ana")])
        await eventually(task.done)
        assert "a bug" in str(task.exception())
    assert stream.committed() == 0


async def test_health_fails_when_there_is_lag_and_no_movement(stream, monkeypatch):
    async with running_worker(stream) as (_, health):
        await asyncio.sleep(6)
        assert health.is_healthy()  # idle
        monkeypatch.setattr(WritingStage, "apply", lambda *_: asyncio.Event().wait())
        stream.send([row("ana")])
        await eventually(lambda: not health.is_healthy())


async def test_a_batch_that_keeps_failing_on_a_sound_redis_is_no_outage(stream, monkeypatch):
    def reset_the_connection(*_):
        raise Outage("Redis", "connection reset")

    async with running_worker(stream) as (_, health):
        monkeypatch.setattr(Shard, "write", reset_the_connection)
        stream.send([row("ana")])
        await eventually(lambda: not health.is_healthy(), 15)


async def test_a_redis_that_is_down_leaves_the_worker_healthy(stream, own_redis):
    async with running_worker(stream) as (_, health):
        faults.kill(own_redis)
        stream.send([row("ana")])
        await asyncio.sleep(6)
        assert health.is_healthy()


async def test_an_image_stage_that_finishes_nothing_is_unhealthy(stream, monkeypatch):
    monkeypatch.setattr(ImagePipeline, "fetch", lambda *_: asyncio.Event().wait())
    async with running_worker(stream) as (_, health):
        stream.send([row("ana", image="photo.jpg")])
        await eventually(lambda: health.stalled() == ["images"], 15)
