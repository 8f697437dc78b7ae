"""Where a computation keeps what is too large for memory."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Protocol, TypeVar

from ..tables import Tables

T = TypeVar("T")


class Pile(Protocol[T]):
    """A list, or what stands for one."""

    def append(self, item: T, /) -> None: ...
    def __iter__(self) -> Iterator[T]: ...


class Workspace:
    """This one is in memory all the same. refresh/on_disk.py has the one with files."""

    def pile(self) -> Pile[Any]:
        return []

    def tables(self) -> Tables:
        return Tables()

    def begin(self, work: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        """Call what it returns for the result, before beginning more.

        Another process may do the work meanwhile.
        """
        return partial(work, *arguments)

    def tidy(self) -> None:
        """It is called between any two pieces of work on the tables."""
