"""Step 1: is a tag used in a few areas only? `area_users[j]` is its users in area j."""

import math
from collections.abc import Sequence

from ..method import Method


def locality(area_users: Sequence[int]) -> float:
    """max(f) * ln(J / A): tf-idf, with areas as the documents."""
    used = sum(users > 0 for users in area_users)
    return max(area_users) * math.log(len(area_users) / used) if used else 0.0


def locality_threshold(method: Method) -> float:
    """theta * ln(J / lambda)."""
    return method.peak_users * math.log(method.areas / method.peak_areas)


def is_local(score: float, method: Method) -> bool:
    # Real tags sit exactly on the threshold, and must pass however the logarithms were rounded.
    threshold = locality_threshold(method)
    return score >= threshold or math.isclose(score, threshold, rel_tol=1e-12)
