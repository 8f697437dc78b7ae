"""The two kinds of failure that every layer tells apart."""

from collections.abc import Iterator
from contextlib import contextmanager


class PlacegraphError(Exception):
    """Trying again will not help. The message names the cause and, if there is one, the remedy."""


class Outage(Exception):
    """A service cannot do its job right now. The same call may be repeated later."""

    def __init__(self, service: str, cause: object, is_refusal: bool = False) -> None:
        super().__init__(f"{service} is unavailable: {cause}")
        self.service = service
        self.is_refusal = is_refusal
        """The service answered, and said why not: it is full, say. The call is not to blame."""


@contextmanager
def first_error_alone() -> Iterator[None]:
    """Around a task group: raises the error that ended it, and so the other tasks."""
    try:
        yield
    except ExceptionGroup as group:
        error: Exception = group
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        raise error from None
