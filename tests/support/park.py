"""A generated park with three sights, a season and a festival, at Crater Lake's position."""

from datetime import date, timedelta
from random import Random

from placegraph.cli.sample import Sample

PARK = "Heron National Park"
SIGHTS = {
    "Otter Falls": (42.95, -122.17),
    "Marmot Peak": (42.92, -122.02),
    "Quillon Lodge": (42.86, -122.12),
}


def uploads():
    """With the demo's sample, which gives it a world to be local in."""
    rows, random = Sample(with_photos=False).uploads, Random(0)

    def visit(user, sight, day, *tags):
        lat, lon = (round(random.gauss(mean, 0.001), 6) for mean in SIGHTS[sight])
        row = {"user": f"walker{user}", "id": len(rows), "lat": lat, "lon": lon, "taken": str(day)}
        rows.append(row | {"tags": [*tags, PARK]})

    for user in range(90):
        day = date(2022, 1, 5) + timedelta(8 * user)
        sight = [*SIGHTS, "Otter Falls"][user % 4]
        visit(user, sight, day, sight)
        if user % 8 == 0:
            visit(user, sight, day, "Otter Fall")
    for user in range(24):
        day = date(2022 + user % 2, 6, 1) + timedelta(2 * user + 5)
        visit(user, list(SIGHTS)[user % 3], day, "wildflowers")
    for user in range(14):
        visit(100 + user, "Quillon Lodge", date(2022, 12, 8 + user % 3), "lanterns")
    return rows
