import sys

import click

from ....web.exports import FORMATS
from ...settings import Settings, with_settings
from ...stores import published_snapshot


@click.command()
@click.option("--format", type=click.Choice(list(FORMATS)), default="json", show_default=True)
@with_settings()
def export(settings: Settings, format: str) -> None:
    """Print the published graph: one whole version.

    \b
    placegraph export --format json > graph.json
    placegraph export --format geojson > places.geojson
    """
    sys.stdout.buffer.writelines(FORMATS[format](published_snapshot(settings)))
    sys.stdout.buffer.flush()
