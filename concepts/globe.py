"""Positions as points in space, in metres, so that no meridian or pole is special."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Position = tuple[float, float]
"""Degrees: (lat, lon)."""

EARTH_RADIUS_M = 6_371_008.8


def to_points(lat: Floats, lon: Floats) -> Floats:
    """Degrees, shape (n,), to points on the globe, shape (n, 3)."""
    lat, lon = np.radians(lat), np.radians(lon)
    unit = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)
    points: Floats = EARTH_RADIUS_M * unit
    return points


def to_point(position: Position) -> Floats:
    """`to_points` for one, at a fifth of the cost."""
    lat, lon = map(math.radians, position)
    across = EARTH_RADIUS_M * math.cos(lat)
    return np.array(
        [across * math.cos(lon), across * math.sin(lon), EARTH_RADIUS_M * math.sin(lat)]
    )


def to_degrees(point: Floats) -> tuple[float, float]:
    """The (lat, lon) right above a point."""
    x, y, z = point
    return float(np.degrees(np.arctan2(z, np.hypot(x, y)))), float(np.degrees(np.arctan2(y, x)))


def offsets_from(lat: float, lon: float, points: Floats) -> Floats:
    """Metres (east, north) of a position, shape (n, 2), keeping each distance and bearing."""
    phi, lam = np.radians(lat), np.radians(lon)
    x, y, z = points.T
    outward = x * np.cos(lam) + y * np.sin(lam)
    east = y * np.cos(lam) - x * np.sin(lam)
    north = z * np.cos(phi) - outward * np.sin(phi)
    up = z * np.sin(phi) + outward * np.cos(phi)
    distance = EARTH_RADIUS_M * np.arctan2(np.hypot(east, north), up)
    bearing = np.arctan2(east, north)
    return np.stack([distance * np.sin(bearing), distance * np.cos(bearing)], axis=-1)


def distance_between(a: Position, b: Position) -> float:
    """Metres along the globe."""
    lat_a, lon_a, lat_b, lon_b = map(math.radians, (*a, *b))
    north, east = math.sin((lat_b - lat_a) / 2), math.sin((lon_b - lon_a) / 2)
    haversine = north**2 + math.cos(lat_a) * math.cos(lat_b) * east**2
    return 2 * EARTH_RADIUS_M * math.asin(min(1, math.sqrt(haversine)))


def positions_at(centre: Position, offsets: Floats) -> Floats:
    """The inverse of `offsets_from`: (lat, lon) rows. Longitudes run on past 180, with no jump."""
    lat, angle = np.radians(centre[0]), np.hypot(*offsets.T) / EARTH_RADIUS_M
    bearing = np.arctan2(*offsets.T)
    sine = np.sin(lat) * np.cos(angle) + np.cos(lat) * np.sin(angle) * np.cos(bearing)
    along = np.cos(lat) * np.cos(angle) - np.sin(lat) * np.sin(angle) * np.cos(bearing)
    turn = np.arctan2(np.sin(bearing) * np.sin(angle), along)
    return np.stack(
        [np.degrees(np.arcsin(sine.clip(-1, 1))), centre[1] + np.degrees(turn)], axis=-1
    )
