"""The data folder: the local servers' files, and the addresses of a running `up`."""

import fcntl
import json
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ...concepts.errors import PlacegraphError
from ...machine.locks import is_free, locked

log = logging.getLogger(__name__)


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._record = path / "up.json"
        self._lock = path / "up.lock"

    def create(self) -> None:
        if not self.path.is_dir():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.path / ".gitignore").write_text("*\n")

    def is_up(self) -> bool:
        return not is_free(self._lock)

    @contextmanager
    def claimed_by_up(self) -> Iterator[None]:
        self.create()
        with ExitStack() as stack:
            try:
                # Not the lock that others probe, which could make this attempt fail by chance.
                stack.enter_context(locked(self.path / "claim.lock", fcntl.LOCK_EX | fcntl.LOCK_NB))
            except BlockingIOError:
                raise PlacegraphError(
                    f"`placegraph up` is already running in {self.path}. "
                    "Stop it, or give another --data-dir."
                ) from None
            self._record.unlink(missing_ok=True)
            stack.enter_context(locked(self._lock))
            stack.callback(self._record.unlink, missing_ok=True)
            yield

    def record(self, settings: Mapping[str, Any]) -> None:
        draft = self._record.with_suffix(".tmp")
        draft.touch(mode=0o600)  # a Redis URL may hold a password
        draft.write_text(json.dumps(settings, indent=2) + "\n")
        draft.replace(self._record)

    def recorded(self) -> dict[str, Any]:
        """What a running `up` has recorded, or nothing. One that is starting is waited for."""
        if self.is_up() and not self._record.exists():
            log.info("Waiting for `placegraph up` to start its services")
        while self.is_up():
            try:
                return dict(json.loads(self._record.read_text()))
            except FileNotFoundError:
                time.sleep(0.1)
        return {}
