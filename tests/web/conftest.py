import re

import pytest

from placegraph.cli.sample import Sample
from placegraph.inference.networks.classifier import SMALL_MODEL
from placegraph.state.store import Store
from support.events import parse_rows
from support.stores import settled_graph, write
from support.waiting import until


@pytest.fixture
def publish(connection, prefix):
    """Adds rows to a store that begins with the demo's sample."""
    store = Store.open_or_create(connection, prefix)
    store.claim_model(SMALL_MODEL)

    def publish(*rows):
        write(store, *parse_rows(rows))
        return settled_graph(store)

    publish(*Sample(with_photos=False).uploads)
    return publish


@pytest.fixture
def serve(cli, publish):
    def serve(*arguments):
        server = cli.start("serve", "--port", 0, *arguments)
        return until(lambda: re.search(r"http://\S+", server.log.read_text()))[0]

    return serve
