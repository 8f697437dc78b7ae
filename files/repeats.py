"""Rows with the same user and id. The later replaces the earlier, which is not always meant."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from ..events.mapping.columns import plain
from ..events.mapping.tag_cells import tags_of
from ..events.parsing import InvalidEvent
from .layout import ONE_TAG_NAMES, Layout
from .row import Item, Unreadable

REPLACING = "Rows that replace an earlier one with the same user and id"

_PHOTOS_REMEMBERED = 1_000_000
_APART = InvalidEvent("field", "its photo has other rows further up: sort the file by id")


def are_tags_of_one_photo(layout: Layout) -> bool:
    """Raises Unreadable if many rows would replace others, and nothing says that they are edits."""
    rows = {repr(values): values for values in layout.sample if "id" in values}.values()
    photos = set(map(_key, rows))
    replacing = len(rows) - len(photos)
    stay_put = len({(_key(row), str(row.get("lat"))) for row in rows}) == len(photos)
    if replacing and stay_put and plain(layout.columns.get("tags", "")) in ONE_TAG_NAMES:
        return True
    if replacing >= max(2, len(rows) / 10) and not {"op", "updated"} & layout.columns.keys():
        raise Unreadable(
            f"has {replacing:,} rows among its first {len(layout.sample):,} that would "
            "replace an earlier one of the same user and id. If they are other photos, give "
            "--column id=NAME; if more tags, --repeats join; if edits, --repeats replace."
        )
    return False


def with_repeats(
    rows: Iterable[Item], joins: bool, separator: str | None, notes: Counter[str]
) -> Iterator[Item]:
    """Join the tags of neighbouring rows, or count the rows that replace another."""
    seen: set[int] = set()
    for place, values, line in _joined(rows, separator) if joins else rows:
        if type(values) is dict and "op" not in values and "updated" not in values:
            if (key := hash(_key(values))) in seen and joins:
                values = _APART
            elif key in seen:
                notes[REPLACING] += 1
            elif len(seen) < _PHOTOS_REMEMBERED:
                seen.add(key)
        yield place, values, line


def _joined(rows: Iterable[Item], separator: str | None) -> Iterator[Item]:
    for _, some in groupby(rows, lambda row: _key(row[1]) if type(row[1]) is dict else object()):
        (place, values, line), *others = some
        try:
            if others:
                cells = [one.get("tags") or [] for one in (values, *(row[1] for row in others))]
                values["tags"] = [tag for cell in cells for tag in tags_of(cell, separator)]
        except (InvalidEvent, TypeError) as problem:
            values = InvalidEvent("field", str(problem))
        yield place, values, line


def _key(values: dict[str, Any]) -> tuple[str, str]:
    return str(values.get("user")), str(values.get("id"))
