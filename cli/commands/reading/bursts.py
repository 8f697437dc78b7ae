from datetime import datetime

import click

from ....concepts.time.bursts import NEAR_KM, Burst, select
from ...output import note, print_json, print_table
from ...photo import DATE, position_of
from ...settings import Settings, json_flag, with_settings
from ...stores import graph_reader

_TAGS_SHOWN = 6


@click.command(short_help="List what has happened where, the strongest first.")
@click.option("--since", type=DATE, help="Only those with a day on or after this one.")
@click.option("--until", type=DATE, help="Only those with a day on or before this one.")
@click.option("--lat", type=click.FloatRange(-90, 90))
@click.option("--lon", type=click.FloatRange(-180, 180))
@click.option(
    "--km", type=click.FloatRange(0), help=f"Only those this near it.  [default: {NEAR_KM}]"
)
@click.option("--limit", type=click.IntRange(1), help="[default: all]")
@json_flag
@with_settings()
def bursts(
    settings: Settings,
    since: datetime | None,
    until: datetime | None,
    lat: float | None,
    lon: float | None,
    km: float | None,
    limit: int | None,
    as_json: bool,
) -> None:
    """List the bursts: tags that far more users than usual wrote in one place, on some days.

    \b
    placegraph bursts --limit 20
    placegraph bursts --since 2010-11-01 --until 2010-12-31 --lat 45.76 --lon 4.83 --json
    """
    position = position_of(lat, lon)
    if km is not None and position is None:
        raise click.UsageError("--km needs --lat and --lon.")
    if since and until and since > until:
        raise click.UsageError("--since is after --until.")
    with graph_reader(settings) as reader:
        every = reader.bursts()
    days = since and since.date(), until and until.date()
    found = select(every, *days, position, NEAR_KM if km is None else km)[:limit]
    if as_json:
        for burst in found:
            print_json(burst)
    elif found:
        print_table([("start", "end", "position", "users", "score", "tags"), *map(_cells, found)])
    else:
        note("No bursts match." if every else "No bursts. They take photos that have a time.")


def _cells(burst: Burst) -> tuple[object, ...]:
    more = len(burst.tags) - _TAGS_SHOWN
    tags = " ".join(burst.tags[:_TAGS_SHOWN]) + f" and {more} more" * (more > 0)
    position = f"{burst.lat:.3f}, {burst.lon:.3f}"
    return burst.start, burst.end, position, f"{burst.users:,}", f"{burst.score:.0f}", tags
