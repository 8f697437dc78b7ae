"""What else a shard keeps of its photos: their number, the index of users, and the image queue.

The log does not tell of the index or the queue, so what looks wrong there is asked about again,
of one state of the shard.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ...concepts.arrays.numbering import hashes
from ...state.connection import FIELDS_A_READ
from ...state.keys import UserKey
from ...state.photos.lanes import queue_member, queued_photo
from ...state.photos.plan import Edit, Plan, new_token
from ...state.shard import Head
from .findings import Findings
from .photos import ShardPhotos
from .repairs import Repairs

_TRIES = 200


class ListCheck:
    def __init__(self, photos: ShardPhotos, findings: Findings, repairs: Repairs) -> None:
        self._photos, self._findings, self._plan = photos, findings, repairs.plan
        self._shard, self._status = photos.trail.shard, photos.trail.status
        self._keys = self._shard.keys
        self._queues = self._keys.images_due, self._keys.images_later

    def run(self, repair: bool) -> None:
        """A repair of the queue holds only for the state that was read, so it is made at once."""
        found, expected = self._status.photos, self._photos.chunks.photos
        if found != expected:
            self._plan.photos = expected - found
            self._findings.add(self._keys.meta, "photos", found, expected)
        self._check_index()
        self._check_lanes()
        for members in self._suspects():
            for start in range(0, len(members), FIELDS_A_READ):
                self._check_members(members[start : start + FIELDS_A_READ], repair)

    def _check_index(self) -> None:
        keys = self._keys
        for user in sorted(self._photos.unlisted):
            asked = [("EXISTS", keys.user_prefix + user), ("ZSCORE", keys.users, user)]
            _, (exists, score) = self._shard.read(asked)
            if exists and score is None:
                self._plan.edits.append(Edit(UserKey(user), is_new=True))
                self._findings.add(keys.users, user, None, "listed")

    def _check_lanes(self) -> None:
        if not self._photos.is_still:
            self._findings.skip("the counts of queued images")
            return
        owed = Counter(one.split(" ", 1)[0] for some in self._photos.unclassified for one in some)
        for lane, counted in self._status.queued.items():
            if owed[lane] != counted:
                self._plan.queued[lane.count_field] = owed[lane] - counted
                self._findings.add(self._keys.meta, lane.count_field, counted, owed[lane])

    def _suspects(self) -> Iterator[list[str]]:
        """Members that were queued and not owed, then those that were owed and not queued."""
        owed = np.sort(np.concatenate([[2**63 - 1], *map(hashes, self._photos.unclassified)]))
        is_met = np.zeros(len(owed), bool)
        for members in self._queued():
            theirs = hashes(members)
            at = owed.searchsorted(theirs)
            is_met[at[owed[at] == theirs]] = True
            yield [members[one] for one in np.flatnonzero(owed[at] != theirs)]
        for members in self._photos.unclassified:
            unmet = np.flatnonzero(~is_met[owed.searchsorted(hashes(members))])
            yield [members[one] for one in unmet]

    def _queued(self) -> Iterator[list[str]]:
        for key in self._queues:
            cursor = None
            while cursor != 0:
                cursor, found = self._shard.connection.call("zscan", key, cursor or 0, count=5000)
                yield [member.decode() for member, _ in found]

    def _check_members(self, members: list[str], repair: bool) -> None:
        for _ in range(_TRIES):
            head, wrong = self._wrong(members)
            if not wrong or (head and (not repair or self._mend(head, wrong))):
                for member, is_owed in wrong.items():
                    found, expected = (None, "queued") if is_owed else ("queued", None)
                    self._findings.add(self._keys.images_due, member, found, expected)
                return
            members = list(wrong)
        self._findings.skip("some queued images, as their shard never paused")

    def _wrong(self, members: list[str]) -> tuple[Head | None, dict[str, bool]]:
        """Whether each is owed, if the queue disagrees. No head if a write came in between."""
        before, scores = self._shard.read([("ZMSCORE", key, *members) for key in self._queues])
        photos = self._shard.photos(queued_photo(m.encode()) for m in members if m.count(" ") >= 3)
        owed = {queue_member(one.key, one.record) for one in photos if one.record.unclassified}
        wrong = {
            member: member in owed
            for member, *theirs in zip(members, *scores, strict=True)
            if (member in owed) == (theirs == [None, None])
        }
        return before if self._shard.read([])[0] == before else None, wrong

    def _mend(self, head: Head, wrong: dict[str, bool]) -> bool:
        plan = Plan(expected_head=head.token, token=new_token(), is_repair=True, queue={**wrong})
        return self._shard.write(plan).verdict == "done"
