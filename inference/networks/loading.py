"""Choosing how a network is run in this process. Only what is chosen is imported."""

import logging
from ctypes import CDLL

from .classifier import ModelUnavailable, Network
from .exporting import NotExportable, exported, has_torch

log = logging.getLogger(__name__)


def load_network(name: str, device: str | None = None) -> Network:
    """The one that suits the device, which is the first GPU if there is any."""
    device = device or ("cuda:0" if _has_gpu() else "cpu")
    try:
        if device == "cpu":
            return _for_a_cpu(name)
        from .gpu import GpuNetwork
    except ModuleNotFoundError as error:
        raise ModelUnavailable(
            f"Classifying images in this process needs {error.name}. Install the cpu extra "
            "(pip install '.[cpu]' in a checkout) or, for a GPU, the model extra. "
            "Or give --triton-url."
        ) from None
    return GpuNetwork.load(name, device)


def _for_a_cpu(name: str) -> Network:
    from .cpu import CpuNetwork

    try:
        return CpuNetwork(exported(name))
    except (NotExportable, OSError) as error:  # such as a cache folder that cannot be written
        if not has_torch():
            raise ModelUnavailable(f"{error}. The model extra can run it as it is.") from None
        log.warning("%s. It runs in torch instead, which is slower.", error)
    from .plain import PlainNetwork

    return PlainNetwork.load(name)


def _has_gpu() -> bool:
    try:
        CDLL("libcuda.so.1")  # first, since importing torch takes seconds
        import torch
    except (OSError, ModuleNotFoundError):
        return False
    return torch.cuda.is_available()
