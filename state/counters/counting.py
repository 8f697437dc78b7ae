"""What a batch of photos adds to the counters, worked out in arrays.

Whether a photo adds a user to a tag, an area or a pair depends on that user's other photos alone,
of which user_counts.py keeps the sums.
"""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy  # it loads a subpackage at its first use, and most commands need none

from ...concepts.grouping import ranges, sum_by
from ...concepts.rows import PhotoRows
from ...concepts.steps.areas import Cuts, Ints, areas_of
from ..keys import UserKey
from ..photos.records import Live
from .entries import CLASSIFIED, FIRST_AREA, PHOTOS, USERS, TagAmounts
from .pairs import Numbers, Pairs, tag_numbers
from .user_counts import Layer, UserCounts

_FIELDS = FIRST_AREA + 256
_PAIRS_AT_ONCE = 1_000_000
_ODD = np.uint64(0x9E3779B97F4A7C15)
_SALT = np.uint64(secrets.randbits(64))  # so that nobody can choose tags whose keys collide


class _Uses(NamedTuple):
    """Columns: a user's photos of a tag with something else, by user and then by key."""

    user: Ints
    tag: Ints
    other: Ints
    """A field, or _FIELDS plus another tag."""
    photos: Ints
    keys: Numbers


class Counting:
    """`counts` are those of the rows' users. They take the rows in only on `commit`."""

    def __init__(self, rows: PhotoRows, counts: Sequence[UserCounts], cuts: Cuts) -> None:
        _follow_cuts([one for one in counts if one.cuts != cuts], cuts)
        self._rows, self._counts = rows, counts
        self._numbers = tag_numbers(rows.tags)
        self._salted = _mixed(self._numbers ^ _SALT)
        *columns, photos = np.array([rows.user, rows.tag_set, rows.lat, rows.lon, rows.photos], int)
        self._spots, self._photos = sum_by(columns, photos)
        self._areas = areas_of(cuts, *self._spots[2:])
        self._uses = self._find_uses()

    def changes(self) -> tuple[TagAmounts, Pairs]:
        uses = self._uses
        before = np.zeros(len(uses.keys), np.int64)
        for counts, part in zip(self._counts, self._by_user(uses.user), strict=True):
            if counts.layers:
                before[part] = counts.photos_of(uses.keys[part])
        users = (before + uses.photos > 0).astype(np.int32) - (before > 0)
        is_field = (users != 0) & (uses.other < _FIELDS)
        is_pair = (users != 0) & (uses.other >= _FIELDS)
        a, b = self._numbers[uses.tag[is_pair]], self._numbers[uses.other[is_pair] - _FIELDS]
        amounts = photo_amounts(
            self._rows, (users[is_field], uses.tag[is_field], uses.other[is_field])
        )
        return amounts, Pairs(np.minimum(a, b), np.maximum(a, b), users[is_pair])

    def commit(self) -> None:
        uses, (user, tag_set, lat, lon) = self._uses, self._spots
        is_first = np.diff(user, prepend=-1) | np.diff(tag_set, prepend=-1) != 0
        tags, firsts = self._tags_of(tag_set[is_first])
        sizes = np.diff(self._rows.set_bounds)[tag_set]
        spots = np.column_stack([lat, lon, self._photos, sizes, sizes * is_first]).astype(np.int32)
        salted, photos = self._salted[tags], uses.photos.astype(np.int32)
        areas = self._areas.astype(np.uint8).tobytes()
        gained = np.bincount(user, self._photos, len(self._counts)).astype(np.int64).tolist()
        parts = map(self._by_user, (uses.user, user[is_first][firsts], user))
        for counts, more, keys, theirs, where in zip(self._counts, gained, *parts, strict=True):
            counts.add(Layer(uses.keys[keys], salted[theirs], photos[keys], spots[where]))
            counts.areas += areas[where]
            counts.photos += more

    def _find_uses(self) -> _Uses:
        (user, tag_set, area), photos = sum_by([*self._spots[:2], self._areas], self._photos)
        tag, visit = self._tags_of(tag_set)
        in_areas = user[visit], tag, FIRST_AREA + area[visit], photos[visit]

        (user, tag_set), photos = sum_by([user, tag_set], photos)
        tag, visit = self._tags_of(tag_set)
        user, photos = user[visit], photos[visit]
        anywhere = user, tag, np.full(len(tag), USERS), photos
        place = np.arange(len(tag))
        later = visit.searchsorted(visit, "right") - place - 1
        first = np.repeat(place, later)
        in_pairs = user[first], tag[first], _FIELDS + tag[ranges(place + 1, later)], photos[first]

        *columns, photos = map(np.concatenate, zip(in_areas, anywhere, in_pairs, strict=True))
        (user, tag, other), photos = sum_by(columns, photos)
        others = np.concatenate([np.arange(_FIELDS, dtype=np.uint64), self._salted])
        keys = self._salted[tag] * _ODD + others[other]
        order = _by_user_and_key(user, keys)
        return _Uses(user[order], tag[order], other[order], photos[order], keys[order])

    def _tags_of(self, tag_sets: Ints) -> tuple[Ints, Ints]:
        """Each tag of these sets, and which of them it is in."""
        starts = self._rows.set_bounds[tag_sets].astype(np.int64)
        lengths = self._rows.set_bounds[tag_sets + 1] - starts
        tags = self._rows.set_tags[ranges(starts, lengths)].astype(np.int64)
        return tags, np.repeat(np.arange(len(tag_sets)), lengths)

    def _by_user(self, user: Ints) -> list[slice]:
        bounds = user.searchsorted(np.arange(len(self._counts) + 1)).tolist()
        return [slice(*ends) for ends in pairwise(bounds)]


