"""Apache Kvrocks from conda-forge, with the settings that deploy/kvrocks.conf recommends."""

from pathlib import Path

from placegraph.cli.local.redis import RedisServer
from placegraph.cli.local.server import LOOPBACK
from placegraph.machine.tools import conda_package

_RECOMMENDED = Path(__file__).parents[2] / "deploy" / "kvrocks.conf"


class KvrocksServer(RedisServer):
    name = "Kvrocks"

    def __init__(self, folder, port=0, settings=None):
        super().__init__(folder, port)
        self.settings = settings or {}

    def command(self):
        ours = {"bind": LOOPBACK, "port": self.port, "dir": self.folder, "log-dir": "stdout"}
        lines = (f"{name} {value}\n" for name, value in (ours | self.settings).items())
        config = self.folder / "kvrocks.conf"
        config.write_text(_RECOMMENDED.read_text() + "".join(lines))  # the last of a name counts
        return [conda_package("kvrocks>=2.14") / "bin" / "kvrocks", "-c", config]

    def has_unsaved_writes(self):
        """It answers a write only once that is in its log."""
        return False
