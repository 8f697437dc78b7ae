"""A second process, which shares the work on a large graph.

Loading the lexicons takes as long as reading 200,000 rows, so it does that meanwhile. It is not
one of multiprocessing's, which would fork a notebook's threads or run a user's script again.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

from ..concepts.bulk.workspace import Workspace
from ..concepts.words import lexicon

T = TypeVar("T")

_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}


class Helped(Workspace):
    """Until `start`, or if that process fails, the work is done here."""

    def __init__(self) -> None:
        self._helper: tuple[subprocess.Popen[bytes], Connection] | None = None

    def start(self) -> None:
        if self._helper or os.cpu_count() == 1:
            return
        ours, theirs = Pipe()
        with theirs, suppress(OSError):
            code = f"from {__name__} import serve; serve({theirs.fileno()})"
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", code],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), **_ONE_THREAD},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            self._helper = process, ours

    def begin(self, work: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        if self._helper is None:
            return super().begin(work, *arguments)
        (_, pipe), whole = self._helper, partial(work, *map(_whole, arguments))
        with suppress(OSError):
            pipe.send(whole)
        return partial(_result, pipe, whole)

    def close(self) -> None:
        if self._helper:
            (process, pipe), self._helper = self._helper, None
            pipe.close()
            process.kill()
            process.wait()


def _result(pipe: Connection, work: Callable[[], T]) -> T:
    try:
        result: T = pipe.recv()
    except (EOFError, OSError):
        return work()
    return result


def _whole(value: Any) -> Any:
    return list(value) if isinstance(value, Iterator) else value


def serve(descriptor: int) -> None:
    """It ends with an error once the pipe is closed."""
    gc.disable()
    pipe = Connection(descriptor)
    import_module("scipy.spatial")
    for language in lexicon.LANGUAGES:
        if not pipe.poll():
            lexicon.load(language)
    while True:
        pipe.send(_whole(pipe.recv()()))
