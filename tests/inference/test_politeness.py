"""What a host sees of the fetcher, and what the fetcher holds meanwhile."""

import asyncio
import time
from contextlib import aclosing
from email.utils import formatdate

import pytest

from placegraph.concepts.events import Image
from placegraph.inference.images.fetch import Fetcher
from placegraph.inference.images.hosts import REST_SECONDS, Host
from placegraph.inference.images.memory import Memory
from placegraph.inference.images.policy import FetchPolicy
from support.image_host import image_host


class LoopbackFetcher(Fetcher):
    def __init__(self, **policy):
        super().__init__(FetchPolicy(allowed_hosts=("127.0.0.1",), **policy))

    async def aclose(self):
        await self.close()


@pytest.fixture
async def host():
    async with image_host(b"pixels") as server:
        yield server


async def fetch_all(host, paths, **policy):
    async with aclosing(LoopbackFetcher(**policy)) as fetcher:
        images = (Image(host.url + path) for path in paths)
        return await asyncio.gather(*(fetcher.fetch(one, Memory().share()) for one in images))


async def test_a_few_links_that_hang_cost_no_healthy_link_its_turn(host):
    paths = [f"/{'ok' if n % 20 else 'hang'}/{n}" for n in range(1000)]
    results = await fetch_all(host, paths, seconds=1)
    assert [result == b"pixels" for result in results] == ["ok" in path for path in paths]


async def test_a_host_that_only_hangs_is_left_alone(host):
    results = await fetch_all(host, ["/hang"] * 200, seconds=0.2, per_host=4)
    assert len(host.requests) <= 12
    assert "stopped answering" in results[-1].detail
    assert not results[-1].was_tried


async def test_retry_after_is_obeyed(host):
    results = await fetch_all(host, ["/busy/60/999"] * 500)
    assert len(host.requests) == sum(result.was_tried for result in results) <= 16
    assert all(50 < result.rest_seconds <= 60 for result in results)


async def test_a_short_rest_is_waited_out(host):
    assert await fetch_all(host, ["/busy/1/3"] * 40) == [b"pixels"] * 40
    assert len(host.requests) == 43


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("90", 90), ("date", 300), ("", REST_SECONDS), ("soon", REST_SECONDS), ("9" * 400, 86_400)],
    ids=lambda value: str(value)[:9],
)
def test_retry_after_in_seconds_as_a_date_or_as_nonsense(header, seconds):
    host = Host("photos.test", 1, clock=lambda: 0)
    host.note_refusal(formatdate(time.time() + 300, usegmt=True) if header == "date" else header)
    assert host.rest_left == pytest.approx(seconds, abs=5)


def test_after_a_rest_one_failure_begins_the_next_and_one_answer_ends_the_trouble():
    now = 0
    host = Host("photos.test", 1, clock=lambda: now)
    for _ in range(8):
        assert not host.rest_left
        host.note_failure("timeout")
    now += REST_SECONDS
    host.note_failure("timeout")
    assert host.rest_left == REST_SECONDS
    now += REST_SECONDS
    host.note_answer()
    host.note_failure("timeout")
    assert not host.rest_left


async def test_a_url_is_sent_as_given_after_a_redirect_too(host):
    signed = "/a%281%29%2C/b%2fc%7E.jpg?Expires=1&Signature=x%2By%3D~_&list=a,b;c+d"
    host.location = signed
    assert await fetch_all(host, [signed, "/moved"]) == [b"pixels"] * 2
    assert sorted(host.requests) == [signed, signed, "/moved"]


async def test_what_cannot_be_sent_as_given_is_quoted(host):
    await fetch_all(host, ["/é 1.jpg?a=\r\nX: 1#part"])
    assert host.requests == ["/%C3%A9%201.jpg?a=%0D%0AX:%201"]


async def test_endless_redirects_end(host):
    host.location = "/moved"
    (failure,) = await fetch_all(host, ["/moved"])
    assert (failure.reason, len(host.requests)) == ("unreachable", 10)


async def test_the_user_agent_can_be_set(host):
    await fetch_all(host, ["/a"], user_agent="Example/1.0 (ops@example.org)")
    assert host.user_agent == "Example/1.0 (ops@example.org)"


@pytest.mark.parametrize("source", ["url", "path"])
async def test_images_wait_for_memory_and_that_costs_them_no_time(source, tmp_path):
    size, memory, held = 3 << 20, Memory(7 << 20), []
    (tmp_path / "a").write_bytes(bytes(size))

    async def fetch_and_hold(image):
        with memory.share() as share:
            held.append(await fetcher.fetch(image, share))
            await asyncio.sleep(0.5)
            at_once = len(held)
            return len(held.pop()), at_once

    fetcher = LoopbackFetcher(seconds=1.5, root=tmp_path)
    async with image_host(bytes(size)) as host, aclosing(fetcher):
        image = Image(f"{host.url}/a" if source == "url" else "a")
        sizes, at_once = zip(*await asyncio.gather(*map(fetch_and_hold, [image] * 10)), strict=True)
    assert (set(sizes), max(at_once), memory.used) == ({size}, 2, 0)
