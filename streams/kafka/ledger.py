"""The ledger: a topic that keeps a copy of the store's facts, for when Redis loses them.

Facts go to Redis first, so a command needs no Kafka. Each slot remembers how far it has read the
ledger. A slot that loses facts loses that bookmark too, and so reads them again.
"""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice

import msgspec
from msgspec.structs import replace

from ...state.connection import Connection
from ...state.facts import Bookmark, Fact, Facts, Marked, as_text, from_text
from ...state.keys import GraphKeys
from ...state.photos.plan import new_token
from ...state.photos.writer import Writer
from ...state.store import Store
from .brokers import Brokers
from .producing import Producer
from .topics import ledger_topic, set_up

_FACTS_AT_ONCE = 1000
_UNREAD = -1  # behind even an empty ledger

log = logging.getLogger(__name__)


class Ledger:
    def __init__(self, kafka: Brokers) -> None:
        self._kafka = kafka
        self._name = kafka.settings.ledger_topic
        self._copied: set[Marked] = set()

    def sync(self, store: Store) -> None:
        """Give each side what only the other has."""
        end = self._end()
        for facts in store.all_facts():
            while some := facts.not_in(end.topic, _FACTS_AT_ONCE):
                self._append(some)
                facts.add(some, end.topic)
                self._copied.update(fact for fact in some if isinstance(fact, Marked))
        self._read_into(store, end)

    def restore(self, store: Store) -> None:
        """Bring back what Redis has lost, even if that is the whole store."""
        was_empty = self.prepare(store.connection, store.prefix)
        store.restore_settings()
        self._read_into(store, self._end(), from_start=was_empty)

    def prepare(self, connection: Connection, prefix: str) -> bool:
        """If there is no store, put back the facts that give the next one its settings."""
        keys = GraphKeys(prefix)
        if connection.call("exists", keys.settings):
            return False
        end = self._end()
        ours = (fact for fact in self._read(0, end) if not isinstance(fact, Marked))
        Facts(connection, keys).add(ours, end.topic)
        return True

    def _read_into(self, store: Store, end: Bookmark, from_start: bool = False) -> None:
        """A slot has a bookmark before it is read into, so that its loss meanwhile is noticed."""
        slots = store.all_facts()
        while True:
            bookmarks = [facts.bookmark() for facts in slots]
            known = [one for one in bookmarks if one and one.topic == end.topic]
            if len(known) < len(slots):
                for facts, old in zip(slots, bookmarks, strict=True):
                    if old not in known:
                        facts.move_bookmark(old, replace(end, offset=_UNREAD, token=new_token()))
            elif from_start or any(one.offset < end.offset for one in known):
                self._take_in(store, 0 if from_start else min(one.offset for one in known), end)
                from_start = False
                for facts, old in zip(slots, known, strict=True):
                    offset = max(old.offset, end.offset)
                    facts.move_bookmark(old, replace(end, offset=offset, token=new_token()))
            else:
                return

    def _take_in(self, store: Store, start: int, end: Bookmark) -> None:
        unread = self._read(max(0, start), end)
        while some := list(islice(unread, _FACTS_AT_ONCE)):
            store.facts.add((fact for fact in some if not isinstance(fact, Marked)), end.topic)
            marks = [fact for fact in some if isinstance(fact, Marked)]
            _mark(store, [one for one in marks if not self._is_under_way(store, one)], end.topic)
        store.adopt_choices()

    def _is_under_way(self, store: Store, fact: Marked) -> bool:
        """Our own copy of a large erasure, which is being finished in small steps."""
        if fact not in self._copied:
            return False
        self._copied.remove(fact)
        shard = store.shard_of(fact.user)
        if fact.user not in shard.erasing():
            return False
        marker = shard.some_photos_of({fact.user: []})[fact.user].marker
        return marker is not None and marker.merged(fact.marker) == marker

    def _end(self) -> Bookmark:
        while not (described := self._kafka.describe(self._name)):
            set_up(self._kafka, ledger_topic(self._kafka.settings))
        return Bookmark(self._name, described.digest, self._kafka.extents(self._name)[0].end)

    def _read(self, start: int, end: Bookmark) -> Iterator[Fact]:
        for record in self._kafka.records(self._name, start) if start < end.offset else ():
            try:
                yield from_text(record.value or b"")
            except msgspec.DecodeError:
                log.warning("Offset %d of %s is not ours: passing over it", record.offset, end.name)

    def _append(self, facts: Iterable[Fact]) -> None:
        """A fact is its own key, so compaction drops nothing but copies."""
        values = (as_text(fact).encode() for fact in facts)
        records = ({"value": v, "key": hashlib.sha256(v).digest(), "partition": 0} for v in values)
        with closing(Producer(self._kafka)) as producer:
            producer.send(self._name, records)


def _mark(store: Store, marks: list[Marked], ledger: int) -> None:
    markers = defaultdict(list)
    for fact in marks:
        markers[fact.user].append(fact.marker)
    Writer(store).mark(markers)
    for fact in marks:
        Facts(store.connection, store.shard_of(fact.user).keys).add([fact], ledger)
