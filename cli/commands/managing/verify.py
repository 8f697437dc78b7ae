import sys

import click
from msgspec.structs import asdict

from ....refresh.verify import Report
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

    It can run beside the workers, and holds up no write. While events flow, it says which parts
    of the graph it could not compare. It exits with 1 if any difference remains.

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
        _print_differences(report)
        click.echo(_verdict(report, remaining, repair))
        if remaining.not_compared:
            click.echo("Events were flowing, so these were not compared:")
            click.echo("\n".join(f"  {what}" for what in remaining.not_compared))
    sys.exit(0 if is_sound else 1)


def _print_differences(report: Report) -> None:
    for one in report.differences:
        found, expected = ("nothing" if v is None else v for v in (one.found, one.expected))
        click.echo(printable(f"{one.where} {one.what}: found {found}, expected {expected}"))
    if more := report.difference_count - len(report.differences):
        click.echo(f"... and {more:,} more")


def _verdict(first: Report, last: Report, repair: bool) -> str:
    checked = f"Checked {plural(last.photos, 'photo')} and {plural(last.concepts, 'concept')}"
    if last.differences:
        advice = "remain" if repair else "found; mend them with --repair"
        return f"{checked}. {plural(last.difference_count, 'difference')} {advice}."
    if first.differences:
        return f"Mended {plural(first.difference_count, 'difference')}. {checked}."
    compared = "all that was compared agrees" if last.not_compared else "counters and graph agree"
    return f"{checked}: {compared} with the photos."
