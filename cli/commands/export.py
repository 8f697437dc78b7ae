import click
from msgspec.structs import asdict

from ...concepts.errors import PlacegraphError
from ...state.published import read_snapshot
from ..output import print_json
from ..settings import Settings, with_settings
from ..wiring import opened_store


@click.command()
@click.option("--format", type=click.Choice(["json"]), default="json", expose_value=False)
@with_settings()
def export(settings: Settings) -> None:
    """Print the published graph: one whole version.

    \b
    placegraph export --format json > graph.json
    """
    with opened_store(settings) as store:
        snapshot = read_snapshot(store)
    if snapshot is None:
        raise PlacegraphError("Nothing is published yet. See `placegraph status`.")
    version = asdict(snapshot.version)
    del version["heads"]
    print_json({"version": version.pop("number"), **version, "concepts": snapshot.concepts})
