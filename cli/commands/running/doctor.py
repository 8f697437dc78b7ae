import sys

import click

from ...output import Progress, print_json, print_table
from ...settings import Settings, json_flag, with_settings
from .checkup import Checkup
from .worker import WORKER_GROUPS


@click.command(short_help="Check each service, and say how to mend it.")
@json_flag
@with_settings(*WORKER_GROUPS)
def doctor(settings: Settings, as_json: bool) -> None:
    """Check each configured service, and name whatever is wrong with its remedy.

    Run it first on a new deployment, with the worker's settings. It sends one known photo through
    the classifier, changes no data, and exits with 1 if a check fails.

    \b
    placegraph doctor --kafka kafka:9092 --redis-url redis://redis:6379 --triton-url triton:8001
    """
    with Checkup(settings) as checkup, Progress("Checking"):
        findings = list(checkup.findings())
    is_sound = all(finding.verdict != "failed" for finding in findings)
    if as_json:
        print_json({"ok": is_sound, "findings": findings})
    else:
        print_table((finding.verdict, finding.subject, finding.text) for finding in findings)
    sys.exit(0 if is_sound else 1)
