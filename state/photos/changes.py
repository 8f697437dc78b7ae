"""What a write does to a user's photos, as the log tells it to the refresher."""

from collections import Counter
from collections.abc import Iterable
from operator import attrgetter

from msgspec import Struct

from ..keys import UserKey
from .records import Live


class PhotoChange(Struct, array_like=True, omit_defaults=True, gc=False):
    """Of the photos that have one position and day, and the same tags."""

    lat: int
    lon: int
    tags: str
    spellings: str
    day: int
    photos: int = 0
    """Gained, or lost if negative. Zero means that only categories changed."""
    categories: tuple[int, ...] = ()
    """Each c that is gained, and ~c for each that is lost."""
    signatures: tuple[tuple[bytes, int], ...] = ()
    """Each with 1 if it is gained, or -1."""


PhotoChanges = dict[UserKey, list[PhotoChange]]

_counted = attrgetter("lat", "lon", "tags", "spellings", "day", "categories", "signature")


def photo_changes(added: Iterable[Live], removed: Iterable[Live] = ()) -> list[PhotoChange]:
    gained = Counter(map(_counted, added))
    gained.subtract(map(_counted, removed))
    changes: dict[tuple[int, int, str, str, int], PhotoChange] = {}
    for photo, count in gained.items():
        if count:
            change = changes.get(key := photo[:5]) or changes.setdefault(key, PhotoChange(*key))
            categories, signature = photo[5:]
            change.photos += count
            change.categories += (categories if count > 0 else tuple(~c for c in categories)) * abs(
                count
            )
            if signature:
                change.signatures += ((signature, 1 if count > 0 else -1),) * abs(count)
    return list(changes.values())
