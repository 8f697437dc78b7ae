"""File locks, which say who is alive more reliably than a file of process ids."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def locked(path: Path, mode: int = fcntl.LOCK_EX) -> Iterator[IO[str]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    is_read_only = path.exists() and not os.access(path, os.W_OK)  # it can be locked all the same
    with path.open("r" if is_read_only else "a") as file:
        fcntl.flock(file, mode)
        yield file


def is_free(path: Path, mode: int = fcntl.LOCK_SH) -> bool:
    """Could the lock be taken in this mode right now?"""
    try:
        with path.open() as file:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except FileNotFoundError:
        pass
    return True
