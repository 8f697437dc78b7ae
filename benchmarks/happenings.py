"""Bursts and seasons on real data, and retention's memory on generated data."""

from collections import defaultdict
from itertools import groupby
from pathlib import Path
from random import Random
from statistics import fmean

from msgspec.structs import replace

from placegraph.concepts import batch, history
from placegraph.concepts.method import Method
from placegraph.concepts.recognition.evaluation import FOLDS, Fold, Folds, TaggedPhoto
from placegraph.concepts.recognition.recognizer import Question
from placegraph.concepts.recognition.scorecard import score
from placegraph.concepts.time.days import DAY_SECONDS
from placegraph.concepts.time.peaks import squares_of
from placegraph.refresh.loop import RefreshLoop
from placegraph.refresh.pace import Pace
from placegraph.state.photos.expiry import expire
from placegraph.state.photos.writer import Batch, Writer
from recognizing.quality import with_genera
from speed.generator import Year
from speed.meters import peak_memory
from speed.rig import Rig, table
from support.events import parse_rows, read_rows

_SHUFFLES, _VISITS_IN_A_YEAR_OF_DATA = 5, 100
_WINDOW_DAYS = 30


def run(data: Path) -> None:
    events = {
        "lyon": parse_rows(read_rows(data / "lyon.jsonl.gz")),
        "london-flowers": parse_rows(with_genera(read_rows(data / "london-flowers.jsonl.gz"))),
        "parks": parse_rows(read_rows(data / "parks.jsonl.gz")),
    }
    counts = []
    for name, photos in ((name, history.live_photos(one)) for name, one in events.items()):
        bursts = batch.compute_bursts(photos)
        rows = ([str(b.start), str(b.end), str(b.users), " ".join(b.tags[:6])] for b in bursts[:20])
        table(f"The strongest bursts of {name}", ["start", "end", "users", "tags"], rows)
        by_chance = [len(batch.compute_bursts(_shuffled(photos, n))) for n in range(_SHUFFLES)]
        counts.append([name, str(len(bursts)), f"{fmean(by_chance):.1f}", str(_years(photos))])
    table("Bursts", ["", "found", "with shuffled dates", "years of data"], counts)
    concepts = batch.compute_graph(history.live_photos(events["london-flowers"]), Method()).concepts
    seasonal = [tag for tag, concept in concepts.items() if concept.months and concept.is_listed]
    seasonal.sort(key=lambda tag: -concepts[tag].users)
    table("Seasons", ["", "months"], ([tag, str(concepts[tag].months)] for tag in seasonal[:20]))
    table(
        "Recognition from a position, without and with the month",
        ["", "top-1", "recall@5 by concept", "calibration error"],
        (row for name in ("lyon", "london-flowers") for row in _with_months(name, events[name])),
    )


def _shuffled(photos: list[batch.Owned], seed: int) -> list[batch.Owned]:
    """Within each square, a user's photos of one day all get the day of some other visit."""
    visits = [(squares_of(p.lat, p.lon)[0], user, p.day) for user, p in photos]
    random, days = Random(seed), {}
    for _, same in groupby(sorted(one for one in set(visits) if one[2]), key=lambda one: one[0]):
        theirs = list(same)
        others = random.sample(theirs, len(theirs))
        days |= {visit: other[2] for visit, other in zip(theirs, others, strict=True)}
    pairs = zip(photos, visits, strict=True)
    return [(user, replace(photo, day=days.get(visit, 0))) for (user, photo), visit in pairs]


def _years(photos: list[batch.Owned]) -> int:
    visits: dict[int, int] = defaultdict(int)
    for period, users in batch.count_periods(photos).items():
        visits[period // 12] += users
    return sum(count >= _VISITS_IN_A_YEAR_OF_DATA for count in visits.values())


def _with_months(name: str, events: list) -> list[list[str]]:
    examples, trials = [TaggedPhoto(e.user, e.photo) for e in events if e.photo], defaultdict(list)
    folds = Folds.of(examples)
    for fold in (Fold(folds, number, Method(), False) for number in range(FOLDS)):
        for is_dated in (False, True):
            months = (Question.about(p).month if is_dated else None for p in fold.tests)
            pairs = zip(fold.tests, months, strict=True)
            trials[is_dated].append(
                [fold.recognizer.try_on(p, Question(p.degrees, month=month)) for p, month in pairs]
            )
    return [
        [name + ", with the month" * is_dated]
        + [f"{x:.3f}" for x in (card.top1, card.concept_recall_at_5, card.calibration_error)]
        for is_dated, card in ((is_dated, score(some)) for is_dated, some in trials.items())
    ]


def run_retention(_: Path) -> None:
    """A small year, a day at a time, with a writer and a refresher in this process."""
    uploads, rows = Year().uploads(240_000, users=12_000), []
    with Rig("retention") as rig, RefreshLoop(rig.store, Pace(quiet_seconds=0)) as loop:
        rig.store.change_thresholds({"retention_days": _WINDOW_DAYS})
        writer = Writer(rig.store)
        for number, (_, some) in enumerate(groupby(uploads, lambda one: one["taken"][:10]), 1):
            events = parse_rows([one | {"updated": one["taken"]} for one in some])
            expire(rig.store, events[0].time // DAY_SECONDS)
            writer.write(Batch(events))
            if number % 5 == 0:
                loop.turn()
            if number % _WINDOW_DAYS == 0:
                used = rig.connection.call("info", "memory")["used_memory"]
                feed = rig.connection.call("memory_usage", rig.store.keys.changes, samples=0)
                sizes = (f"{size / 1e6:.0f}" for size in (used - feed, feed, peak_memory()))
                rows.append([str(number // _WINDOW_DAYS), f"{rig.photos():,}", *sizes])
    header = ["window", "photos", "Redis, MB", "its feed, MB", "this process's peak, MB"]
    table(f"Retention of {_WINDOW_DAYS} days", header, rows)
