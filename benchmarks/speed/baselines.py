"""Two agents on stock Faust, to compare with: python -m speed.baselines KIND BROKERS TOPIC REDIS

`nothing` reads records and drops them. `obvious` keeps the product's counters one event at a time,
in one pipelined round trip. It has an easier job than the product: it stores no photos, so it could
not handle a delete or a restart, and its areas never move.
"""

import asyncio
import json
import sys
import tempfile
from collections import defaultdict
from itertools import combinations
from typing import Any

import faust
import redis.asyncio

from placegraph.concepts.steps.areas import Cuts, area_of
from placegraph.concepts.tags import normalize_tags

# Four bands of latitude and four of longitude, across the United States.
_LAT = [degrees * 1_000_000 for degrees in (37, 33, 42)]
_LON = [degrees * 1_000_000 for degrees in (-105, -115, -85)]
CUTS: Cuts = (_LAT[0], *[_LON[0]] * 2, *[_LAT[1]] * 2, *[_LAT[2]] * 2, *_LON[1:] * 4)


class Obvious:
    def __init__(self, client: redis.asyncio.Redis, prefix: str) -> None:
        self._client, self._prefix = client, prefix
        self._counted: dict[str, set[tuple[str, str]]] = defaultdict(set)

    async def apply(self, record: bytes) -> None:
        event = json.loads(record)
        lat, lon = (round((event.get(axis) or 0) * 1e6) for axis in ("lat", "lon"))
        tags, categories = normalize_tags(event.get("tags") or ()), event["categories"]
        if not tags or lat == lon == 0:
            return
        each_photo = [
            (f"tag:{tag}", f) for tag in tags for f in ("photos", "classified", *categories)
        ]
        area = f"users in area {area_of(CUTS, lat, lon)}"
        each_user = {(f"tag:{tag}", field) for tag in tags for field in ("users", area)}
        each_user |= {(f"pairs:{a}", b) for a, b in combinations(tags, 2)}
        each_user -= self._counted[event["user"]]
        self._counted[event["user"]] |= each_user
        pipeline = self._client.pipeline(transaction=False)
        for key, field in (*each_photo, *each_user):
            pipeline.hincrby(f"{self._prefix}:{key}", field, 1)
        pipeline.incr(f"{self._prefix}:done")
        await pipeline.execute()


async def main(kind: str, brokers: str, topic: str, redis_url: str) -> None:
    client = redis.asyncio.from_url(redis_url)

    async def nothing(stream: Any) -> None:
        async for number, _ in stream.enumerate(1):
            if number % 1000 == 0:
                await client.set(f"{topic}:done", number)

    async def obvious(stream: Any) -> None:
        agent = Obvious(client, topic)
        async for record in stream:
            await agent.apply(record)

    with tempfile.TemporaryDirectory() as folder:
        app = faust.App(
            topic,
            broker=f"kafka://{brokers}",
            datadir=folder,
            web_enabled=False,
            topic_disable_leader=True,
            topic_allow_declare=False,
            value_serializer="raw",
            key_serializer="raw",
        )
        app.agent(app.topic(topic))({"nothing": nothing, "obvious": obvious}[kind])
        await app.start()
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
