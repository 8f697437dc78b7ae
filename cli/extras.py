"""Naming the install extra that a missing module comes with."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..concepts.errors import PlacegraphError


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Put this around the import of something that an install extra brings."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise PlacegraphError(
            f"This needs {error.name}, which comes with the {name} extra. "
            f"In a checkout, run: pip install '.[{name}]'"
        ) from None
