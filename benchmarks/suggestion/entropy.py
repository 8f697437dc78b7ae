"""Does entropy tell concrete tags from abstract ones on world? The two lists are model-labelled."""

import json
from pathlib import Path

import numpy as np
from scipy.stats import bootstrap
from sklearn.metrics import roc_auc_score

from placegraph.concepts import batch
from placegraph.concepts.graph import judge
from placegraph.concepts.method import Method
from placegraph.suggest import choice
from placegraph.suggest.visualness import Visualness
from speed.rig import table

from .photos import described
from .tagging import candidates, world_items


def run(data: Path) -> None:
    lists = json.loads(Path(__file__).with_name("tags.json").read_text())
    concrete, abstract = lists["concrete"].split(), lists["abstract"].split()
    items, listed = list(world_items(data)), {*concrete, *abstract}
    paths = {(item.user, item.id): item.path for item in items}
    chosen = choice.samples(candidates(items, listed), listed)
    measured = {photo.key for photos in chosen.values() for photo in photos}
    base = Visualness(
        [described(path).regions for key, path in paths.items() if key not in measured]
    )
    bits = {
        tag: base.entropy([described(paths[photo.key]).regions for photo in photos])
        for tag, photos in chosen.items()
    }
    uses = batch.uses_by_tag([[(item.user, item.photo) for item in items]])
    shares = {tag: judge(batch.count_tag(uses[tag], Method()), Method()).uniformity for tag in bits}
    rows = []
    for name, values, sign in (("entropy", bits, -1), ("uniformity", shares, 1)):
        sides = [np.array([sign * values[tag] for tag in tags]) for tags in (concrete, abstract)]
        low, high = bootstrap(
            sides, _auc, n_resamples=2000, method="percentile", rng=0
        ).confidence_interval
        medians = (f"{sign * np.median(side):.2f}" for side in sides)
        rows.append([name, f"{_auc(*sides):.3f}", f"{low:.2f} to {high:.2f}", *medians])
    title = f"{len(concrete)} concrete tags against {len(abstract)} abstract ones"
    table(title, ["", "AUC", "95% interval", "median, concrete", "median, abstract"], rows)
    order = sorted(bits, key=bits.get)
    print(f"\nLowest entropy: {', '.join(order[:6])}. Highest: {', '.join(order[:-7:-1])}.")


def _auc(concrete: np.ndarray, abstract: np.ndarray) -> float:
    return roc_auc_score([1] * len(concrete) + [0] * len(abstract), [*concrete, *abstract])
