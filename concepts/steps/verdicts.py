"""Steps 1 and 2 for many tags at once. Arrays rule out most, and `judge` decides the rest."""

import numpy as np
from numpy.typing import NDArray

from ..graph import Concept, Counts, judge
from ..method import CATEGORY_COUNT, Method
from .locality import locality_threshold

Matrix = NDArray[np.int32]

_LAST = 1023  # above any category
_CATEGORIES = list(range(_LAST, -1, -1))  # so that concepts share these objects


def judge_all(categories: Matrix, others: Matrix, method: Method) -> dict[int, Concept]:
    """The rows that are concepts. `others` has photos, classified, users and each area's users."""
    classified, users, areas = others[:, 1], others[:, 2], others[:, 3:]
    locality = areas.max(axis=1) * np.log(method.areas / (areas > 0).sum(axis=1).clip(min=1))
    may_be_local = locality >= locality_threshold(method) - 1e-6
    may_be_visual = categories.max(axis=1) >= method.min_uniformity * classified.clip(min=1) - 1e-6
    (rows,) = ((users >= method.min_users) & (may_be_local | may_be_visual)).nonzero()
    # Only the top categories bear on a verdict. A tie goes to the lower index.
    ranked = categories[rows].astype(np.int64) << 10 | _LAST - np.arange(CATEGORY_COUNT)
    ranked.partition(-method.top_categories)
    concepts = {}
    for row, top, (photos, looked_at, everyone, *area_users) in zip(
        rows.tolist(),
        ranked[:, -method.top_categories :].tolist(),
        others[rows].tolist(),
        strict=True,
    ):
        commonest = {_CATEGORIES[one & _LAST]: one >> 10 for one in top if one >> 10}
        concept = judge(Counts(everyone, photos, tuple(area_users), looked_at, commonest), method)
        if concept.geospatial or concept.visual:
            concepts[row] = concept
    return concepts
