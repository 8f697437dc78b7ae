"""Each shard's live photos as they were at the moment, in chunks on disk.

A user who writes is read at once, out of turn, so few changes ever wait in memory to be undone.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from ...concepts.bulk.chunks import Chunks
from ...concepts.bulk.workspace import Workspace
from ...concepts.events import Photo
from ...machine.spill import Spill
from ...state.keys import UserKey
from ...state.photos.lanes import queue_member
from ...state.photos.records import Live, Uploaded
from ...state.photos.user_photos import UserPhotos
from .moment import Moment, PhotoChange, Trail

_USERS_A_READ = 50


class ShardPhotos:
    def __init__(self, trail: Trail, moment: Moment, workspace: Workspace) -> None:
        self.trail = trail
        self.chunks = Chunks(workspace)
        self.unlisted: set[str] = set()
        """Users who have a key, and were not met in the index."""
        self.unclassified: Spill[list[str]] = Spill()
        """The members that the image queue should have had when their users were read."""
        self.is_still = True
        """Nothing was written before the last user was read."""
        self._moment = moment

    def read(self, users: Iterable[str]) -> None:
        """Those of them who have not been."""
        trail, done = self.trail, self.trail.read_users
        if done is None:
            return
        wanted = [UserKey(user) for user in users if user not in done]
        for start in self._moment.paced(range(0, len(wanted), _USERS_A_READ)):
            some = wanted[start : start + _USERS_A_READ]
            head, stored = trail.shard.stored_photos(some)
            trail.follower.saw(head)
            if head != trail.follower.head:
                trail.drain()
            for user, theirs in zip(some, stored, strict=True):
                changes = trail.unread.pop(user, [])
                self._add(user, theirs, [one for one in changes if one.sequence <= head.sequence])
            done.update(some)

    def finish(self, listed: set[str]) -> None:
        trail = self.trail
        self.unlisted = set(trail.shard.connection.scan(trail.shard.keys.user_prefix)) - listed
        self.read(self.unlisted)
        trail.drain()  # a user whose key went before it was met is in the log
        self.is_still = trail.follower.head == trail.status.head
        self.read(list(trail.unread))
        self.chunks.flush()
        trail.read_users = None
        trail.unread.clear()

    def _add(self, user: UserKey, stored: UserPhotos, changes: Sequence[PhotoChange]) -> None:
        records = list(stored.records())
        live = [record for _, record in records if isinstance(record, Live)]
        self.chunks.add(user, _undone(live, changes) if changes else live)
        if members := [
            queue_member((user, photo_id), record)
            for photo_id, record in records
            if isinstance(record, Uploaded) and record.unclassified
        ]:
            self.unclassified.append(members)


def _undone(live: Iterable[Live], changes: Sequence[PhotoChange]) -> list[Photo]:
    photos = Counter(record.photo for record in live)
    for _, photo, sign in changes:
        photos[photo] -= sign
    return list(photos.elements())


def read_photos(moment: Moment, workspace: Workspace) -> list[ShardPhotos]:
    shards = [ShardPhotos(trail, moment, workspace) for trail in moment.trails]
    for photos in shards:
        listed: set[str] = set()
        for users in photos.trail.shard.user_pages():
            listed.update(users)
            photos.read(users)
            for any_shard in shards:
                any_shard.read(list(any_shard.trail.unread))
        photos.finish(listed)
    return shards
