"""Which uploads are judged: recent ones that lie in a flood burst, or have an operator's tag."""

from collections.abc import Iterable
from typing import NamedTuple

from ..concepts.events import MICRODEGREES, Upload
from ..concepts.globe import Position
from ..concepts.steps.cells import cell_centre
from ..concepts.time.bursts import LINGER_DAYS, Burst
from ..concepts.time.days import day_of, utc_day
from ..state.photos.records import Live, Record, Uploaded, split_tags
from .words.floods import is_flood_word

_FAR_KM = 100


def shown_position(lat: int, lon: int) -> Position:
    """The centre of its cell. Nothing about a report depends on where in that the photo is."""
    lat, lon = cell_centre(lat, lon)
    return lat / MICRODEGREES, lon / MICRODEGREES


class Scope(NamedTuple):
    flood_tags: frozenset[str]
    seconds: int
    """How long after its photo's time a report lasts."""
    floods: tuple[Burst, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.flood_tags or self.floods)

    @property
    def extent(self) -> object:
        """It stays the same while a burst only gains users."""
        return {(one.start, one.end, one.lat, one.lon, one.km) for one in self.floods}

    def with_bursts(self, bursts: Iterable[Burst], now: float) -> "Scope":
        earliest = utc_day(now - self.seconds) - LINGER_DAYS - 1  # a photo's day is its local one
        recent = (burst for burst in bursts if day_of(burst.end) >= earliest)
        return self._replace(floods=tuple(b for b in recent if any(map(self._is_flood, b.tags))))

    def covers(self, record: Record | Uploaded, now: float) -> bool:
        return (
            isinstance(record, Live)
            and now < record.time + self.seconds
            and self._holds(record.lat, record.lon, record.day, split_tags(record.tags))
        )

    def covers_upload(self, upload: Upload, now: float) -> bool:
        photo = upload.photo
        if photo is None or now >= upload.time + self.seconds:
            return False
        return self._holds(photo.lat, photo.lon, photo.day, photo.tags)

    def names_a_flood(self, tags: Iterable[str]) -> bool:
        return any(map(self._is_flood, tags))

    def _is_flood(self, tag: str) -> bool:
        return tag in self.flood_tags or is_flood_word(tag)

    def _holds(self, lat: int, lon: int, day: int, tags: Iterable[str]) -> bool:
        if not self.flood_tags.isdisjoint(tags):
            return True
        position = lat / MICRODEGREES, lon / MICRODEGREES
        # A cell's centre is dear, and most uploads are nowhere near.
        near = (burst for burst in self.floods if burst.km_from(position) < _FAR_KM)
        return any(burst.covers(shown_position(lat, lon), day) for burst in near)
