"""A workspace in temporary files."""

from typing import Any

from ..concepts.bulk.workspace import Workspace
from ..concepts.tables import Tables
from ..machine.spill import Spill
from .scratch import Scratch


class OnDisk(Workspace):
    def __init__(self) -> None:
        self._scratch = Scratch()

    def pile(self) -> Spill[Any]:
        return Spill()

    def tables(self) -> Tables:
        return Tables(self._scratch)

    def tidy(self) -> None:
        self._scratch.release()
