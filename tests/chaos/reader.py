"""A reader that polls throughout the run, and checks each version that it sees."""

import threading
from collections import Counter
from contextlib import suppress

from placegraph.concepts import history
from placegraph.concepts.errors import Outage
from placegraph.concepts.steps.areas import area_of
from placegraph.concepts.steps.cells import CELL_MICRODEGREES
from placegraph.concepts.steps.visual import similarity
from placegraph.state.graph.published import read_snapshot
from support.events import parse_rows
from support.meanings import assert_meanings_agree

from .workload import SENTINEL_USERS, SENTINELS


class Reader(threading.Thread):
    def __init__(self, store, sentinels):
        super().__init__(daemon=True)
        self.stop = threading.Event()
        self.versions, self.cuts, self.torn = set(), set(), []
        self._store, self._newest = store, None
        self._photos = [photo for _, photo in history.live_photos(parse_rows(sentinels))]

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
        self._check_offsets(version)
        assert_meanings_agree(concepts)
        for tag, representative in snapshot.graph.edges if version.edges == "paper" else ():
            ends = concepts[tag], concepts[representative]
            assert similarity(*(end.categories for end in ends), version.method) >= 0.5, tag
        for tag in SENTINELS:
            if tag in concepts and concepts[tag].users == SENTINEL_USERS:
                photos = [photo for photo in self._photos if tag in photo.tags]
                sure = Counter(
                    area_of(version.cuts, p.lat, p.lon)
                    for p in photos
                    if _is_clear(version.cuts, p)
                )
                assert sure <= Counter(dict(enumerate(concepts[tag].area_users))), tag
                assert sum(concepts[tag].area_users) == SENTINEL_USERS, tag
                self.cuts.add(version.cuts)

    def _check_offsets(self, version):
        """A Redis that lost its last writes shows an old version again. No new one may go back."""
        newest = self._newest or version
        if version.published_at >= newest.published_at:
            assert Counter(version.offsets) >= Counter(newest.offsets), (version, newest)
            self._newest = version


def _is_clear(cuts, photo):
    """Published cuts are told by the cell, so a photo in the cell of one may be on either side."""
    distances = (abs(value - cut) for cut in cuts for value in (photo.lat, photo.lon))
    return min(distances) > CELL_MICRODEGREES / 2
