import sys

import click
from msgspec.structs import asdict

from ....refresh.verify import verify as verify_store
from ...output import Progress, plural, print_json, printable
from ...settings import Settings, json_flag, with_settings
from ...stores import opened_store


@click.command(short_help="Check the counters and graph against the photos.")
@click.option("--repair", is_flag=True, help="Mend what differs, republish, and check again.")
@json_flag
@with_settings()
def verify(settings: Settings, repair: bool, as_json: bool) -> None:
    """Recompute the counters and the graph from the stored photos, and name what differs.

    It can run beside the workers, whose writes wait while it reads. It exits with 1 if any
    difference remains.

    \b
    placegraph verify || placegraph verify --repair
    """
    with opened_store(settings) as store, Progress("Verifying"):
        report = verify_store(store, repair)
        remaining = verify_store(store) if repair and report.differences else report
    is_sound = not remaining.differences
    if as_json:
        print_json({"ok": is_sound, **asdict(report)})
    else:
        for one in report.differences:
            found, expected = ("nothing" if v is None else v for v in (one.found, one.expected))
            click.echo(printable(f"{one.where} {one.what}: found {found}, expected {expected}"))
        checked = f"{plural(remaining.photos, 'photo')} and {plural(remaining.concepts, 'concept')}"
        if not is_sound:
            advice = "remain" if repair else "found; mend them with --repair"
            click.echo(
                f"Checked {checked}. {plural(len(remaining.differences), 'difference')} {advice}."
            )
        elif report.differences:
            click.echo(
                f"Mended {plural(len(report.differences), 'difference')}. Checked {checked}."
            )
        else:
            click.echo(f"Checked {checked}: counters and graph agree with the photos.")
    sys.exit(0 if is_sound else 1)
