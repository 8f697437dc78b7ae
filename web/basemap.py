"""Map tiles with no internet: GSHHG's coasts, lakes, rivers and borders, drawn as SVG."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
import shapely

from ..concepts.globe import Floats
from .assets import COARSE_OUTLINES, FINE_OUTLINES

DEEPEST_ZOOM = 18

_SIDE, _MARGIN = 512, 4
_CUT_AT_ZOOM = 6
"""A continent has a million corners, so deeper tiles are cut from that zoom's pieces."""
_LAND, _WATER = "#f7f4ec", "#c9dfea"
_SEA = f'<rect width="100%" height="100%" fill="{_WATER}"/>'
_SHORE = 'stroke="#b0cddc" stroke-width="3" paint-order="stroke"'
_GRID_FROM_ZOOM = 10
_GRID = (
    '<path d="M1 0v1024m256 0V0m256 0v1024m256 0V0M0 1h1024m0 256H0m0 256h1024m0 256H0"'
    ' stroke="#6b6450" stroke-opacity=".08"/>'
)
_LAKE_LEVELS = (2, 4)


class _Lines(NamedTuple):
    name: str
    zooms: range
    style: str


_LINES = (
    # Rivers can be a km out, which closer in would put a sight on the wrong bank.
    _Lines("rivers", range(5, 12), 'stroke="#bdd8e6" stroke-width="{width}"'),
    _Lines("states", range(2, 13), 'stroke="#d3cabb" stroke-dasharray="4 2"'),
    _Lines("countries", range(13), 'stroke="#cdc2b1"'),
)


class _Tile(NamedTuple):
    """Of 512 pixels, so its zoom is one less than the map's."""

    zoom: int
    x: int
    y: int

    @property
    def resolution(self) -> str:
        return "l" if self.zoom < 4 else "i" if self.zoom < _CUT_AT_ZOOM else "f"

    @property
    def box(self) -> tuple[float, float, float, float]:
        """West, south, east and north, with a margin that hides the cut edges."""
        edges = np.array([-_MARGIN, _SIDE + _MARGIN]) / _SIDE
        west, east = (self.x + edges) / 2**self.zoom * 360 - 180
        north, south = np.degrees(
            np.arctan(np.sinh(np.pi * (1 - 2 * (self.y + edges) / 2**self.zoom)))
        )
        return west, south, east, north

    def pixels(self, points: Floats) -> Floats:
        lon, lat = np.radians(points).T
        turns = np.stack([lon, -np.arcsinh(np.tan(lat))], axis=-1) / (2 * np.pi) + 0.5
        pixels: Floats = (turns * 2**self.zoom - (self.x, self.y)) * _SIDE
        return pixels


class _Layer:
    """One of basemap's files. Its corners stay on the disk until a tile needs them."""

    def __init__(self, name: str, resolution: str) -> None:
        folder = FINE_OUTLINES if resolution == "f" else COARSE_OUTLINES
        self._points = np.asarray(np.memmap(folder / f"{name}_{resolution}.dat", "<f4", "r"))
        self._points = self._points.reshape(-1, 2)
        table = np.loadtxt(folder / f"{name}meta_{resolution}.dat", usecols=(0, 2))
        self._levels, self._counts = table.astype(int).T
        self._starts = self._counts.cumsum() - self._counts
        self._low = np.minimum.reduceat(self._points, self._starts)
        self._high = np.maximum.reduceat(self._points, self._starts)

    def cut(self, tile: _Tile) -> Iterator[tuple[int, Any]]:
        """Each shape's level, land before its lakes, and its part in the tile."""
        box = tile.box
        is_in = ((self._high >= box[:2]) & (self._low <= box[2:])).all(axis=1)
        if tile.zoom < _CUT_AT_ZOOM:
            pixels = (self._high - self._low).max(axis=1) * _SIDE / (box[2] - box[0])
            is_in &= pixels >= np.select([self._levels < 0, self._levels == 1], [0, 1], 6)
        (found,) = (is_in & (self._counts > 1)).nonzero()
        for at in found[np.argsort(self._levels[found], kind="stable")].tolist():
            points = self._points[self._starts[at] :][: self._counts[at]]
            make = shapely.linestrings if self._levels[at] < 0 else shapely.polygons
            yield int(self._levels[at]), shapely.clip_by_rect(make(points), *box)


_layer = cache(_Layer)


@lru_cache(maxsize=128)
def _pieces(name: str, tile: _Tile) -> dict[int, list[Any]]:
    pieces: dict[int, list[Any]] = {}
    for level, shape in _layer(name, tile.resolution).cut(tile):
        pieces.setdefault(level, []).append(shape)
    return pieces


def _paths(name: str, tile: _Tile) -> Iterator[tuple[int, str]]:
    steps = max(0, tile.zoom - _CUT_AT_ZOOM)
    source = _Tile(tile.zoom - steps, tile.x >> steps, tile.y >> steps)
    for level, shapes in _pieces(name, source).items():
        parts = shapely.get_parts(shapely.clip_by_rect(shapes, *tile.box))
        lines = shapely.transform(parts if level < 0 else shapely.get_rings(parts), tile.pixels)
        lines = shapely.simplify(lines, 0.4, preserve_topology=False)
        yield level, "".join(map(_path, lines))


def _path(line: Any) -> str:
    """In half pixels, each corner from the last, which makes short numbers."""
    corners = (2 * shapely.get_coordinates(line)).round().astype(int)
    first, steps = corners[0].tolist(), np.diff(corners, axis=0).ravel().tolist()
    return f"M{first[0]} {first[1]}l{' '.join(map(str, steps))}"


@lru_cache(maxsize=512)
def tile_svg(zoom: int, x: int, y: int) -> str:
    tile = _Tile(zoom, x, y)
    drawn = [
        f'<path d="{path}" fill="{_WATER if level in _LAKE_LEVELS else _LAND}" {_SHORE}/>'
        for level, path in _paths("gshhs", tile)
    ]
    if zoom >= _GRID_FROM_ZOOM:
        drawn.append(_GRID)
    for name, zooms, style in _LINES:
        for _, path in _paths(name, tile) if zoom in zooms else ():
            drawn.append(f'<path d="{path}" {style.format(width=max(1.5, zoom - 6))}/>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * _SIDE} {2 * _SIDE}" fill="none"'
        f' stroke-width="1.6" stroke-linejoin="round">{_SEA}{"".join(drawn)}</svg>'
    )
