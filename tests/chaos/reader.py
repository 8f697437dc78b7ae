"""A reader that polls throughout the run, and checks that every version it sees is whole."""

import threading
from collections import Counter
from contextlib import suppress

from placegraph.concepts import batch
from placegraph.concepts.areas import area_of
from placegraph.concepts.errors import Outage
from placegraph.concepts.visual import similarity
from placegraph.state.published import read_snapshot
from support.events import parse_rows

from .workload import SENTINEL_USERS, SENTINELS


class Reader(threading.Thread):
    def __init__(self, store, sentinels):
        super().__init__(daemon=True)
        self.stop = threading.Event()
        self.versions, self.cuts, self.torn = set(), set(), []
        self._store = store
        self._photos = [photo for _, photo in batch.live_photos(parse_rows(sentinels))]

    def run(self):
        while not self.stop.wait(0.2):
            try:
                with suppress(Outage):
                    if snapshot := read_snapshot(self._store):
                        self._check(snapshot)
            except Exception as error:
                self.torn.append(error)

    def _check(self, snapshot):
        version, concepts = snapshot.version, snapshot.concepts
        self.versions.add(version.id)
        for tag, representative in snapshot.graph.edges:
            ends = concepts[tag], concepts[representative]
            assert similarity(*(end.categories for end in ends), version.method) >= 0.5, tag
        for tag in SENTINELS:
            if tag in concepts and concepts[tag].users == SENTINEL_USERS:
                areas = Counter(
                    area_of(version.cuts, p.lat, p.lon) for p in self._photos if tag in p.tags
                )
                assert concepts[tag].area_users == tuple(areas[area] for area in range(16)), tag
                self.cuts.add(version.cuts)
