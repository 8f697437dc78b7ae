"""The high-water mark: offsets that the store is known to have reached once.

Each version raises it to its own offsets, and workers to what Kafka has committed. It is above the
shards' offsets only when Redis has lost events, and nothing is published until they are read again.
"""

from collections.abc import Mapping

from ...concepts.errors import PlacegraphError
from ..client import as_dict
from ..connection import Connection
from ..keys import GraphKeys
from ..store import Store, common_offsets


def raise_high_water(connection: Connection, prefix: str, offsets: Mapping[str, int]) -> None:
    """Needs no store, so that it can come before one is made on a Redis that came back empty."""
    if offsets:
        connection.call("zadd", GraphKeys(prefix).high_water, dict(offsets), gt=True)


def read_high_water(store: Store) -> dict[str, int]:
    (flat,) = store.connection.read([("ZRANGE", store.keys.high_water, 0, -1, "WITHSCORES")])
    return {partition.decode(): int(float(offset)) for partition, offset in as_dict(flat).items()}


def shortfall(high_water: Mapping[str, int], offsets: Mapping[str, int]) -> int:
    return sum(
        max(0, needed - offsets.get(partition, 0)) for partition, needed in high_water.items()
    )


def lost_records(store: Store) -> int:
    """How many offsets must be read again before the store is whole."""
    high_water = read_high_water(store)  # first, since it follows the offsets up
    return shortfall(high_water, common_offsets(store.statuses()))


def require_whole(store: Store) -> None:
    if lost := lost_records(store):
        raise PlacegraphError(
            f"Redis has lost {lost:,} records of the stream, and nothing is published until "
            "a worker has read them again. See `placegraph status`."
        )


def jump_to(store: Store, offsets: Mapping[str, int | None]) -> None:
    """Give up on events that are gone, and carry on from these offsets. None drops a partition."""
    call = store.connection.call
    for partition, offset in offsets.items():
        call("zrem", store.keys.high_water, partition)
        for shard in store.shards:
            if offset is None:
                call("hdel", shard.keys.offsets, partition)
            else:
                call("hset", shard.keys.offsets, partition, offset)
