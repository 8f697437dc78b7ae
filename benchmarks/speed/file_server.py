"""A cheap loopback host for the files of a folder: FOLDER PORT. A query of "hang" never ends."""

import asyncio
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def _answer(name: str) -> bytes:
    body = Path(sys.argv[1], name).read_bytes()
    return b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


async def _serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError, EOFError):
        while request := await reader.readuntil(b"\r\n\r\n"):
            path, _, query = request.split()[1].decode().partition("?")
            if query != "hang":
                answer = memoryview(_answer(Path(path).name))
                for start in range(0, len(answer), 1 << 20):
                    writer.write(answer[start : start + (1 << 20)])
                    await writer.drain()


async def _main() -> None:
    await (await asyncio.start_server(_serve, "127.0.0.1", int(sys.argv[2]))).serve_forever()


if __name__ == "__main__":
    asyncio.run(_main())
