"""The refresher's view of the shards: every sighting, kept current from their logs.

Each log entry names the token of the write before it. And whatever is read from a shard comes with
the token of the state it was read in, which must later turn up in that chain. So if Redis loses
writes, or anybody changes a shard without logging it, the mirror finds out and is thrown away.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from ..concepts.arrays.columns import Column, in_memory
from ..concepts.events import Photo
from ..concepts.graph import Counts
from ..concepts.grouping import finished
from ..concepts.rows import PhotoRows
from ..concepts.steps.areas import Cuts
from ..concepts.steps.recutting import Recount, find_cuts
from ..concepts.tables import Tables
from ..state.connection import FIELDS_A_READ, Command
from ..state.counters.entries import area_entries, sum_counts
from ..state.keys import ShardKeys, UserKey, shard_number
from ..state.photos.changes import PhotoChange, photo_changes
from ..state.photos.plan import Plan, new_token
from ..state.shard import Head, LogEntry, Shard, cuts_to_text
from ..state.store import Store, common_offsets

_READS_A_CALL = 200
_SECONDS_TO_GET_A_HOLD = 0.5

T = TypeVar("T")


class Diverged(Exception):
    """A shard's history is not the one that the mirror has followed."""


class _Follower:
    """How far one shard has been followed."""

    def __init__(self, shard: Shard) -> None:
        self.shard = shard
        self.status = shard.status()
        self.head = self.status.head
        self._ahead: set[Head] = set()

    def saw(self, head: Head) -> None:
        if head.sequence > self.head.sequence:
            self._ahead.add(head)
        elif head != self.head:
            raise Diverged

    def entries(self) -> Iterator[LogEntry]:
        """The writes since the last call, up to now."""
        self.status = self.shard.status()
        self.saw(self.status.head)
        while self.head != self.status.head:
            page = self.shard.log(self.head.sequence, self.status.head.sequence)
            if not page:
                raise Diverged
            for entry in page:
                if entry.after != self.head.token:
                    raise Diverged
                self.head = entry.head
                self._ahead.discard(entry.head)
                yield entry
        if self._ahead:
            raise Diverged


