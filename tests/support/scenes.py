"""Uploads of four real photos, each seen many times, and generated descriptions."""

import base64
from random import Random

import numpy as np

from placegraph.cli.sample import SPOTS
from placegraph.suggest.pixels.arrays import unit
from placegraph.suggest.pixels.description import Description
from placegraph.suggest.pixels.regions import REGION_DIMENSIONS

from .events import row
from .pictures import encoded, opened, photo

SPOTS_WITH_PHOTOS = [spot for spot in SPOTS if spot.subject.photo]


def view(name, seed):
    """A JPEG of most of the photo."""
    picture, random = opened(photo(name)).convert("RGB"), Random(f"{name} {seed}")
    left, top, right, bottom = (random.randrange(40) for _ in range(4))
    return encoded(
        picture.crop((left, top, picture.width - right, picture.height - bottom)), "JPEG"
    )


def visits(folder, users=8, inline=False, spots=3):
    """Every user goes to every spot, and adds a tag that is theirs alone."""
    rows = []
    for spot in SPOTS_WITH_PHOTOS[:spots]:
        for user in range(users):
            data, path = view(spot.subject.photo, user), folder / f"{spot.subject.tag}{user}.jpg"
            path.write_bytes(data)
            image = (
                {"image_base64": base64.b64encode(data).decode()}
                if inline
                else {"image": str(path)}
            )
            tags = [spot.tag, spot.subject.tag, f"private{user}"]
            where = {"lat": spot.lat, "lon": spot.lon}
            rows.append(row(f"user{user}", spot.subject.tag, tags, **where, **image))
    return rows


def generated(subject, seed, regions=6):
    """Its embedding and regions lie near those of the others with this subject."""
    typical, own = np.random.default_rng(subject), np.random.default_rng([subject, seed + 1])

    def near(*shape):
        return unit(typical.normal(size=shape) + 0.4 * own.normal(size=shape))

    parts = near(45), near(128), near(64), near(regions, REGION_DIMENSIONS)
    return Description(*parts, np.arange(regions) < 4)
