"""What came of judging each upload. It is attached to its photo, and so goes when that does."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from ..state.keys import PhotoKey
from ..state.photos.attachments import Attachments
from ..state.photos.records import Live, StoredPhoto, Uploaded
from ..state.store import Store
from .verdict import Verdict

KIND = "roads"
RETRY_SECONDS = 300

_PHOTOS_A_READ = 500


class Finding(Struct, frozen=True, array_like=True):
    verdict: Verdict | None
    """None if there is nothing to report. That is kept too, so that it is judged only once."""
    seconds: int
    """How long after its photo's time it lasts."""
    basis: str
    """Names what was learnt, and the settings."""
    retry_at: float | None = None
    """If its image could not be had for now."""

    def stands(self, basis: str, now: float) -> bool:
        return self.basis == basis and (self.retry_at is None or now < self.retry_at)


_decode = msgspec.msgpack.Decoder(Finding).decode


class Findings:
    def __init__(self, store: Store) -> None:
        self._store, self.kept = store, Attachments(store, KIND)

    def get(self, key: PhotoKey) -> Finding | None:
        packed = self.kept.get(key)
        return _decode(packed) if packed else None

    def all(self) -> dict[PhotoKey, Finding]:
        return {key: _decode(packed) for key, packed in self.kept.items()}

    def put(self, photo: StoredPhoto, finding: Finding, now: float) -> None:
        """Unless what was judged has changed. Its categories may well have come meanwhile."""
        packed = msgspec.msgpack.encode(finding)
        while (current := self.photo(photo.key)) and _judged(current.record) == _judged(
            photo.record
        ):
            if self.kept.put(current, packed, current.record.time + finding.seconds - now):
                return

    def photo(self, key: PhotoKey) -> StoredPhoto | None:
        return next(self.photos([key]), None)

    def photos(self, keys: Iterable[PhotoKey]) -> Iterator[StoredPhoto]:
        """Those that are live."""
        for shard, theirs in self._store.by_shard(keys, lambda key: key[0]).items():
            for start in range(0, len(theirs), _PHOTOS_A_READ):
                some = shard.photos(theirs[start : start + _PHOTOS_A_READ])
                yield from (photo for photo in some if isinstance(photo.record, Live))


def _judged(record: Uploaded) -> object:
    return record.image, record.tags, record.text
