"""What `verify` finds, and what it could not compare."""

from collections.abc import Iterable
from itertools import islice

from msgspec import Struct

MOST_NAMED = 200


class Difference(Struct, frozen=True):
    where: str
    what: str
    found: object
    expected: object


class Findings:
    def __init__(self) -> None:
        self.named: list[Difference] = []
        self.count = 0
        self.not_compared: list[str] = []

    def add(self, where: str, what: str, found: object, expected: object) -> None:
        self.add_many(1, [Difference(where, what, found, expected)])

    def add_many(self, count: int, differences: Iterable[Difference]) -> None:
        """Only as many are read as there is room for."""
        self.count += count
        self.named += islice(differences, MOST_NAMED - len(self.named))

    def skip(self, what: str) -> None:
        if what not in self.not_compared:
            self.not_compared.append(what)
