"""Zstandard, for the many small values of a store."""

import threading

import zstandard

ZstdError = zstandard.ZstdError


class _Contexts(threading.local):
    """Making one costs more than decompressing a block, and Python's module cannot reuse it."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=1)
        self.decompressor = zstandard.ZstdDecompressor()


_contexts = _Contexts()


def compress(data: bytes) -> bytes:
    return _contexts.compressor.compress(data)


def decompress(data: bytes) -> bytes:
    return _contexts.decompressor.decompress(data)
