"""Places: where a geospatial concept can be seen, by mean shift over its positions.

Positions are first moved to the centres of their cells, so nothing here can tell where in its cell
a photo is. Each user has one unit of weight, shared among their distinct cells. Rows are sorted by
position and weight before anything is summed, so the result depends neither on the order of
the photos nor on how the users are numbered.
"""

import math
from collections.abc import Generator
from itertools import pairwise

import numpy as np
import scipy  # it loads a subpackage at its first use, and most commands need none

from ..events import MICRODEGREES
from ..globe import Floats, offsets_from, positions_at, to_degrees, to_points
from ..graph import Place
from ..grouping import distinct, finished, firsts, sort_key, tally
from ..method import Method
from .areas import Ints
from .cells import middle_cells, user_cells

# benchmarks/bandwidth.py compares these with other choices, on held-out users.
BANDWIDTH_SCALE = 2.0
MAX_BANDWIDTH_M = 1_000_000.0
FLOOR_IN_BANDWIDTHS = 0.25

_MAX_STEPS, _CUBES_AT_ONCE = 50, 10_000
_FIT_POSITIONS = 300  # fitting the smallest place takes as long as going through so many


def find_places(rows: Ints, method: Method, bandwidth: float | None = None) -> tuple[Place, ...]:
    """Fit places to (user, lat, lon) rows, shape (n, 3). The most used comes first."""
    return finished(fit_places(rows, method, bandwidth))


def fit_places(
    rows: Ints, method: Method, bandwidth: float | None = None
) -> Generator[int, None, tuple[Place, ...]]:
    """The same, with pauses. At each it says how many positions it has just gone through."""
    if len(rows) == 0:
        return ()
    rows = user_cells(rows)
    yield len(rows)
    users, points, weights = _weigh(rows)
    bandwidth = bandwidth or choose_bandwidth(rows, method)
    yield len(rows)
    floor = max(method.min_place_metres, FLOOR_IN_BANDWIDTHS * bandwidth)
    labels = yield from _mean_shift(points, weights, bandwidth)
    order = np.argsort(labels, kind="stable")
    bounds = [*firsts(labels[order]).tolist(), len(order)]
    _, visitors = tally(distinct([labels, users])[0])
    places = []
    for (start, stop), count in zip(pairwise(bounds), visitors.tolist(), strict=True):
        if count >= method.min_place_users:
            members = order[start:stop]
            places.append(_fit(points[members], weights[members], count, floor))
            yield _FIT_POSITIONS + len(members)
    return tuple(sorted(places, key=lambda place: (-place.users, place.lat, place.lon)))


def outline(place: Place, corners: int = 48) -> Floats:
    """The ellipse at two standard deviations, anticlockwise, as (lat, lon) rows."""
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    circle = 2 * np.stack([np.cos(angles), np.sin(angles)])
    return positions_at(
        (place.lat, place.lon), (np.linalg.cholesky(place.covariance_m2) @ circle).T
    )


def choose_bandwidth(rows: Ints, method: Method) -> float:
    """A multiple of the median distance from a user to the k-th nearest, k = sqrt(users).

    That is metres for a statue and hundreds of kilometres for a country. Unlike the tag's overall
    spread, it stays small for a name that two distant towns share. `rows` are from `user_cells`.
    """
    middles = middle_cells(rows)
    k = min(max(2, math.isqrt(len(middles))), len(middles) - 1)
    _, first, users = np.unique(sort_key(list(middles.T)), return_index=True, return_counts=True)
    points = to_points(*(middles[first].T / MICRODEGREES))
    # A tree cannot split equal points, and would compare each with all the others. So each cell
    # is asked about once, and holds no more of its users than can be among the nearest.
    tree = scipy.spatial.KDTree(np.repeat(points, np.minimum(users, k + 1), axis=0))
    distances, _ = tree.query(points, k=[k + 1])  # the nearest is the user themself
    bandwidth = BANDWIDTH_SCALE * float(np.median(np.repeat(distances, users)))
    return min(max(bandwidth, 2.0 * method.min_place_metres), MAX_BANDWIDTH_M)


def _weigh(rows: Ints) -> tuple[Ints, Floats, Floats]:
    _, positions = tally(rows[:, 0])
    users = np.arange(len(positions)).repeat(positions)
    weights = 1.0 / positions[users]
    order = np.argsort(sort_key([rows[:, 1], rows[:, 2], -positions[users]]))
    return users[order], to_points(*(rows[order, 1:].T / MICRODEGREES)), weights[order]


def _mean_shift(points: Floats, weights: Floats, bandwidth: float) -> Generator[int, None, Ints]:
    """Label each point with its mode, under a flat kernel.

    The points are first merged in cubes half a bandwidth wide. A step then costs a few dozen
    neighbours for each cube, however many photos there are.
    """
    corners = np.floor(points / (bandwidth / 2)).astype(np.int64)
    _, cube_of = np.unique(sort_key(list(corners.T)), return_inverse=True)
    cubes, cube_weights = _centroids(cube_of, points, weights)
    tree = scipy.spatial.KDTree(cubes)
    modes, density = cubes.copy(), cube_weights.copy()
    for start in range(0, len(cubes), _CUBES_AT_ONCE):
        moving = np.arange(start, min(start + _CUBES_AT_ONCE, len(cubes)))
        for _ in range(_MAX_STEPS):
            # The mean of points within a bandwidth has one of them within a bandwidth.
            near = scipy.spatial.KDTree(modes[moving]).sparse_distance_matrix(
                tree, bandwidth, output_type="ndarray"
            )
            means, density[moving] = _centroids(
                near["i"], cubes[near["j"]], cube_weights[near["j"]]
            )
            moved = np.linalg.norm(means - modes[moving], axis=1) > bandwidth / 100
            modes[moving] = means
            moving = moving[moved]
            yield len(near) // 4
            if len(moving) == 0:
                break
    return (yield from _merge_modes(modes, density, bandwidth))[cube_of]


def _centroids(groups: Ints, points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    totals = np.bincount(groups, weights).astype(np.float64, copy=False)
    sums = np.array([np.bincount(groups, weights * axis) for axis in points.T])
    return (sums / totals).T, totals


def _merge_modes(modes: Floats, density: Floats, bandwidth: float) -> Generator[int, None, Ints]:
    """From the densest down, each mode takes in the unclaimed ones within a bandwidth."""
    tree = scipy.spatial.KDTree(modes)
    labels = np.full(len(modes), -1)
    for mode in np.argsort(-density, kind="stable").tolist():
        if labels[mode] < 0:
            near = np.array(tree.query_ball_point(modes[mode], bandwidth))
            labels[near[labels[near] < 0]] = mode
            yield _FIT_POSITIONS // 4
    return labels


def _fit(points: Floats, weights: Floats, users: int, floor: float) -> Place:
    shares = (weights / weights.sum())[:, None]
    lat, lon = to_degrees((shares * points).sum(axis=0))
    offsets = offsets_from(lat, lon, points)
    variances, axes = np.linalg.eigh((shares * offsets).T @ offsets)
    covariance = (axes * np.maximum(variances, floor**2)) @ axes.T
    # Rounding keeps the last bits of one machine's arithmetic out of the published graph.
    (east, cross), (_, north) = (np.round(covariance) + 0.0).tolist()
    return Place(round(lat, 6), round(lon, 6), ((east, cross), (cross, north)), users)
