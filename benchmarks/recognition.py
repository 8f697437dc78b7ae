"""Time to recognise from categories and a position: python benchmarks/recognition.py

The 8,000 concepts are generated. All are candidates, with four places and one representative each.
"""

import time

import numpy as np

from placegraph.concepts.graph import Concept, Place
from placegraph.concepts.method import Method
from placegraph.concepts.recognition.recognizer import Recognizer

random = np.random.default_rng(0)


def position():
    return random.uniform(25, 49), random.uniform(-124, -67)


def categories():
    return tuple(random.choice(1000, 10, replace=False).tolist())


def place():
    variance = 10 ** random.uniform(4, 10)
    return Place(*position(), ((variance, 0), (0, variance / 2)), int(random.integers(3, 100)))


def concept():
    links = {
        "representatives": (f"tag{random.integers(8000)}",),
        "places": tuple(place() for _ in range(4)),
    }
    return Concept(50, 500, (50,), 9, True, 500, 0.7, True, categories(), **links)


recognizer = Recognizer({f"tag{number}": concept() for number in range(8000)}, Method())
for scorer in ("density", "paper"):
    times = []
    for query in [(categories(), position()) for _ in range(2000)]:
        began = time.perf_counter()
        recognizer.recognize(*query, scorer)
        times.append(1000 * (time.perf_counter() - began))
    print("{}: median {:.2f} ms, p99 {:.2f} ms".format(scorer, *np.percentile(times, [50, 99])))
