"""The two kinds of failure that every layer tells apart."""


class PlacegraphError(Exception):
    """Trying again will not help. The message names the cause and, if there is one, the remedy."""


class Outage(Exception):
    """A service cannot do its job right now. The same call may be repeated later."""

    def __init__(self, service: str, cause: object) -> None:
        super().__init__(f"{service} is unavailable: {cause}")
        self.service = service
