"""How right recognition is, on users whom the graph has never seen."""

import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from msgspec.structs import astuple

from placegraph.concepts import batch, history
from placegraph.concepts.globe import distance_between
from placegraph.concepts.method import Method
from placegraph.concepts.recognition.evaluation import FOLDS, Fold, Folds, TaggedPhoto
from placegraph.concepts.recognition.learning import learn
from placegraph.concepts.recognition.recognizer import Question, Recognizer
from placegraph.concepts.recognition.scorecard import Trial, score
from placegraph.concepts.tags import normalize_tags
from placegraph.concepts.words.terms import KINDS
from speed.rig import table
from support.commands import Commands
from support.events import parse_rows, read_rows

FLOWERS = """
rose tulip poppy daffodil orchid lily daisy crocus iris magnolia dahlia sunflower bluebell lavender
allium camellia rhododendron wisteria dandelion waterlily snowdrop hibiscus hydrangea peony lotus
azalea pansy hyacinth foxglove thistle
"""
"""Common flowers of london-flowers' titles, picked by a model from the list of its words."""


def run(data: Path) -> None:
    rows = {
        "world": read_rows(data / "world" / "classified.jsonl"),
        "parks": read_rows(data / "parks.jsonl.gz"),
        "lyon": read_rows(data / "lyon.jsonl.gz"),
        "london-flowers": with_genera(read_rows(data / "london-flowers.jsonl.gz")),
    }
    cells, flowers = [], []
    for name, theirs in rows.items():
        examples, trials, literal = _examples(theirs), defaultdict(list), defaultdict(list)
        with_photos = any(example.photo.categories for example in examples)
        folds = Folds.of(examples)
        for number in range(FOLDS):
            fold = Fold(folds, number, Method(), with_photos)
            for asked, some in fold.trials():
                trials[asked].append(some)
                pairs = list(zip(some, fold.tests, strict=True))
                literal[asked] += [
                    one.answers[0] in p.tags if one.answers else 0 for one, p in pairs
                ]
                if (name, asked) == ("london-flowers", "density"):
                    flowers += _flowers_found(pairs)
        for asked in ("density", "position only")[: 1 + with_photos]:
            figures = [fmean(literal[asked]), *astuple(score(trials[asked]))]
            given = "photo and position" if with_photos and asked == "density" else "position"
            cells.append([f"{name}, {given}", *(f"{figure:.3f}" for figure in figures)])
    header = ["", "top-1, to the letter", "top-1", "recall@5 by concept", "calibration error"]
    table("Recognition", [*header, "of the first five"], cells)
    print(f"\nA title's flower is in the first three for {fmean(flowers):.3f} of {len(flowers):,}.")
    table(
        "`here`",
        ["", "sights", "all compact names"],
        (_here(n, rows[n]) for n in ("parks", "lyon")),
    )


def _examples(rows: list[dict]) -> list[TaggedPhoto]:
    return [TaggedPhoto(event.user, event.photo) for event in parse_rows(rows) if event.photo]


def with_genera(rows: list[dict]) -> list[dict]:
    """Pl@ntNet's 1,000 commonest genera stand in for categories."""
    genera = [[label.split()[0] for label in row.get("labels", ())] for row in rows]
    common = Counter(genus for theirs in genera for genus in theirs).most_common(1000)
    numbers = {genus: number for number, (genus, _) in enumerate(common)}
    return [
        row | {"categories": [numbers[genus] for genus in theirs if genus in numbers]}
        for row, theirs in zip(rows, genera, strict=True)
    ]


def _flowers_found(pairs: Sequence[tuple]) -> Iterator[bool]:
    forms = {
        f: one for one in FLOWERS.split() for f in (one, f"{one}s", f"{one[:-1]}ies", f"{one}es")
    }
    for trial, photo in pairs:
        if named := {forms[tag] for tag in photo.tags if tag in forms}:
            yield any(forms.get(answer) in named for answer in trial.answers[:3])


def _here(name: str, rows: list[dict]) -> list[str]:
    """At the median position of each name with 20 users, half of them within 700 m of it.

    A sight is one whose kind is no area and at most 3 km across. The others include towns and
    parks that are photographed at one sight, where that sight is the better answer.
    """
    photos = history.live_photos(parse_rows(rows))
    concepts = batch.compute_graph(photos, Method()).concepts
    recognizer = Recognizer(concepts, Method(), learn(photos, concepts, Method()))
    uses, found = batch.uses_by_tag([photos]), defaultdict(list)
    for tag, concept in concepts.items():
        if concept.role != "name" or concept.users < 20:
            continue
        by_user = defaultdict(list)
        for _, user, photo in uses[tag]:
            by_user[user].append(photo.degrees)
        points = [tuple(np.median(theirs, axis=0)) for theirs in by_user.values()]
        middle = tuple(np.median(points, axis=0))
        if np.median([distance_between(middle, point) for point in points]) < 700:
            is_right = recognizer.recognize(Question(middle)).here[:1] == [concept.same_as or tag]
            kind = KINDS.get(concept.kind or "")
            found["all"].append(is_right)
            if (
                kind
                and not kind.is_area
                and kind.km <= 3
                and kind.noun not in ("festival", "event")
            ):
                found["sights"].append(is_right)
    return [name, *(f"{fmean(found[one]):.2f} of {len(found[one])}" for one in ("sights", "all"))]


def run_landmarks(data: Path) -> None:
    """Through the commands. Each photo has a generated user, and all have one position."""
    rows = [
        {"id": one["id"], "user": f"user{n}", "lat": 45, "lon": 7, "tags": [one["label"]]}
        | {"image": str((data / "landmarks" / one["image"]).resolve())}
        for n, one in enumerate(read_rows(data / "landmarks" / "index.jsonl"))
    ]
    folds = []
    for fold in range(FOLDS):
        asked = rows[fold::FOLDS]
        with tempfile.TemporaryDirectory() as folder, Commands(Path(folder)) as cli:
            learnt = [row for n, row in enumerate(rows) if n % FOLDS != fold]
            cli.run("ingest", cli.file(learnt), "--model", "timm/resnet50.a1_in1k")
            questions = cli.file([row | {"tags": []} for row in asked])
            lines = cli.run("recognize", "--file", questions, "--json").stdout.splitlines()
        answers = [json.loads(line)["concepts"][:5] for line in lines]
        folds.append(
            [
                Trial(
                    [a["tag"] for a in found],
                    [a["probability"] for a in found],
                    normalize_tags(row["tags"]),
                )
                for found, row in zip(answers, asked, strict=True)
            ]
        )
    card = score(folds)
    figures = [f"{card.top1:.3f}", f"{card.calibration_error:.3f}"]
    table("25 landmarks at one spot", ["top-1", "calibration error"], [figures])
