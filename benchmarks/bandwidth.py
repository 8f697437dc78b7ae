"""Compare mean-shift bandwidths on held-out users.

    python benchmarks/bandwidth.py UPLOADS.jsonl[.gz]

Users fall into five folds by crc32. Places are fitted to four of them, and tested on the first
photo of each user and day in the fifth. A concept's density is a mixture of heavy-tailed densities,
one for each place, weighted by its users.

- log density: at the photo's position, for each of its own concepts, per square kilometre. It has
  1% spread over the globe, so a concept with no place scores low but not minus infinity.
- recall@10: the share of its own concepts among the ten with the most users times density there.
"""

import gzip
import json
import sys
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np

from placegraph.concepts import batch
from placegraph.concepts.events import Stamp
from placegraph.concepts.globe import offsets_from, to_points
from placegraph.concepts.graph import judge
from placegraph.concepts.method import Method
from placegraph.concepts.steps.cells import user_cells
from placegraph.concepts.steps.places import choose_bandwidth, find_places
from placegraph.events.parsing import parse_event

METHOD = Method()
GLOBE_KM2 = 510e6
RULES = {
    "per tag (default)": lambda rows: choose_bandwidth(rows, METHOD),
    "per tag, halved": lambda rows: choose_bandwidth(rows, METHOD) / 2,
    "per tag, doubled": lambda rows: choose_bandwidth(rows, METHOD) * 2,
    "2 km": lambda rows: 2e3,
    "100 km": lambda rows: 1e5,
}


def read(path):
    """Yield (user, day, photo) for each live photo."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        for line in lines:
            upload = parse_event(line, Stamp(0, 0, 0, 0), METHOD.top_categories)
            if upload.photo:
                yield upload.user, str(json.loads(line).get("taken"))[:10], upload.photo


def geospatial_rows(photos):
    _, areas = batch.split(photos, METHOD.splits)
    return {
        tag: user_cells(batch.distinct_rows(uses))
        for tag, uses in batch.uses_by_tag(areas).items()
        if judge(batch.count_tag(uses, METHOD), METHOD).geospatial
    }


def users_a_km2(places, points):
    """Student's t with two degrees of freedom, about each place."""
    total = np.zeros(len(points))
    for place in places:
        offsets = offsets_from(place.lat, place.lon, points)
        squared = (offsets @ np.linalg.inv(place.covariance_m2) * offsets).sum(axis=1)
        area = 2 * np.pi * np.sqrt(np.linalg.det(place.covariance_m2)) / 1e6
        total += place.users / area / (1 + squared / 2) ** 2
    return total


def measure(rows, rule, tests):
    """Log density, recall@10 (a tie counts against), and the share of concepts with a place."""
    places = [find_places(of_tag, METHOD, rule(of_tag)) for of_tag in rows.values()]
    users = np.array([max(1, sum(place.users for place in of_tag)) for of_tag in places])
    points = to_points(*np.array([(photo.lat, photo.lon) for photo in tests]).T / 1e6)
    scores = np.stack([users_a_km2(of_tag, points) for of_tag in places], axis=-1)
    column = {tag: index for index, tag in enumerate(rows)}
    log_densities, recalls = [], []
    for photo, row in zip(tests, scores, strict=True):
        own = [column[tag] for tag in photo.tags if tag in column]
        log_densities.append(np.log(0.99 * row[own] / users[own] + 0.01 / GLOBE_KM2).mean())
        recalls.append(np.mean([(row >= row[index]).sum() <= 10 for index in own]))
    return np.mean(log_densities), np.mean(recalls), np.mean([bool(of_tag) for of_tag in places])


def main(path):
    photos = [(zlib.crc32(user.encode()) % 5, user, day, photo) for user, day, photo in read(path)]
    results = defaultdict(list)
    for held_out in range(5):
        rows = geospatial_rows([(user, p) for fold, user, _, p in photos if fold != held_out])
        firsts = {(user, day): p for fold, user, day, p in reversed(photos) if fold == held_out}
        tests = [photo for photo in firsts.values() if not rows.keys().isdisjoint(photo.tags)]
        for name, rule in RULES.items():
            results[name].append(measure(rows, rule, tests))
    print(f"{'bandwidth':20} log density  recall@10  with a place")
    for name, folds in results.items():
        print("{:20} {:11.2f}  {:9.3f}  {:12.3f}".format(name, *np.mean(folds, axis=0)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
