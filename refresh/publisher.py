"""What is published, as the refresher knows it, and the step from that to its next version."""

import time
from collections.abc import Mapping

import msgspec

from ..concepts.graph import Concept, published_cuts
from ..concepts.method import Thresholds
from ..concepts.recognition.model import Model
from ..concepts.steps.areas import Cuts
from ..concepts.time.bursts import Burst
from ..state.graph.public import Snapshot, Totals, Version
from ..state.graph.published import publish, read_published
from ..state.photos.plan import new_token
from ..state.store import Settings, Store
from .changes import find_burst_changes, find_changes
from .draft import Draft
from .mirror import Mirror


class Publisher:
    def __init__(self, store: Store, lease_token: str, trusts_places: bool) -> None:
        """It reads the whole graph. Unless it trusts the index of places, it makes that anew."""
        published = read_published(store)
        self.version = published.version
        self.concepts = {tag: one for tag, one in published.concepts.items() if one}
        self.bursts: Mapping[str, Burst | None] = published.bursts
        self.model: Model | None = None
        self.has_published = False
        self._store, self._token = store, lease_token
        self._found: Mapping[str, Concept | None] = published.concepts
        self._totals = Totals().after(self.concepts.values())
        self._trusts_places = trusts_places and len(self.concepts) == len(self._found)

    def publish(
        self,
        concepts: dict[str, Concept],
        cuts: Cuts,
        mirror: Mirror,
        draft: Draft,
        settings: Settings,
    ) -> None:
        changes = find_changes(self._found, concepts, mirror, settings)
        gained, lost = (
            [side[change.tag] for change in changes if change.tag in side]
            for side in (concepts, self.concepts)
        )
        totals = self._totals.after(gained, lost)
        version = self._next_version(totals, cuts, mirror, draft, settings)
        before = self.concepts if self._trusts_places else None
        model = None if draft.model is self.model else draft.model
        bursts = find_burst_changes(self.bursts, draft.bursts)
        snapshot = Snapshot(version, concepts)
        publish(self._store, self._token, snapshot, changes, before, model, bursts)
        self.version, self.model, self.bursts = version, draft.model, draft.bursts
        self.concepts, self._found, self._totals = concepts, concepts, totals
        self.has_published = self._trusts_places = True

    def _next_version(
        self, totals: Totals, cuts: Cuts, mirror: Mirror, draft: Draft, settings: Settings
    ) -> Version:
        last = self.version
        return Version(
            number=last.number + 1 if last else 1,
            id=new_token(),
            predecessor=last.id if last else "",
            published_at=time.time(),
            method=msgspec.convert(settings.method, Thresholds, from_attributes=True),
            edges=settings.method.edges,
            photos=mirror.sightings.photos,
            totals=totals,
            cuts=published_cuts(cuts),
            offsets=mirror.offsets,
            heads=list(mirror.heads),
            rules=settings.rules,
            model=self._store.model(),
            exact_cuts=mirror.drift == 0,
            exact_places=not draft.places_trail,
            exact_meanings=not draft.meanings_trail,
        )
