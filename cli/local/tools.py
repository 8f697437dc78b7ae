"""Programs for the local services: from PATH if new enough, else installed once in a cache."""

import asyncio
import logging
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from platformdirs import user_cache_path

from ...concepts.errors import PlacegraphError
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
    def install(folder: Path) -> None:
        import rattler

        async def solve_and_install() -> None:
            machine = rattler.VirtualPackage.detect()
            records = await rattler.solve(["conda-forge"], [spec], virtual_packages=machine)
            await rattler.install(records, folder, show_progress=False)

        try:
            asyncio.run(solve_and_install())
        except Exception as error:  # rattler's exceptions share no base
            raise PlacegraphError(
                f"{spec} is not on PATH, and could not be had from conda-forge: {error}"
            ) from error

    return cached(re.sub(r"[<>=]+", "-", spec), f"{spec} from conda-forge", install)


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
