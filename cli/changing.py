"""What surrounds a command that changes the store: the ledger, and erasures on the disk."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from ..concepts.errors import Outage, PlacegraphError
from ..state.connection import Connection
from ..state.disk import purge_erasures
from ..state.store import Store
from .brokers import kafka_settings, opened_brokers
from .redis_address import is_embedded
from .settings import Settings
from .stores import store_at, store_url

if TYPE_CHECKING:
    from ..streams.kafka.ledger import Ledger

_SECONDS_FOR_A_WORKER = 10.0

log = logging.getLogger(__name__)


@contextmanager
def changed_store(settings: Settings, create: bool = False) -> Iterator[Store]:
    """By the end, the changes are in the ledger if there is one, and off the embedded disk."""
    with store_url(settings, create) as url, closing(Connection(url)) as connection:
        is_reached = create and _with_ledger(
            settings, lambda ledger: ledger.prepare(connection, settings.prefix)
        )
        store = store_at(settings, connection, create)
        if is_reached or not create:
            is_reached = _sync(settings, store)
        try:
            yield store
        finally:
            if not (is_reached and _sync(settings, store)):
                _wait_for_a_workers_copy(store)
        if is_embedded(settings):
            purge_soon(store)


def purge_soon(store: Store) -> bool:
    """False if the refresher is too far behind. A worker then does it later."""
    return _within_a_moment(lambda: purge_erasures(store))


def _sync(settings: Settings, store: Store) -> bool:
    """Given another topic or group than the workers', it would be some other store's ledger."""
    bookmark = store.facts.bookmark()
    if bookmark and settings.kafka and bookmark.name != kafka_settings(settings).ledger_topic:
        return False
    return _with_ledger(settings, lambda ledger: ledger.sync(store))


def _with_ledger(settings: Settings, use: Callable[["Ledger"], object]) -> bool:
    """The command itself needs no Kafka, so it goes on without."""
    if not settings.kafka:
        return False
    try:
        with opened_brokers(settings) as kafka:
            from ..streams.kafka.ledger import Ledger

            use(Ledger(kafka))
    except (Outage, PlacegraphError) as error:
        log.warning("The ledger is left to the workers, because: %s", error)
        return False
    return True


def _wait_for_a_workers_copy(store: Store) -> None:
    def is_done() -> bool:
        bookmark = store.facts.bookmark()
        if bookmark is None or not store.has_refresher():
            return True
        return not any(facts.not_in(bookmark.topic, 1) for facts in store.all_facts())

    if not _within_a_moment(is_done):
        log.warning("The workers have not yet copied this to the ledger. Is Kafka down?")


def _within_a_moment(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _SECONDS_FOR_A_WORKER
    while not (is_met := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return is_met
