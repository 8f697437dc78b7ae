"""What a write does to a user's photos, as the log tells it to the refresher."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from ..keys import UserKey
from .records import Live


class PhotoChange(Struct, array_like=True, omit_defaults=True, gc=False):
    """Of the photos that have one position and the same tags."""

    lat: int
    lon: int
    tags: str
    spellings: str
    photos: int = 0
    """Gained, or lost if negative. Zero means that only categories changed."""
    categories: tuple[int, ...] = ()
    """Each c that is gained, and ~c for each that is lost."""


PhotoChanges = dict[UserKey, list[PhotoChange]]


def photo_changes(added: Iterable[Live], removed: Iterable[Live] = ()) -> list[PhotoChange]:
    gained = Counter([(p.lat, p.lon, p.tags, p.spellings, p.categories) for p in added])
    gained.subtract([(p.lat, p.lon, p.tags, p.spellings, p.categories) for p in removed])
    changes: dict[tuple[int, int, str, str], PhotoChange] = {}
    for photo, count in gained.items():
        if count:
            change = changes.get(key := photo[:4]) or changes.setdefault(key, PhotoChange(*key))
            categories = photo[4] if count > 0 else tuple(~c for c in photo[4])
            change.photos += count
            change.categories += categories * abs(count)
    return list(changes.values())
