"""The image stage, between a loopback host, real Redis and a real network."""

import asyncio
import base64
import json
import signal
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import pytest
from kafka import TopicPartition

from placegraph.cli.images import opened_image_stage
from placegraph.cli.settings import Settings
from placegraph.concepts.errors import Outage
from placegraph.concepts.events import Image
from placegraph.inference.networks.classifier import SMALL_MODEL
from placegraph.monitor.outages import OutageWaiter
from placegraph.state.photos.image_queue import failed_images, queued_images
from placegraph.state.photos.lanes import Lane
from placegraph.streams.images.pipeline import next_request_size
from support.events import row, upload
from support.image_host import image_host
from support.pictures import NAMES, categories_of, photo
from support.stores import everything_in, write
from support.waiting import until

FLAGS = ("--model", SMALL_MODEL, "--allow-image-host", "127.0.0.1")


@pytest.fixture
async def host():
    async with image_host() as server:
        yield server


@asynccontextmanager
async def running_stage(store, **settings):
    settings = Settings(**{"model": SMALL_MODEL, "allow_image_host": ("127.0.0.1",), **settings})
    async with opened_image_stage(settings, store, OutageWaiter(0)) as stage:
        task = asyncio.create_task(stage.run(list(Lane)))
        try:
            yield task
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError, Outage):
                await task


async def eventually(condition):
    await asyncio.to_thread(until, condition, 60)


def links(user, base, count):
    return [upload(user, n, user, image=Image(f"{base}/{user}/{n}")) for n in range(count)]


async def test_two_stages_share_the_work_and_fetch_each_image_once(store, host):
    write(store, *(one for user in "abcde" for one in links(user, host.url, 20)))
    async with running_stage(store), running_stage(store):
        await eventually(lambda: not queued_images(store.statuses()))
    assert len(host.requests) == len(set(host.requests)) == 100
    assert ([store.counts(user).classified for user in "abcde"], store.model()) == (
        [20] * 5,
        SMALL_MODEL,
    )


async def test_neither_a_slow_user_nor_a_slow_host_holds_up_the_others(store, host):
    async with image_host() as slow, running_stage(store, fetch_timeout=600):
        write(store, *links("greedy", f"{host.url}/hang", 100))
        write(store, *(one for n in range(30) for one in links(f"u{n}", f"{slow.url}/hang", 20)))
        await eventually(lambda: host.requests and slow.requests)
        write(store, *links("ana", host.url, 10))
        await eventually(lambda: store.counts("ana").classified == 10)
        assert (queued_images(store.statuses()), len(slow.requests)) == (700, 16)


async def test_many_slow_hosts_leave_room_for_a_quick_one(store, host):
    async with AsyncExitStack() as stack:
        slow = [await stack.enter_async_context(image_host()) for _ in range(6)]
        for number, one in enumerate(slow):
            users = (f"u{number}x{n}" for n in range(10))
            write(store, *(link for user in users for link in links(user, f"{one.url}/hang", 20)))
        await stack.enter_async_context(running_stage(store, fetch_timeout=600))
        await asyncio.sleep(2)  # for it to claim all that it will
        write(store, *links("ana", host.url, 10))
        await eventually(lambda: store.counts("ana").classified == 10)


async def test_a_stage_that_stops_gives_its_claims_back_at_once(store, host):
    write(store, *links("ana", f"{host.url}/hang", 3))
    async with running_stage(store):
        await eventually(lambda: len(host.requests) == 3)
    now, _ = store.connection.call("time")
    later = [shard.keys.images_later for shard in store.shards]
    assert sum(store.connection.call("zcount", key, 0, now) for key in later) == 3


async def test_a_host_that_asks_for_a_rest_neither_gets_requests_nor_keeps_the_graph_unsettled(
    store, host
):
    write(store, *(one for user in "abcd" for one in links(user, f"{host.url}/busy/900/99", 50)))
    async with running_stage(store):
        await eventually(lambda: not queued_images(store.statuses()))
    assert len(host.requests) <= 16
    now, _ = store.connection.call("time")
    assert [failed.due > now + 800 for failed in failed_images(store)] == [True] * 200


async def test_a_triton_that_still_serves_the_old_model_is_waited_for(store, host, triton_server):
    store.change_model("timm/newer")
    write(store, *links("ana", host.url, 1))
    async with running_stage(store, model=None, triton_url=triton_server.address) as task:
        with pytest.raises(Outage, match="classified by timm/newer"):
            await task
    assert store.counts("ana").classified == 0


def test_requests_grow_while_answers_are_quick_and_shrink_when_they_are_slow():
    sizes = [2]
    for seconds in [0.1] * 20 + [2] + [9] * 5:
        sizes.append(next_request_size(sizes[-1], seconds))
    assert sizes[:3] + sizes[20:] == [2, 4, 6, 32, 32, 16, 8, 4, 2, 2]


def test_inline_images_wait_in_kafka_for_a_process_of_their_own(stream, network):
    stream.cli.start_worker("--role", "stream", "--role", "refresher")
    texts = [base64.b64encode(photo(name)).decode() for name in NAMES]
    rows = [row("ana", n, [f"tag{n}"], image_base64=text) for n, text in enumerate(texts)]
    stream.send(rows[:1], partition=0)
    stream.send(["\n".join(map(json.dumps, rows[1:])).encode()], partition=1)
    until(lambda: stream.committed() == 2)
    assert stream.cli.json("status")["queued_images"] == 4
    assert len(everything_in(stream.connection)) < 30_000  # the least of the images has 100 kB
    with stream.kafka.admin() as admin:
        admin.delete_records({TopicPartition(stream.topic, 0): 1})  # its retention ends

    images = stream.cli.start_worker("--role", "images", *FLAGS)
    assert stream.settle()["unclassified"] == 1
    for n, categories in list(enumerate(categories_of(network, map(photo, NAMES))))[1:]:
        assert set(stream.store.counts(f"tag{n}").categories) == set(categories)
    assert images.port.metric("refreshing") == images.port.metric("events_total") == 0
    assert "no longer at hand" in stream.cli.run("unclassified").stdout


async def test_an_ingest_that_was_stopped_finishes_its_images_when_it_is_run_again(cli, host):
    path = cli.file([row(user, image=f"{host.url}/hang/{user}") for user in range(6)])
    first = cli.start("ingest", path, *FLAGS)
    await eventually(lambda: len(host.requests) == 6)
    first.send_signal(signal.SIGINT)
    assert await asyncio.to_thread(first.wait) == 130
    assert "6 images to classify" in cli.run("status").stdout
    host.released.set()
    summary = await asyncio.to_thread(cli.json, "ingest", path, *FLAGS)
    assert (summary["images_classified"], summary["graph"]["settled"]) == (6, True)
