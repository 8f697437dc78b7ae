"""How often the refresher works, and how much it does at a time."""

from msgspec import Struct


class Pace(Struct, frozen=True):
    """How far the published graph may trail while events flow."""

    max_drift: float = 0.05
    """Re-cut when this share of the photos has changed."""
    place_budget: int = 50_000
    """Positions to refit in a round while events flow. Once it is quiet, ten times as many."""
    meaning_seconds: float = 0.02
    """The same for working out meanings, and again for bursts and for learning to recognise."""
    round_seconds: float = 0.25
    quiet_seconds: float = 1.0
    """Settle once nothing has been written for this long."""
    standby_seconds: float = 2.0
    """Between the rounds of a standby."""
    backlog_rate: float = 2000
    """Photos a second. A stream that is behind at a lower rate is stalled, and not draining."""
    backlog_drift: float = 0.25
    backlog_seconds: tuple[float, float] = 5.0, 60.0
    """The least and the most between rounds while a backlog is drained.

    Its events are late already, and a tag that changes many times in a round is judged once."""

    def rest_in_a_backlog(self, last_round_seconds: float) -> float:
        least, most = self.backlog_seconds
        return min(most, max(least, 10 * last_round_seconds))
