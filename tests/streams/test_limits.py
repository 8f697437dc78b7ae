"""No event that is accepted may cost Redis much, or hold a worker up."""

import json
import random
import string
from contextlib import closing

import pytest

from placegraph.events.parsing import InvalidEvent
from placegraph.state.connection import Connection
from placegraph.state.photos.step import STEP_BYTES
from placegraph.state.store import Store
from support.events import parse_rows, row
from support.stores import write


def words(count, length, letters=string.ascii_lowercase, start=""):
    pick = random.Random(f"{count} {length}").choices
    return [start + "".join(pick(letters, k=length - len(start))) for _ in range(count)]


TAGS = {
    "many and long": words(256, 512),
    "that grow": [f"{n}" + "\ufdfa" * 500 for n in range(20)],
    "as many as may be": words(100, 40),
    "a few long ones, which sort last": words(92, 3) + words(7, 512, start="zz"),
    "lengths that the allocator rounds up": words(91, 3) + words(9, 385, start="zz"),
    "wide letters": words(100, 10, [chr(0x20000 + n) for n in range(99)]),
    "short": words(256, 9),
}


@pytest.mark.parametrize("kind", TAGS)
def test_an_event_is_rejected_or_costs_redis_less_than_300_kb(own_redis, kind):
    longest = {"id": "𠀀" * 512, "image": "𠀀" * 8192, "categories": list(range(10))}
    try:
        events = parse_rows([row("ana", tags=TAGS[kind], **longest)])
    except InvalidEvent as error:
        events = error.reason
    assert (events == "limit") == (kind in ("many and long", "that grow", "short"))
    if events != "limit":
        with closing(Connection(own_redis.url)) as connection:
            write(Store.open_or_create(connection), *events)
            sizes = [connection.call("memory_usage", key, samples=0) for key in connection.scan("")]
        assert 50_000 < sum(sizes) < 300_000


def test_a_step_is_bounded_in_bytes(store, monkeypatch):
    real, sizes = Connection.run, []

    def measure(connection, script, keys, *arguments):
        sizes.append(sum(len(one) for one in arguments if isinstance(one, bytes)))
        return real(connection, script, keys, *arguments)

    monkeypatch.setattr(Connection, "run", measure)
    rows = [row("ana", n, [f"{n}{tag}" for tag in words(8, 500)]) for n in range(3000)]
    write(store, *parse_rows(rows))
    assert sum(sizes) > 32 << 20
    assert max(sizes) < STEP_BYTES


def test_a_record_of_monstrous_tags_is_rejected_and_the_stream_goes_on(stream):
    stream.cli.start_worker()
    monsters = [row("ana", n, [f"{k}" + "\ufdfa" * 509 for k in range(256)]) for n in range(5)]
    stream.send(["\n".join(map(json.dumps, monsters)).encode(), row("bo")])
    assert stream.settle(timeout=30)["photos"] == 1
    assert [letter.reason for letter in stream.dead_letters()] == ["limit"] * 5
