"""Several batches of photos as one, since arrays cost little more for many rows than for few."""

from collections.abc import Sequence
from itertools import accumulate, chain

import numpy as np

from .rows import Column, PhotoRows

_LISTS = ("users", "tags", "spellings", "signatures")
_INDEXES = {"set_tags": "tags", "user": "users", "tag_set": "spellings"}
_BOUNDS = {"set_bounds": "set_tags", "category_bounds": "categories"}


def joined(parts: Sequence[PhotoRows]) -> PhotoRows:
    """A user, tag or set that is in several of them is listed as often."""
    return (
        parts[0]
        if len(parts) == 1
        else PhotoRows._make(_joined(parts, n) for n in PhotoRows._fields)
    )


def _joined(parts: Sequence[PhotoRows], field: str) -> list[object] | Column:
    values = [getattr(part, field) for part in parts]
    if field in _LISTS:
        return list(chain.from_iterable(values))
    if into := _INDEXES.get(field) or _BOUNDS.get(field):
        starts = accumulate((len(getattr(part, into)) for part in parts), initial=0)
        values = [column + start for column, start in zip(values, starts, strict=False)]
    if field in _BOUNDS:
        values[1:] = [column[1:] for column in values[1:]]
    return np.concatenate(values)
