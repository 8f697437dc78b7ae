"""What differs between two versions, and why: the entries of the change feed."""

from collections.abc import Mapping
from itertools import compress
from operator import is_not

from ..concepts.graph import Concept, requirements
from ..concepts.time.bursts import Burst
from ..state.graph.public import BurstChange, Change
from ..state.store import Settings
from .mirror import Mirror


def find_changes(
    before: Mapping[str, Concept | None],
    after: Mapping[str, Concept],
    mirror: Mirror,
    settings: Settings,
) -> list[Change]:
    changes = []
    for tag, concept in compress(
        after.items(), map(is_not, map(before.get, after), after.values())
    ):
        if tag not in before:
            kinds = (kind for kind in ("geospatial", "visual") if getattr(concept, kind))
            changes.append(Change(tag, "added", " and ".join(kinds)))
        elif (old := before[tag]) != concept:
            fields = (
                f for f in Concept.__struct_fields__ if getattr(old, f, None) != getattr(concept, f)
            )
            changes.append(Change(tag, "changed", ", ".join(fields)))
    retired = len(before) - len(after) + sum(change.tag not in before for change in changes)
    for tag, counts in mirror.counts(
        [tag for tag in before if tag not in after] if retired else []
    ):
        missed = (
            next((need.measure for need in needs if not need.met), None)
            for needs in requirements(counts, settings.method).values()
        )
        measures = ", ".join(dict.fromkeys(filter(None, missed)))
        reason = "blocked" if tag in settings.blocklist else f"too low: {measures or 'users'}"
        changes.append(Change(tag, "retired", reason))
    return sorted(changes, key=lambda change: change.tag)


def find_burst_changes(
    before: Mapping[str, Burst | None], after: Mapping[str, Burst]
) -> list[tuple[BurstChange, Burst | None]]:
    """Each with the burst as it now is."""
    return [
        (BurstChange(key, "added" if key not in before else "changed" if new else "retired"), new)
        for key in (() if before is after else sorted(before.keys() | after.keys()))
        if (new := after.get(key)) is None or new != before.get(key)
    ]
