"""Positions as points in space, in metres, so that no meridian or pole is special."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

EARTH_RADIUS_M = 6_371_008.8


def to_points(lat: Floats, lon: Floats) -> Floats:
    """Degrees, shape (n,), to points on the globe, shape (n, 3)."""
    lat, lon = np.radians(lat), np.radians(lon)
    unit = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)
    points: Floats = EARTH_RADIUS_M * unit
    return points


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
