"""Tags that are never published, by name or by pattern."""

import fnmatch
import re
from collections.abc import Collection
from functools import lru_cache

from .tags import normalize_tag

WILDCARD = "*"


def normalize_pattern(text: str) -> str:
    """Each part between wildcards is normalised as a tag. "" if it would match every tag."""
    parts = [normalize_tag(part) for part in re.split(r"\*+", text)]
    return WILDCARD.join(parts) if any(parts) else ""


class Blocklist:
    def __init__(self, entries: Collection[str] = ()) -> None:
        """They are normalised, so the wildcard is the only mark in any."""
        self.entries = frozenset(entries)
        self._pattern = _compiled(self.entries)

    def __contains__(self, tag: str) -> bool:
        return tag in self.entries or bool(self._pattern and self._pattern.match(tag))


@lru_cache(maxsize=4)
def _compiled(entries: frozenset[str]) -> re.Pattern[str] | None:
    patterns = [fnmatch.translate(entry) for entry in entries if WILDCARD in entry]
    return re.compile("|".join(patterns)) if patterns else None
