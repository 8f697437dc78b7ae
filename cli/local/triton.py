"""NVIDIA's Triton server, out of the nvidia-pytriton wheel, serving our model repository.

Its Python backend garbles tensors under numpy 2. So it gets an environment of its own, with
numpy 1.26 in front of everything that is installed in ours.
"""

import os
import platform
import re
import shutil
import site
import sys
import sysconfig
import zlib
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from tritonclient.grpc import InferenceServerClient
from tritonclient.utils import InferenceServerException

from ...concepts.errors import PlacegraphError
from ...inference.networks.classifier import MODEL_REPOSITORY, TRITON_MODEL, ModelUnavailable
from ...machine.tools import cached, run
from .server import LOOPBACK, Server

_PACKAGES = ("nvidia-pytriton==0.7.0", "numpy==1.26.4")
_PYTHON = sysconfig.get_python_version()
_SITE = f"lib/python{_PYTHON}/site-packages"
_LIBPYTHON = Path(sysconfig.get_config_var("LIBDIR") or "", f"libpython{_PYTHON}.so.1.0")
_ADD_OUR_PACKAGES = (
    "import os, site; list(map(site.addsitedir, os.environ['PLACEGRAPH_SITE'].split(os.pathsep)))\n"
)


def why_unsupported() -> str | None:
    libc, version = platform.libc_ver()
    if (platform.system(), platform.machine(), libc) != ("Linux", "x86_64", "glibc"):
        return "NVIDIA's Triton wheel is for Linux on x86-64"
    if tuple(map(int, version.split(".")[:2])) < (2, 35):
        return "NVIDIA's Triton wheel needs glibc 2.35"
    if _PYTHON not in ("3.11", "3.12"):
        return "Triton's Python backend needs numpy 1.26, and so Python 3.11 or 3.12"
    if not _LIBPYTHON.exists():
        return f"Triton's Python backend needs {_LIBPYTHON.name}, which this Python lacks"
    return None


class TritonServer(Server):
    name = "Triton"

    def __init__(self, folder: Path, model: str, port: int = 0) -> None:
        super().__init__(folder, port)
        self.model = model
        self.repository = MODEL_REPOSITORY

    def command(self) -> Sequence[str | Path]:
        home = _environment() / _SITE / "pytriton" / "tritonserver"
        return [
            home / "bin" / "tritonserver",
            f"--model-repository={self.repository}",
            f"--backend-directory={home / 'backends'}",
            f"--grpc-address={LOOPBACK}",
            f"--grpc-port={self.port}",
            "--allow-http=false",
            "--allow-metrics=false",
            "--disable-auto-complete-config",  # which would import torch a second time
            "--exit-timeout-secs=5",
        ]

    def environment(self) -> Mapping[str, str]:
        home = _environment()
        libraries = [home / _SITE / "nvidia_pytriton.libs", home / "libpython"]
        # This very placegraph comes first, though another may be installed.
        ours = [str(Path(__file__).parents[3]), *site.getsitepackages(), site.getusersitepackages()]
        return {
            "PATH": _prepend("PATH", [home / "bin"]),
            "LD_LIBRARY_PATH": _prepend("LD_LIBRARY_PATH", libraries),
            "PLACEGRAPH_SITE": os.pathsep.join(path for path in ours if path in sys.path),
            "PLACEGRAPH_MODEL": self.model,
        }

    def is_ready(self) -> bool:
        # A new channel each time, or gRPC's backoff would hide the moment that it comes up.
        options = [("grpc.use_local_subchannel_pool", 1)]
        with closing(InferenceServerClient(self.address, channel_args=options)) as client:
            try:
                return bool(client.is_model_ready(TRITON_MODEL, client_timeout=2))
            except InferenceServerException:
                return False

    def why_stopped(self, log: str) -> PlacegraphError:
        unavailable = re.search(rf"{ModelUnavailable.__name__}: (.*?)(\\n|$)", log, re.MULTILINE)
        return ModelUnavailable(unavailable[1]) if unavailable else super().why_stopped(log)


def _environment() -> Path:
    def install(folder: Path) -> None:
        run("make Triton's environment", [sys.executable, "-m", "venv", folder])
        run(
            "download Triton",
            [folder / "bin" / "python", "-m", "pip", "install", "--no-deps", *_PACKAGES],
        )
        home = folder / _SITE / "pytriton" / "tritonserver"
        stub = home / "python_backend_stubs" / _PYTHON / "triton_python_backend_stub"
        shutil.copy(stub, home / "backends" / "python")
        (folder / _SITE / "placegraph.pth").write_text(_ADD_OUR_PACKAGES)
        (folder / "libpython").mkdir()
        (folder / "libpython" / _LIBPYTHON.name).symlink_to(_LIBPYTHON)

    identity = zlib.crc32(repr((_PACKAGES, _ADD_OUR_PACKAGES, sys.base_prefix, _PYTHON)).encode())
    return cached(f"triton-{identity:08x}", "Triton", install)


def _prepend(variable: str, paths: Sequence[Path]) -> str:
    return os.pathsep.join(filter(None, [*map(str, paths), os.environ.get(variable)]))
