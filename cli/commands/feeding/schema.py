import json

import click

from ....events.schema import json_schema


@click.command(short_help="Print the JSON Schema of an event.")
def schema() -> None:
    """Print the JSON Schema of an event, for producers to validate against.

    \b
    placegraph schema > event.schema.json
    """
    click.echo(json.dumps(json_schema(), indent=2))
