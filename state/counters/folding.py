"""Folding: many small changes to a counter become one value. It changes no count.

The sums are worked out here, in arrays, where Lua would take twenty times as long and hold up
Redis. A fold is dropped if what it read is no longer there, so anybody may fold at any time.
"""

import hashlib
import random
from collections.abc import Sequence

import msgspec

from ..photos.plan import new_token
from ..shard import Shard
from . import entries, pairs

_TAGS_AT_ONCE = 500


def fold(shard: Shard, names: Sequence[str]) -> None:
    """A name is a tag, or a space and the number of a page."""
    tags = [name for name in dict.fromkeys(names) if not name.startswith(" ")]
    for start in range(0, len(tags), _TAGS_AT_ONCE):
        _fold_tags(shard, tags[start : start + _TAGS_AT_ONCE])
    numbers = [int(name) for name in names if name.startswith(" ")]
    for head, pages in pairs.read_pages(shard, numbers):
        _fold_pages(shard, head.sequence, pages)


def _fold_tags(shard: Shard, tags: list[str]) -> None:
    head, stored = entries.read_stored(shard, tags)
    read = [
        (tag, len(some), hashlib.sha1(some + row, usedforsecurity=False).hexdigest())
        for tag, some, row in zip(tags, *stored, strict=True)
    ]
    _send(shard, {"tags": read, "sequence": head.sequence}, [], entries.fold(stored, shard.fields))


def _fold_pages(shard: Shard, sequence: int, pages: dict[int, list[bytes]]) -> None:
    folded, read = pairs.fold(pages, new_token()), []
    for (page, chunks), chunk in zip(pages.items(), folded, strict=True):
        ends = (one[: pairs.TOKEN_BYTES] for one in chunks[:1] + chunks[-1:])
        digest = hashlib.sha1(b"".join(ends), usedforsecurity=False).hexdigest()
        # Uneven, or pages that grow alike would all fall due at once.
        read.append((page, len(chunks), digest, round(len(chunk) * random.uniform(0.4, 0.8))))
    _send(shard, {"pages": read, "sequence": sequence}, list(map(shard.keys.page, pages)), folded)


def _send(shard: Shard, request: dict[str, object], pages: list[str], values: list[bytes]) -> None:
    keys = shard.keys
    names = [keys.entries, keys.folded, keys.page_room, keys.unfolded, keys.absent, *pages]
    shard.connection.run("fold", names, msgspec.msgpack.encode(request), *values)
