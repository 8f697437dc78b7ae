"""A timm model as ONNX, made once and kept in the cache folder.

Only that needs torch. PyPI's torch brings gigabytes of CUDA, so where it is not installed,
conda-forge's CPU build is fetched for the export, and removed again.
"""

import hashlib
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from ...machine.tools import borrowed_from_conda, cached
from .classifier import ModelUnavailable

_SCRIPT = Path(__file__).with_name("timm_models.py")
_EXIT_UNAVAILABLE = 3
_TORCH_FOR_A_CPU = ("pytorch 2.* cpu_generic*", "python=3.12", "timm>=1.0.20", "onnx")


class NotExportable(ModelUnavailable):
    """The weights are there, but the network uses something that ONNX or OpenVINO lacks."""


def has_torch() -> bool:
    return all(map(find_spec, ("torch", "timm", "onnx")))


def exported(name: str) -> Path:
    """The folder that holds its model.onnx and config.json."""

    def export(folder: Path) -> None:
        with _python_with_torch() as python:
            done = subprocess.run(
                [*python, _SCRIPT, name, folder],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
            )
        if done.returncode == _EXIT_UNAVAILABLE:
            raise ModelUnavailable(done.stdout.strip().rpartition("\n")[2])
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2][:300]
            raise NotExportable(f"{name} could not be exported for the CPU ({cause})")

    label = re.sub(r"[^\w.-]", "_", Path(name).name)[:60]
    return cached(f"model-{label}-{_identity(name)}", f"{name} for the CPU", export)


@contextmanager
def _python_with_torch() -> Iterator[list[str | Path]]:
    if has_torch():
        yield [sys.executable, "-P"]
    else:
        with borrowed_from_conda(_TORCH_FOR_A_CPU) as folder:
            yield [folder / "bin" / "python", "-I", "-B"]


def _identity(name: str) -> str:
    """It changes with the files of a model that is a folder, and with how we export."""
    files = sorted(Path(name).glob("*")) if Path(name).is_absolute() else []
    states = [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.is_file()]
    return hashlib.sha256(repr((name, states)).encode() + _SCRIPT.read_bytes()).hexdigest()[:12]
