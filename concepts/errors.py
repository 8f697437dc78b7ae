"""The two kinds of failure that every layer tells apart."""


class PlacegraphError(Exception):
    """Trying again will not help. The message names the cause and, if there is one, the remedy."""


class Outage(Exception):
    """A service cannot do its job right now. The same call may be repeated later."""

    def __init__(self, service: str, cause: object, is_refusal: bool = False) -> None:
        super().__init__(f"{service} is unavailable: {cause}")
        self.service = service
        self.is_refusal = is_refusal
        """The service answered, and said why not: it is full, say. The call is not to blame."""


def first_of(group: BaseException) -> BaseException:
    """The error that ended a task group, and so the other tasks."""
    while isinstance(group, BaseExceptionGroup):
        group = group.exceptions[0]
    return group
