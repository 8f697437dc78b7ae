"""The floor: offsets that the store is known to have reached once.

Workers raise it to what Kafka has committed. It is above the shards' own offsets only when Redis
has lost events, and nothing is published until they have been read again.
"""

from collections.abc import Mapping

from ..concepts.errors import PlacegraphError
from .connection import Connection, as_dict
from .keys import GraphKeys
from .store import Store, common_offsets


def raise_floor(connection: Connection, prefix: str, offsets: Mapping[str, int]) -> None:
    """Needs no store, so that it can come before one is made on a Redis that came back empty."""
    if offsets:
        connection.call("zadd", GraphKeys(prefix).floor, dict(offsets), gt=True)


def read_floor(store: Store) -> dict[str, int]:
    (flat,) = store.connection.read([("ZRANGE", store.keys.floor, 0, -1, "WITHSCORES")])
    return {partition.decode(): int(float(offset)) for partition, offset in as_dict(flat).items()}


def shortfall(floor: Mapping[str, int], offsets: Mapping[str, int]) -> int:
    return sum(max(0, needed - offsets.get(partition, 0)) for partition, needed in floor.items())


def lost_records(store: Store) -> int:
    """How many offsets must be read again before the store is whole."""
    floor = read_floor(store)  # first, since it follows the offsets up
    return shortfall(floor, common_offsets(store.statuses()))


def require_whole(store: Store) -> None:
    if lost := lost_records(store):
        raise PlacegraphError(
            f"Redis has lost {lost:,} records of the stream, and nothing is published until "
            "a worker has read them again. See `placegraph status`."
        )


def jump_to(store: Store, offsets: Mapping[str, int]) -> None:
    """Give up on events that are gone, and carry on from these offsets."""
    for partition, offset in offsets.items():
        store.connection.call("zrem", store.keys.floor, partition)
        for shard in store.shards:
            store.connection.call("hset", shard.keys.offsets, partition, offset)
