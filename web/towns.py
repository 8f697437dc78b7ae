"""GeoNames' towns, by which a visitor knows where the map is."""

import gzip
from functools import cache

import msgspec
import numpy as np

from ..concepts.window import KM_A_DEGREE, Window
from .assets import TOWNS

_MOST, _CELL_PIXELS = 40, 130
_NEAR_KM, _STATE_KM, _COUNTRY_KM = 150, 600, 1500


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
        self._towns.sort(key=lambda town: -town.population)
        rows = [(town.latitude, town.longitude, town.population) for town in self._towns]
        self._lat, self._lon, self._people = np.array(rows).T.copy()

    def shown(self, window: Window) -> list[tuple[str, float, float]]:
        """The largest that leave each other room."""
        is_large = self._people >= 3e6 / 4 ** (window.zoom - 3)
        here = np.flatnonzero(window.holds(self._lat, self._lon) & is_large)
        here = here[window.one_a_cell(self._lat[here], self._lon[here], _CELL_PIXELS)[:_MOST]]
        names = (self._towns[at].city for at in here.tolist())
        lat, lon = self._lat[here].tolist(), window.unwrap(self._lon[here]).round(5).tolist()
        return list(zip(names, lat, lon, strict=True))

    def whereabouts(self, window: Window) -> dict[str, str]:
        """As much of a town, state and country as is true of the whole window."""
        lat, lon = window.centre
        east = (window.unwrap(self._lon) - lon) * np.cos(np.radians(lat))
        km = KM_A_DEGREE * np.hypot(self._lat - lat, east)
        # A city reaches farther than its suburbs and its own districts.
        known = self._towns[(km - np.sqrt(self._people) / 100).argmin()]
        town = known if window.km < _NEAR_KM else self._towns[km.argmin()]
        parts = (
            ("town", town.city, _NEAR_KM),
            ("state", town.state, _STATE_KM),
            ("country", town.country_code, _COUNTRY_KM),
        )
        is_known = km.min() < _NEAR_KM
        return {part: name for part, name, most_km in parts if is_known and window.km < most_km}


towns = cache(Towns)
