"""Opening the store that the settings name, in this release's format."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from ..concepts.errors import PlacegraphError
from ..state.connection import Connection
from ..state.disk import purge_erasures
from ..state.graph.high_water import lost_records
from ..state.graph.public import Snapshot
from ..state.reader import GraphReader
from ..state.store import NeedsMigration, NoStore, Store
from .output import Progress, plural
from .redis_address import found_redis, is_embedded
from .settings import Settings


@contextmanager
def store_url(settings: Settings, create: bool = False) -> Iterator[str]:
    """Only the embedded store is migrated unasked: others may be in use by an earlier release."""
    with found_redis(settings, create) as found:
        if found.server:
            with closing(Connection(found.server.url)) as connection, suppress(NoStore):
                try:
                    Store.open(connection, settings.prefix)
                except NeedsMigration:
                    migrated_store(settings, connection)
        yield found.url


@contextmanager
def opened_store(settings: Settings, create: bool = False) -> Iterator[Store]:
    with store_url(settings, create) as url, closing(Connection(url)) as connection:
        yield store_at(settings, connection, create)


def store_at(settings: Settings, connection: Connection, create: bool) -> Store:
    if create:
        return Store.open_or_create(connection, settings.prefix, **settings.for_store)
    return Store.open(connection, settings.prefix)


def migrated_store(settings: Settings, connection: Connection) -> Store:
    from ..refresh.settling import settle  # most commands need neither, and start faster
    from ..state.migration import migrate

    done = 0

    def advance(users: int) -> None:
        nonlocal done
        done += users
        progress.update(f"Migrating the store: {plural(done, 'user')} done")

    with Progress("Migrating the store") as progress:
        store = migrate(connection, settings.prefix, advance)
        progress.update("Publishing the graph")
        if not lost_records(store):
            settle(store)
        if is_embedded(settings):
            purge_erasures(store)
    return store


def published_snapshot(settings: Settings) -> Snapshot:
    with published(settings) as (snapshot, _):
        return snapshot


@contextmanager
def published(settings: Settings) -> Iterator[tuple[Snapshot, GraphReader]]:
    with graph_reader(settings) as reader:
        if (snapshot := reader.snapshot()) is None:
            raise _unpublished(settings)
        yield snapshot, reader


@contextmanager
def graph_reader(settings: Settings) -> Iterator[GraphReader]:
    """Of any Redis but the embedded one, it reads the public keys only."""
    with store_url(settings) as url:
        reader = GraphReader.connect(url, settings.prefix)
        if reader.version() is None:
            raise _unpublished(settings)
        yield reader


def _unpublished(settings: Settings) -> PlacegraphError:
    return PlacegraphError(
        f"Nothing is published under the prefix {settings.prefix!r}. See `placegraph status`."
    )
