"""GeoNames' towns, by which a visitor knows where the map is."""

import gzip
from functools import cache
from operator import attrgetter

import msgspec
import numpy as np

from ..concepts.window import KM_A_DEGREE, Window
from .assets import TOWNS

_MOST, _CELL_PIXELS = 40, 130
_NEAR_KM, _WIDEST_KM = 200, 1000


class Town(msgspec.Struct, gc=False):
    city: str
    latitude: float
    longitude: float
    population: int
    country_code: str
    state: str = ""


class Towns:
    def __init__(self) -> None:
        text = gzip.decompress(TOWNS.read_bytes())
        self._towns = msgspec.json.decode(text, type=list[Town])
        self._towns.sort(key=attrgetter("population"), reverse=True)
        self._lat, self._lon, self._people = (
            np.fromiter(map(attrgetter(field), self._towns), float)
            for field in ("latitude", "longitude", "population")
        )

    def shown(self, window: Window) -> list[tuple[str, float, float]]:
        """The largest that leave each other room."""
        is_large = self._people >= 3e6 / 4 ** (window.zoom - 3)
        here = np.flatnonzero(window.holds(self._lat, self._lon) & is_large)
        here = here[window.one_a_cell(self._lat[here], self._lon[here], _CELL_PIXELS)[:_MOST]]
        names = (self._towns[at].city for at in here.tolist())
        lat, lon = self._lat[here].tolist(), window.unwrap(self._lon[here]).round(5).tolist()
        return list(zip(names, lat, lon, strict=True))

    def whereabouts(self, window: Window) -> dict[str, str | float]:
        """The town by which to tell a close window, and how far east and north of it that is."""
        lat, lon = window.centre
        east = KM_A_DEGREE * (lon - window.unwrap(self._lon)) * np.cos(np.radians(lat))
        north = KM_A_DEGREE * (lat - self._lat)
        km = np.hypot(east, north)
        # A city reaches farther than its suburbs and districts, and counts for more from afar.
        at = (km - np.sqrt(self._people) / 100 * max(1, window.km / _NEAR_KM)).argmin()
        if km[at] > _NEAR_KM or window.km > _WIDEST_KM:
            return {}
        town = self._towns[at]
        offset = {"east_km": round(east[at]), "north_km": round(north[at])}
        return {"town": town.city, "state": town.state, "country": town.country_code, **offset}


towns = cache(Towns)