def count_anew(
    photos: Mapping[UserKey, Sequence[Live]], cuts: Cuts, pause: Callable[[], None] = lambda: None
) -> dict[UserKey, UserCounts]:
    """From all the live photos of some users."""
    counts = {user: UserCounts(cuts) for user in photos}
    for owners, some in _in_bounded_parts(photos):
        pause()
        rows = PhotoRows.of(owners, some)
        Counting(rows, [counts[UserKey(user)] for user in rows.users], cuts).commit()
    return counts


def _in_bounded_parts(
    photos: Mapping[UserKey, Sequence[Live]],
) -> Iterator[tuple[list[UserKey], list[Live]]]:
    """Columns of users and photos, each with few enough pairs to count at once."""
    owners, some, pairs = [], [], 0
    for user, theirs in photos.items():
        for photo in theirs:
            owners.append(user)
            some.append(photo)
            if (pairs := pairs + (photo.tags.count(" ") + 3) ** 2 // 2) > _PAIRS_AT_ONCE:
                yield owners, some
                owners, some, pairs = [], [], 0
    if some:
        yield owners, some


def photo_amounts(rows: PhotoRows, more: tuple[Ints, Ints, Ints] | None = None) -> TagAmounts:
    """Of the counters that count photos, with any `more` columns of amount, tag and field."""
    matrix, count, lengths = scipy.sparse.csr_array, len(rows.sign), np.diff(rows.category_bounds)
    sets = matrix(
        (np.ones_like(rows.set_tags), rows.set_tags, rows.set_bounds),
        (len(rows.spellings), len(rows.tags)),
    )
    # A row's fields are its categories, and then these two.
    ends = np.repeat(rows.category_bounds[1:], 2)
    fields = np.insert(rows.categories, ends, np.tile([PHOTOS, CLASSIFIED], count))
    own = np.column_stack([rows.photos, rows.sign * (lengths > 0)]).ravel()
    amounts = np.insert(np.repeat(rows.sign, lengths), ends, own)
    bounds = rows.category_bounds + 2 * np.arange(count + 1, dtype=np.int32)
    sums = sets[rows.tag_set].T.tocsr() @ matrix((amounts, fields, bounds), (count, _FIELDS))
    if more:
        sums += matrix((more[0], more[1:]), sums.shape)
    tag = np.repeat(np.arange(len(rows.tags)), np.diff(sums.indptr))
    return TagAmounts(rows.tags, tag, sums.indices, sums.data)


def _follow_cuts(counts: Sequence[UserCounts], cuts: Cuts) -> None:
    """Move their photos to the areas that they now lie in. The re-cut has seen to the counters."""
    if not counts:
        return
    layers = (layer for one in counts for layer in one.layers)
    spots = np.concatenate([np.zeros((0, 5), np.int32), *(layer.spots for layer in layers)])
    before = np.frombuffer(b"".join(one.areas for one in counts), np.uint8)
    after = areas_of(cuts, spots[:, 0], spots[:, 1]).astype(np.uint8)
    areas, stop = after.tobytes(), 0
    for one in counts:
        part = slice(stop, stop := stop + len(one.areas))
        if areas[part] != one.areas:
            one.add(_moves(one, spots[part], before[part], after[part]))
        one.areas, one.cuts = areas[part], cuts


def _moves(counts: UserCounts, spots: np.ndarray, before: np.ndarray, after: np.ndarray) -> Layer:
    (moved,) = (before != after).nonzero()
    sizes, ends = spots[moved, 3], spots[:, 4].cumsum()[moved]
    tags = np.concatenate([layer.tags for layer in counts.layers])[ranges(ends - sizes, sizes)]
    spot = np.repeat(moved, sizes)
    areas = np.concatenate([before[spot], after[spot]]).astype(np.uint64)
    keys, which = np.unique(np.tile(tags, 2) * _ODD + (areas + FIRST_AREA), return_inverse=True)
    photos = np.bincount(which, np.concatenate([-spots[spot, 2], spots[spot, 2]]))
    return Layer(keys, tags[:0], photos.astype(np.int32), spots[:0])


def _by_user_and_key(user: Ints, keys: Numbers) -> Ints:
    order = np.argsort(keys)
    narrow = np.min_scalar_type(user.max(initial=0))  # which is sorted by radix
    return order[np.argsort(user[order].astype(narrow), kind="stable")]


def _mixed(numbers: Numbers) -> Numbers:
    for _ in range(2):
        numbers = (numbers ^ numbers >> np.uint64(31)) * _ODD
    return numbers ^ numbers >> np.uint64(31)
