"""What every request to the API must pass: the token, and no parameter that would be ignored."""

import secrets
from collections.abc import Iterator
from ipaddress import ip_address
from typing import Annotated

from fastapi import Depends, Request
from fastapi.dependencies.models import Dependant
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from .errors import Refusal


async def guard(
    request: Request,
    given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> None:
    token = request.app.state.site.token
    if token and not (given and secrets.compare_digest(given.credentials.encode(), token.encode())):
        raise Refusal(401, "token", "The token is wrong." if given else "This needs the token.")
    if not token and not _is_local(request.url.hostname or ""):
        # Some other site's page, whose name now resolves to loopback; or a proxy that exposes us.
        raise Refusal(403, "not_local", "Without --token, only requests to localhost are answered.")
    _refuse_unknown_parameters(request)


def _is_local(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _refuse_unknown_parameters(request: Request) -> None:
    known = set(_query_names(request.scope["route"].dependant))
    if unknown := request.query_params.keys() - known:
        raise Refusal(
            422,
            "bad_request",
            f"Unknown parameter{'s' * (len(unknown) > 1)}: {', '.join(sorted(unknown)):.200}. "
            f"This request takes {', '.join(sorted(known)) or 'none'}.",
        )


def _query_names(dependant: Dependant) -> Iterator[str]:
    yield from (field.alias for field in dependant.query_params)
    for inner in dependant.dependencies:
        yield from _query_names(inner)
