"""Programs for the local services: from PATH if new enough, else installed once in a cache."""

import asyncio
import logging
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from ..concepts.errors import PlacegraphError
from .locks import locked

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("PLACEGRAPH_CACHE_DIR") or user_cache_path("placegraph")).absolute()


def cached(name: str, what: str, install: Callable[[Path], None]) -> Path:
    """The cache's folder of this name, filled by `install` if it is not complete."""
    folder = cache_folder() / name
    with locked(cache_folder() / f"{name}.lock"):
        if not (folder / ".complete").exists():
            log.info("Installing %s in %s (once only)", what, folder)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            (folder / ".complete").touch()
    return folder


def program(name: str, package: str, least_version: int) -> Path:
    """`package` is conda-forge's, for when PATH has no such program of that major version."""
    found = shutil.which(name)
    if found and _major_version(found) >= least_version:
        return Path(found)
    return conda_package(f"{package}>={least_version}") / "bin" / name


def conda_package(spec: str) -> Path:
    name = re.sub(r"[<>=]+", "-", spec)
    return cached(name, f"{spec} from conda-forge", lambda folder: _conda_install([spec], folder))


@contextmanager
def borrowed_from_conda(specs: Sequence[str]) -> Iterator[Path]:
    """For what is large and seldom needed: nothing of it is kept, not even the downloads."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="borrowed-", dir=cache_folder()) as folder:
        _conda_install(specs, Path(folder, "env"), downloads=Path(folder, "downloads"))
        yield Path(folder, "env")


def _conda_install(specs: Sequence[str], folder: Path, downloads: Path | None = None) -> None:
    import rattler

    async def solve_and_install() -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
        await rattler.install(records, folder, cache_dir=downloads, show_progress=False)

    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # rattler's exceptions share no base
        raise PlacegraphError(
            f"{specs[0]} is not installed, and could not be had from conda-forge: {error}"
        ) from error


def run(what: str, command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> None:
    done = subprocess.run(
        command, env={**os.environ, **(env or {})}, stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        output = (done.stdout + done.stderr).decode(errors="replace")
        raise PlacegraphError(f"Could not {what}:\n{output[-1500:]}")


def _major_version(path: str) -> int:
    done = subprocess.run([path, "--version"], capture_output=True, text=True)
    number = re.search(r"(\d+)\.\d", done.stdout or done.stderr)
    return int(number[1]) if number else 0
