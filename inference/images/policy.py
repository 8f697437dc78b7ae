"""What images may be fetched, from where, and how hard."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...concepts.events import ImageFailure

MAX_IMAGE_BYTES = 64 << 20
TOO_LARGE = ImageFailure("too_large", f"more than the limit of {MAX_IMAGE_BYTES:,} bytes", True)


@dataclass(frozen=True)
class FetchPolicy:
    root: Path | None = None
    """Relative paths start here, and no path may lead outside. With None, paths are refused."""
    allowed_hosts: tuple[str, ...] = ()
    """Hosts that may be reached although they are not public."""
    authorizations: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The Authorization header for a HOST or HOST:PORT."""
    buckets: tuple[str, ...] = ()
    s3_endpoint: str | None = None
    seconds: float = 15.0
    per_host: int = 16
    user_agent: str = "placegraph"
