"""Zstandard, for the many small values of a store."""

import sys
import threading

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZstdError = zstd.ZstdError


class _Contexts(threading.local):
    """Making one costs as much as compressing a block."""

    def __init__(self) -> None:
        self.compressor = zstd.ZstdCompressor(level=1)


_contexts = _Contexts()


def compress(data: bytes) -> bytes:
    return _contexts.compressor.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)


def decompress(data: bytes) -> bytes:
    return zstd.ZstdDecompressor().decompress(data)
