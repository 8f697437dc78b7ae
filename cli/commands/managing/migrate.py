from contextlib import closing

import click

from ....state.connection import Connection
from ....state.store import FORMAT
from ...output import plural
from ...redis_address import redis_url
from ...settings import Settings, with_settings
from ...stores import migrated_store


@click.command(short_help="Bring a store up to this release's format.")
@with_settings()
def migrate(settings: Settings) -> None:
    """Bring a store on a shared Redis up to this release's format, and publish its graph again.

    Workers of the earlier release stop, and readers are served throughout. If it is interrupted,
    run it again. The embedded store needs no such command.

    \b
    placegraph migrate --redis-url redis://redis:6379
    """
    with redis_url(settings) as url, closing(Connection(url)) as connection:
        store = migrated_store(settings, connection)
        photos = sum(status.photos for status in store.statuses())
    click.echo(f"The store has format {FORMAT}, with {plural(photos, 'photo')}.")
