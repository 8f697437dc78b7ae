"""The demo's sample. The uploads are generated, and so are their users. The places are real.

Four subjects carry real photos, which scikit-image ships. The other subjects, and those four
when there is no model to look at them, carry generated categories.
"""

import json
import random
import shutil
from collections.abc import Iterator
from datetime import date, timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

Event = dict[str, Any]


class Subject(NamedTuple):
    tag: str
    categories: tuple[int, ...]
    photo: str | None = None


class Spot(NamedTuple):
    tag: str
    lat: float
    lon: float
    subject: Subject


BRIDGE = Subject("bridge", (839, 821, 536, 888, 976, 978, 977, 460, 975, 718))
WATERFALL = Subject("waterfall", (972, 979, 525, 562, 974, 975, 970, 976, 978, 888))
LIGHTHOUSE = Subject("lighthouse", (437, 460, 976, 978, 900, 977, 497, 557, 682, 733))
CAT = Subject("cat", (281, 282, 285, 287, 283, 284, 478, 728, 700, 750), "chelsea.png")
COFFEE = Subject("coffee", (967, 968, 504, 809, 969, 550, 505, 910, 925, 960), "coffee.png")
ROCKET = Subject("rocket", (657, 744, 812, 540, 517, 755, 733, 682, 900, 405), "rocket.jpg")
MOTORCYCLE = Subject(
    "motorcycle", (665, 670, 671, 535, 518, 870, 573, 444, 621, 880), "motorcycle_left.png"
)
SUBJECTS = (BRIDGE, WATERFALL, LIGHTHOUSE, CAT, COFFEE, ROCKET, MOTORCYCLE)

SPOTS = (
    Spot("Battery Spencer", 37.8278, -122.4817, BRIDGE),
    Spot("Tower Bridge", 51.5055, -0.0754, BRIDGE),
    Spot("Skógafoss", 63.5321, -19.5114, WATERFALL),
    Spot("Iguazú", -25.6953, -54.4367, WATERFALL),
    Spot("Peggys Cove", 44.4918, -63.9186, LIGHTHOUSE),
    Spot("Aoshima", 33.7361, 132.4822, CAT),
    Spot("Caffè Greco", 41.9056, 12.4815, COFFEE),
    Spot("Cape Canaveral", 28.5621, -80.5772, ROCKET),
    Spot("Ace Cafe", 51.5412, -0.2778, MOTORCYCLE),
)
NEWCOMER = Spot("Cape Byron", -28.6386, 153.6364, LIGHTHOUSE)
"""It has four users: one short of a concept."""

CITIES = (
    *((40.71, -74.01), (34.05, -118.24), (41.88, -87.63), (19.43, -99.13), (49.28, -123.12)),
    *((48.86, 2.35), (52.52, 13.40), (40.42, -3.70), (59.33, 18.07), (41.01, 28.98)),
    *((35.68, 139.69), (1.35, 103.82), (19.08, 72.88), (22.32, 114.17), (25.20, 55.27)),
    *((-33.87, 151.21), (-33.92, 18.42), (-22.91, -43.17), (-1.29, 36.82), (-12.05, -77.04)),
)
_EVERYDAY_TAGS = ("holiday", "friends", "street", "summer", "night")
_USERS = 150


def photo_folder() -> Path | None:
    """Where the real photos are, if scikit-image is installed."""
    skimage = find_spec("skimage")
    return Path(skimage.origin).parent / "data" if skimage and skimage.origin else None


class Sample:
    def __init__(self, with_photos: bool, seed: int = 0) -> None:
        self._with_photos = with_photos
        self._random = random.Random(seed)
        self._count = 0
        self.uploads = list(self._generate())
        self._random.shuffle(self.uploads)
        self.fifth_upload = self._visit(NEWCOMER, "newcomer")

    def save(self, folder: Path) -> Path:
        """Write uploads.jsonl, and the photos that it names, into the folder."""
        source = photo_folder()
        if self._with_photos and source:
            (folder / "photos").mkdir(exist_ok=True)
            for name in (subject.photo for subject in SUBJECTS if subject.photo):
                shutil.copyfile(source / name, folder / "photos" / name)
        return write_events(folder / "uploads.jsonl", self.uploads)

    def _generate(self) -> Iterator[Event]:
        for spot in SPOTS:
            yield from (
                self._visit(spot, user) for user in self._users(self._random.randint(9, 14))
            )
        yield from (self._visit(NEWCOMER, user) for user in self._users(4))
        for subject in SUBJECTS:
            for city, user in zip(CITIES * 2, self._users(2 * len(CITIES)), strict=True):
                yield self._upload(user, city, 0.05, [subject.tag], subject)
        for city in CITIES:
            for user in self._users(12):
                yield self._upload(user, city, 0.05, self._random.sample(_EVERYDAY_TAGS, 2), None)

    def _users(self, count: int) -> list[str]:
        return [f"user{number}" for number in self._random.sample(range(_USERS), count)]

    def _visit(self, spot: Spot, user: str) -> Event:
        tags = [spot.tag, spot.subject.tag]
        return self._upload(user, (spot.lat, spot.lon), 0.0008, tags, spot.subject)

    def _upload(
        self,
        user: str,
        near: tuple[float, float],
        degrees: float,
        tags: list[str],
        of: Subject | None,
    ) -> Event:
        self._count += 1
        lat, lon = (round(self._random.gauss(centre, degrees), 6) for centre in near)
        upload = {"id": str(self._count), "user": user, "lat": lat, "lon": lon, "tags": tags}
        upload["taken"] = str(date(2023, 1, 2) + timedelta(self._count * 37 % 360))
        typical = self._random.sample(of.categories, 8) if of else []
        categories = list(dict.fromkeys(typical + self._random.sample(range(1000), 18)))[:10]
        if of and of.photo and self._with_photos:
            return upload | {"image": f"photos/{of.photo}"}
        return upload | {"categories": categories}


def write_events(path: Path, events: list[Event]) -> Path:
    lines = (json.dumps(event, ensure_ascii=False) + "\n" for event in events)
    path.write_text("".join(lines), encoding="utf-8")
    return path