class Mirror:
    def __init__(self, store: Store, progress: Callable[[], None] = lambda: None) -> None:
        """Load every photo, while writes go on. `progress` is called often, and may raise."""
        self.tables = Tables()
        self.sightings = self.tables.sightings
        self.changed_tags: set[str] = set()
        self.moved_tags: set[str] = set()
        """Those of them that gained or lost a photo, and were not just recounted."""
        self.unspelt_tags: set[str] = set()
        """Those that lost a photo with typed spellings."""
        self.changed_tag_sets: set[str] = set()
        self.drift = 1
        """Photos come or gone since the cuts were known to be exact. Never 0 before a re-cut."""

        self._store = store
        self._followers = [_Follower(shard) for shard in store.shards]
        self._user_shards = Column(np.int16, in_memory)
        self._loaded_at: dict[UserKey, int] = {}
        for number, follower in enumerate(self._followers):
            for head, user, stored in follower.shard.scan_users():
                progress()
                follower.saw(head)
                self._loaded_at[user] = head.sequence
                self._take_in(number, user, photo_changes(stored.live()))
                self.changed_tag_sets.clear()  # to a new refresher, every pair is new anyway
        self.catch_up()
        self._loaded_at.clear()

    @property
    def cuts(self) -> Cuts | None:
        """The cuts that the area counters follow, or None if a re-cut stopped half way."""
        first, *others = (follower.status.cuts for follower in self._followers)
        return first if all(cuts == first for cuts in others) else None

    @property
    def heads(self) -> list[Head]:
        return [follower.head for follower in self._followers]

    @property
    def offsets(self) -> dict[str, int]:
        return common_offsets([follower.status for follower in self._followers])

    def catch_up(self) -> bool:
        """Take in the writes so far. Returns whether there were any."""
        before = self.heads
        for number, follower in enumerate(self._followers):
            for entry in follower.entries():
                for user, changes in entry.changes.items():
                    if entry.head.sequence > self._loaded_at.get(user, 0):
                        self._take_in(number, user, changes)
        return self.heads != before

    def recut(self) -> None:
        """Move the cuts to the medians, and the area counters with them.

        Writes are held back only while the difference is worked out and applied. If somebody else
        is holding them, as `verify` does, the cuts stay for now.
        """
        drift, cuts = (
            self.drift,
            finished(find_cuts(self.sightings, len(self.sightings), self._store.method.splits)),
        )
        if cuts != self.cuts:
            hold = self._store.hold()
            try:
                if not hold.take(within=_SECONDS_TO_GET_A_HOLD):
                    return
                self.catch_up()
                is_done = self._switch_to(cuts, hold.token)
                self.catch_up()
                if not is_done:
                    return
            finally:
                hold.release()
        self.drift -= drift

    def _switch_to(self, cuts: Cuts, holder: str) -> bool:
        """False if the hold ran out, as in an outage. The next round does the other shards."""
        old = [follower.status.cuts for follower in self._followers]
        recount = Recount(self.sightings, self._user_shards, old, cuts)
        list(recount.catch_up())
        changes, names = recount.changes(), self.tables.sets.names
        for number, follower in enumerate(self._followers):
            _, tag, area, users = (column[changes.group == number] for column in changes)
            entries = area_entries(names.of(np.arange(len(names))), tag, area, users)
            self.changed_tags.update(entries)
            plan = Plan(
                holder=holder,
                expected_head=follower.head.token,
                token=new_token(),
                new_cuts=cuts_to_text(cuts),
            )
            if follower.shard.write(plan, entries, (), {}).verdict != "done":
                return False
        return True

    def counts(self, tags: Iterable[str]) -> Iterator[tuple[str, Counts]]:
        """The counters of each tag. They may be ahead of the sightings, never behind."""
        for tag, strings in self._read(tags, lambda keys, tag: ("GET", keys.tag_prefix + tag)):
            yield tag, sum_counts(strings, self._store.method.areas)

    def pair_users(
        self, pairs: Iterable[tuple[str, list[str]]]
    ) -> Iterator[tuple[str, list[str], list[int]]]:
        """For each tag and some greater ones, the users who put it with each of them."""
        parts = (
            (tag, others[start : start + FIELDS_A_READ])
            for tag, others in pairs
            for start in range(0, len(others), FIELDS_A_READ)
        )
        replies = self._read(parts, lambda keys, p: ("HMGET", keys.pairs_prefix + p[0], *p[1]))
        for (tag, others), by_shard in replies:
            users = ([int(value) if value else 0 for value in values] for values in by_shard)
            yield tag, others, list(map(sum, zip(*users, strict=True)))

    def trim_logs(self) -> None:
        for follower in self._followers:
            follower.shard.trim_log(follower.head.sequence)

    def photos_of(self, users: Iterable[str]) -> Iterator[list[Photo]]:
        """Read as they are needed. They may be ahead of the tables, never behind."""
        for user in map(UserKey, users):
            follower = self._followers[shard_number(user, len(self._followers))]
            head, (stored,) = follower.shard.stored_photos([user])
            follower.saw(head)
            yield [record.photo for record in stored.live()]

    def _take_in(self, shard: int, user: UserKey, changes: Iterable[PhotoChange]) -> None:
        parts = []
        for change in changes:
            tags = tuple(change.tags.split(" "))
            self.changed_tags.update(tags)
            looks = [(tuple(c for c in change.categories if c >= 0), b"", 1, 0)]
            looks += [(tuple(~c for c in change.categories if c < 0), b"", -1, 0)]
            looks += [((), signature, sign, 0) for signature, sign in change.signatures]
            looks += [((), b"", 1, 1 if change.photos > 0 else -1)] * abs(change.photos)
            for categories, signature, sign, photos in looks:
                where = change.lat, change.lon, tags
                photo = Photo(*where, categories, change.spellings, signature, change.day)
                parts.append((photo, sign, photos))
            if change.photos:
                self.moved_tags.update(tags)
                self.changed_tag_sets.add(change.tags)
                self.drift += abs(change.photos)
                self.unspelt_tags.update(tags if change.photos < 0 and change.spellings else ())
        if parts:
            some, signs, counts = zip(*parts, strict=True)
            rows = PhotoRows.of([user] * len(some), some, signs)
            self.tables.add(rows._replace(photos=np.array(counts, np.int32)))
            self._user_shards.extend([shard] * (len(self.tables.users) - len(self._user_shards)))

    def _read(
        self, items: Iterable[T], command: Callable[[ShardKeys, T], Command]
    ) -> Iterator[tuple[T, tuple[Any, ...]]]:
        """Ask every shard about each item."""
        rest = iter(items)
        while some := list(islice(rest, _READS_A_CALL)):
            by_shard = []
            for follower in self._followers:
                keys = follower.shard.keys
                head, replies = follower.shard.read([command(keys, item) for item in some])
                follower.saw(head)
                by_shard.append(replies)
            yield from zip(some, zip(*by_shard, strict=True), strict=True)
