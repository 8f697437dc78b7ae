"""Step 2: do a tag's photos look alike? `categories` maps a category to photos that have it."""

from collections.abc import Collection, Mapping

from ..method import Thresholds


def uniformity(categories: Mapping[int, int], classified: int) -> float:
    """The share of the classified photos that have the most frequent category."""
    return max(categories.values(), default=0) / classified if classified else 0.0


def features(categories: Mapping[int, int], method: Thresholds) -> tuple[int, ...]:
    """The M most frequent categories, most frequent first. A tie goes to the lower index."""
    top = method.top_categories
    least = min(sorted(categories.values())[-top:], default=0)
    ranked = sorted((-photos, c) for c, photos in categories.items() if photos >= least)
    return tuple(category for _, category in ranked[:top])


def similarity(ours: Collection[int], theirs: Collection[int], method: Thresholds) -> float:
    """Shared categories over M: sv(p, q) for two concepts, and relevance for a photo and one."""
    return len(set(ours).intersection(theirs)) / method.top_categories
