"""What one upload says about a road."""

from msgspec import Struct

LEAST_SURE = 0.7


class Verdict(Struct, frozen=True, array_like=True):
    passable: bool | None
    """None if the upload is no evidence either way."""
    probability: float
    """That `passable` is right."""
    grounds: str
    """Always our own words, and never the user's."""
    is_of_flood: bool = False
    """The photo shows flood water, or the words speak of a road. A dry street does neither."""

    @property
    def evidence(self) -> bool:
        return self.passable is not None

    @property
    def is_sure(self) -> bool:
        return self.probability >= LEAST_SURE

    @property
    def guess(self) -> str:
        return {None: "no evidence", True: "passable", False: "not passable"}[self.passable]

    @property
    def status(self) -> str:
        return self.guess if self.is_sure else "unsure"

    @property
    def reason(self) -> str:
        return self.grounds if self.is_sure else f"unsure: {self.grounds}"
