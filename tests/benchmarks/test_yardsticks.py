"""What `make bench` measures against must itself be right."""

import json

import msgspec
import redis.asyncio

from placegraph.concepts import batch, history
from placegraph.concepts.method import Method
from speed.baselines import CUTS, Obvious
from speed.generator import Year
from speed.many_years import Decade
from support.events import graph_of, parse_rows
from support.stores import settled_graph, write


def test_the_generator_is_seeded_and_keeps_its_totals():
    first, again, other = (list(Year(seed).uploads(3000, users=90)) for seed in (0, 0, 1))
    assert first == again != other
    assert (len({u["id"] for u in first}), len({u["user"] for u in first})) == (3000, 90)
    assert {len(set(upload["categories"])) for upload in first} == {10}


def test_the_product_gives_the_batch_graph_of_generated_uploads(store):
    events = parse_rows(list(Year().uploads(20_000, users=2000)))
    for start in range(0, len(events), 4000):
        write(store, *events[start : start + 4000])
        graph = settled_graph(store)
    assert graph == graph_of(events)
    assert len(graph.edges) > 10


async def test_the_obvious_agent_keeps_the_same_counters(redis_server, prefix):
    uploads = list(Year().uploads(300, users=30))
    _, areas = batch.split(history.live_photos(parse_rows(uploads)), 4, CUTS)
    async with redis.asyncio.from_url(redis_server.url, decode_responses=True) as client:
        agent = Obvious(client, prefix)
        for upload in uploads:
            await agent.apply(json.dumps(upload))
        for tag, uses in batch.uses_by_tag(areas).items():
            counts = batch.count_tag(uses, Method())
            fields = {
                "photos": counts.photos,
                "classified": counts.classified,
                "users": counts.users,
            }
            fields |= {f"users in area {j}": users for j, users in enumerate(counts.area_users)}
            for kind, right in (
                ("tag", fields | counts.categories),
                ("pairs", batch.count_pairs(tag, uses)),
            ):
                expected = {str(field): str(count) for field, count in right.items() if count}
                assert await client.hgetall(f"{prefix}:{kind}:{tag}") == expected


def test_the_decade_keeps_its_totals_and_its_users_return():
    decade = Decade(60_000)
    events = [event for some in decade.events() for event in msgspec.to_builtins(some)]
    assert (len(events), decade.edits, decade.deletes) == (60_600, 300, 300)
    assert len({event["user"] for event in events}) == 787
    assert len(history.live_photos(parse_rows(events))) == 59_700
    years = {
        event.get("taken", "2014")[:4] for event in events if event["user"] == decade.users[-1]
    }
    assert years >= {str(year) for year in range(2014, 2024)}
