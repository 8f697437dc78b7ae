"""For each concept, one photo from each of a few of its users.

The store has no index from tags to photos, so it is walked in the background. Users come in the
order of their hashes: the first few of a tag are a fair sample, and nobody gains by uploading more.
Only keys are kept, and the photos are read again for each request. So none outlives its deletion.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

import msgspec

from ...concepts.blocklist import Blocklist
from ...concepts.graph import Concept
from ...state.connection import Connection
from ...state.keys import PhotoKey
from ...state.photos.records import Live
from ...state.photos.user_photos import UserPhotos
from ...state.store import Store
from .choice import promise

USERS_A_CONCEPT = 32

_decode_keys = msgspec.json.Decoder(PhotoKey).decode_lines


class Candidates:
    def __init__(self, connection: Connection, prefix: str, allows: Callable[[str], bool]) -> None:
        """`allows` says whether an image's reference may be shown."""
        self._connection, self._prefix, self._allows = connection, prefix, allows
        self._keys: dict[str, bytearray] = {}
        """For each leader, as JSON Lines, which take a quarter of the memory of tuples."""

    def of(self, leader: str, concept: Concept) -> list[Live]:
        """As they are now."""
        store, photos = Store.open(self._connection, self._prefix), []
        blocked = store.settings.blocklist
        keys = _decode_keys(bytes(self._keys.get(leader, b"")))
        for shard, theirs in store.by_shard(keys, lambda key: key[0]).items():
            users = shard.some_photos_of({user: [photo_id] for user, photo_id in theirs})
            for user, photo_id in theirs:
                photo = users[user].get(photo_id)
                if isinstance(photo, Live) and self._may_show(photo, users[user], blocked):
                    photos.append(photo)
        spellings = {leader, *concept.aliases}
        return [photo for photo in photos if spellings.intersection(photo.tags.split(" "))]

    def renew(self, concepts: Mapping[str, Concept]) -> Iterator[None]:
        """It pauses after each page of users. A concept that had none gains them as it goes."""
        store = Store.open(self._connection, self._prefix)
        blocked = store.settings.blocklist
        found: dict[str, bytearray] = defaultdict(bytearray)
        wanted = {tag: concept.same_as or tag for tag, concept in concepts.items()}
        for shard in store.shards:
            for users in shard.user_pages():
                for user, stored in zip(users, shard.sampled_photos(users), strict=True):
                    for leader, photo_id in self._best(stored, wanted, concepts, blocked).items():
                        found[leader] += msgspec.json.encode((user, photo_id)) + b"\n"
                        self._keys.setdefault(leader, found[leader])
                        if found[leader].count(b"\n") == USERS_A_CONCEPT:
                            self._keys[leader] = found[leader]
                            for tag in (leader, *concepts[leader].aliases):
                                wanted.pop(tag, None)
                yield
        self._keys = found

    def _best(
        self,
        stored: UserPhotos,
        wanted: Mapping[str, str],
        concepts: Mapping[str, Concept],
        blocked: Blocklist,
    ) -> dict[str, str]:
        """The id of this user's most promising photo of each leader."""
        best: dict[str, tuple[float, str]] = {}
        for photo_id, photo in stored.records():
            if not (isinstance(photo, Live) and photo.image):
                continue
            leaders = {wanted[tag] for tag in photo.tags.split(" ") if tag in wanted}
            if leaders and self._may_show(photo, stored, blocked):
                for leader in leaders:
                    offer = promise(photo, concepts[leader]), photo_id
                    best[leader] = max(offer, best.get(leader, offer))
        return {leader: photo_id for leader, (_, photo_id) in best.items()}

    def _may_show(self, photo: Live, owner: UserPhotos, blocked: Blocklist) -> bool:
        """A large user's photos stay for a while after the marker of their erasure or ban."""
        marker = owner.marker
        return (
            not (marker and (marker.is_banned or marker.covers(photo.stamp)))
            and not (photo.unclassified and photo.unclassified.lasting)
            and not (blocked.entries and any(tag in blocked for tag in photo.tags.split(" ")))
            and self._allows(photo.image)
        )
