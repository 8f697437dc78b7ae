"""Facts: what a store knows that reading the stream again would not bring back.

A fact never changes, and the newest of a kind counts. So two sets of them merge by union, in any
order. Each is kept in the slot of what it is about, and streams/kafka/ledger.py copies them to and
from Kafka.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from .connection import Connection
from .keys import SlotKeys, UserKey
from .photos.precedence import Marker

_UNCOPIED = 0


class Chosen(Struct, frozen=True, tag="chosen"):
    """A setting's value. For each name, the greatest `rank` counts."""

    name: str
    value: Any
    rank: int


class Marked(Struct, frozen=True, tag="marked"):
    """A user was erased or banned, or a ban was lifted."""

    user: UserKey
    marker: Marker


class Ingested(Struct, frozen=True, tag="ingested"):
    """A run has written so many records that did not pass through Kafka."""

    run: int
    records: int


class Forgone(Struct, frozen=True, tag="forgone"):
    """The operator has accepted the loss of so many of them."""

    run: int
    records: int


Fact = Chosen | Marked | Ingested | Forgone

from_text = msgspec.json.Decoder[Fact](Fact).decode


def as_text(fact: Fact) -> str:
    return msgspec.json.encode(fact).decode()


class Bookmark(Struct, frozen=True, omit_defaults=True):
    """How far a slot has read a ledger."""

    name: str
    topic: int
    offset: int
    token: str = ""
    """Random, so that one written after a loss is never taken for one from before it."""


class Facts:
    """Those of one slot, in a sorted set. A score names the ledger that has a copy."""

    def __init__(self, connection: Connection, keys: SlotKeys) -> None:
        self._call, self._run = connection.call, connection.run
        self._keys = keys

    def all(self) -> list[Fact]:
        return list(map(from_text, self._call("zrange", self._keys.facts, 0, -1)))

    def add(self, facts: Iterable[Fact], ledger: int = _UNCOPIED) -> None:
        if scores := dict.fromkeys(map(as_text, facts), ledger):
            self._call("zadd", self._keys.facts, scores, nx=ledger == _UNCOPIED)

    def remove(self, fact: Fact) -> None:
        self._call("zrem", self._keys.facts, as_text(fact))

    def not_in(self, ledger: int, most: int = 1000) -> list[Fact]:
        sides = (("-inf", f"({ledger}"), (f"({ledger}", "+inf"))
        pages = (self._call("zrangebyscore", self._keys.facts, *side, 0, most) for side in sides)
        return [from_text(text) for page in pages for text in page]

    def bookmark(self) -> Bookmark | None:
        text = self._call("get", self._keys.ledger)
        return msgspec.json.decode(text, type=Bookmark) if text else None

    def move_bookmark(self, old: Bookmark | None, new: Bookmark) -> None:
        """Unless it is no longer the old one: the slot may have been emptied meanwhile."""
        texts = (msgspec.json.encode(one) if one else b"" for one in (old, new))
        self._run("swap", [self._keys.ledger], *texts)

    def chosen(self) -> dict[str, Any]:
        return {fact.name: fact.value for fact in self._choices()}

    def choose(self, values: Mapping[str, Any]) -> None:
        """These outrank every earlier choice."""
        rank = max([time.time_ns() // 1000, *(fact.rank + 1 for fact in self._choices())])
        self.add(Chosen(name, value, rank) for name, value in values.items())

    def claim(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Give values to the names that have none, and return what each name now has.

        Every choice and every earlier claim outranks these, also one that comes back later.
        """
        known = self.chosen()
        if new := values.keys() - known.keys():
            self.add(Chosen(name, values[name], -time.time_ns() // 1000) for name in new)
            known = dict(values) | self.chosen()
        return {name: known[name] for name in values}

    def _choices(self) -> Sequence[Chosen]:
        return sorted((f for f in self.all() if isinstance(f, Chosen)), key=lambda f: f.rank)
