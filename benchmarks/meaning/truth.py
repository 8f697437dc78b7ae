"""The model-labelled samples, and what counts as right against them.

A data set's concepts were sorted,
shuffled by Random(13), and those with ten users put first. The first 800 of parks, 240 of world
and all 218 of lyon went in turn to the parts `tune` and `final`. Only the first is for tuning.

In the files, | separates answers that are equally right, ? marks an arguable one, and > leads from
a container's spellings to those of the next larger. An arguable answer is right but never owed.
"""

import csv
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from anyascii import anyascii

from placegraph.concepts.graph import Concept

LEAST_USERS = 10


class Verdict(NamedTuple):
    field: str
    tag: str
    given: object
    is_right: bool
    is_owed: bool
    """A right answer exists."""


def read_labels(data_set: str, part: str) -> list[dict[str, str]]:
    with Path(__file__).with_name(f"{data_set}.tsv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [
            {name: "" if text == "-" else text for name, text in row.items()}
            for row in rows
            if row["part"] == part
        ]


def judge(row: dict[str, str], concepts: Mapping[str, Concept]) -> Iterator[Verdict]:
    """A kind or container that is given to what is no name counts as wrong."""
    tag, roles = row["tag"], row["role"].split("|")
    concept, is_name = concepts[tag], roles[0] == "name"
    if concept.users < LEAST_USERS:
        return
    yield Verdict("role, of all concepts", tag, concept.role, concept.role in roles, True)
    if is_name:
        yield Verdict("role", tag, concept.role, concept.role in roles, True)
        labels = map(words, row["label"].split("|"))
        yield Verdict("label", tag, concept.label, words(concept.label) in labels, True)
    is_right = concept.kind in row["kind"].split("|")
    yield Verdict("kind", tag, concept.kind, is_right, is_name and bool(row["kind"]))

    same = row["same"].split()
    is_led = any(concepts[o].users > concept.users for o in same if not o.startswith("?"))
    if is_name or concept.role == "name":
        is_right = concept.same_as in {other.lstrip("?") for other in same}
        yield Verdict("same_as", tag, concept.same_as, is_right, is_name and is_led)

    levels = [level for level in row["within"].split(" > ") if level]
    sure = [number for number, level in enumerate(levels) if not level.startswith("?")]
    nearest = next(iter(concept.within), None)
    found = [n for n, level in enumerate(levels) if nearest in level.replace("?", "").split()]
    is_owed = is_name and bool(sure)
    yield Verdict("nearest `within` contains it", tag, nearest, bool(found), is_owed)
    is_least = bool(found) and found[0] <= min(sure, default=len(levels))
    yield Verdict("and is the smallest that does", tag, nearest, is_least, is_owed)


def words(label: str) -> list[str]:
    """Word breaks count. Case, accents and an apostrophe before a last s do not."""
    return re.findall(
        r"[a-z0-9]+", re.sub(r"['`]s\b|\.", lambda m: m[0][1:], anyascii(label).lower())
    )
