"""The embedded store in a Redis of one command's own, for when its folder cannot be written.

Redis will not load an append-only file that it cannot append to. But that file is a snapshot and
then plain commands, so this Redis starts from the snapshot and is sent the commands. It keeps
nothing, so its users are refused any write.
"""

import fcntl
import socket
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ...concepts.errors import PlacegraphError
from ...machine.locks import locked
from .redis import RedisServer
from .server import LOOPBACK

_IN_MEMORY = Path("/dev/shm")  # the usual temporary folder is often on the disk that is full
_READER = "reader"
_RIGHTS = ("on", "nopass", "~*", "+@all", "-@write", "-@admin")
# `verify` registers as a reader of the log, which changes no data.
_FOLLOWING = ("(~*:followers ~*:write-log +hset +hdel +del)", "(~*:meta +hset)")


class RedisCopy(RedisServer):
    @property
    def reader_url(self) -> str:
        return f"redis://{_READER}:any@{self.address}"

    def command(self) -> Sequence[str | Path]:
        return [*super().command(), "--appendonly", "no", "--maxmemory", "0"]

    def has_refused_a_write(self) -> bool:
        with self.client() as client:
            return bool(client.acl_log(1))

    def replay(self, commands: Path) -> None:
        """A last command or transaction that was cut short is dropped, as Redis itself drops it."""
        with socket.create_connection((LOOPBACK, self.port)) as link, commands.open("rb") as file:
            link.sendall(b"CLIENT REPLY OFF\r\n")
            link.sendfile(file)
            link.shutdown(socket.SHUT_WR)
            link.recv(1)  # Redis closes once it has run them all


@contextmanager
def copy_of(original: RedisServer) -> Iterator[RedisCopy]:
    with ExitStack() as stack:
        parent = _IN_MEMORY if _IN_MEMORY.is_dir() else None
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=parent)))
        with ExitStack() as loading:
            if original.gate.exists():  # nobody may start it, and rewrite the files, meanwhile
                loading.enter_context(locked(original.gate, fcntl.LOCK_SH))
            files = _append_only_files(original.folder)
            if files and files[0].suffix == ".rdb":
                (folder / "dump.rdb").symlink_to(files.pop(0))
            copy = stack.enter_context(RedisCopy(folder)).wait_until_ready()
            with copy.client() as client:
                client.config_resetstat()
                for commands in files:
                    copy.replay(commands)
                if client.info("errorstats"):
                    raise PlacegraphError(
                        f"The append-only file in {original.folder} is damaged. "
                        "Restore a backup, or mend it with redis-check-aof."
                    )
                client.execute_command("ACL", "SETUSER", _READER, *_RIGHTS, *_FOLLOWING)
        yield copy


def _append_only_files(folder: Path) -> list[Path]:
    """The base, then the increments. The manifest has a line `file NAME seq N type T` for each."""
    manifest = folder / "appendonlydir" / "appendonly.aof.manifest"
    try:
        lines = [line.split() for line in manifest.read_text().splitlines()]
    except FileNotFoundError:
        return []  # it was never started
    entries = [dict(zip(words[::2], words[1::2], strict=False)) for words in lines]
    names = [entry["file"] for kind in "bi" for entry in entries if entry.get("type") == kind]
    return [manifest.with_name(name).resolve(strict=True) for name in names]
