"""What would mend one shard. It is all differences, so it stays right through later writes."""

from msgspec.structs import replace

from ...machine.spill import Spill
from ...state.counters.folding import fold
from ...state.photos.changes import Change
from ...state.photos.plan import Plan, new_token
from ...state.shard import cuts_to_text
from .moment import Trail


class Repairs:
    def __init__(self, trail: Trail) -> None:
        self._shard, self._status = trail.shard, trail.status
        self.plan = Plan()
        self.changes: Spill[Change] = Spill()

    def apply(self) -> bool:
        """False if it needs another go. No part is logged, so the refresher starts again."""
        if not self._write(self.plan, None):
            return False
        if not all(self._write(Plan(), change) for change in self.changes):
            return False
        # Wiping a garbled counter also wipes what has been added to it since the moment.
        has_wiped = bool(self.plan.wiped_tags or self.plan.wiped_pages)
        return not has_wiped or self._shard.status().writes == self._status.writes

    def _write(self, plan: Plan, change: Change | None) -> bool:
        cuts = cuts_to_text(self._status.cuts)
        plan = replace(plan, token=new_token(), is_repair=True, expected_cuts=cuts)
        while (reply := self._shard.write(plan, change)).verdict == "held":
            self._shard.wait_while_held()
        if reply.verdict == "done":
            fold(self._shard, reply.details)
        return reply.verdict == "done"
