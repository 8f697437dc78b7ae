"""A new refresher recomputes and publishes everything: python -m speed.cold REDIS"""

import sys

from placegraph.cli.main import collect_garbage_rarely
from placegraph.refresh.loop import RefreshLoop
from placegraph.refresh.refresher import Pace
from placegraph.state.connection import Connection
from placegraph.state.store import Store

if __name__ == "__main__":
    collect_garbage_rarely()
    with RefreshLoop(Store.open(Connection(sys.argv[1])), Pace()) as loop:
        while not loop.is_leading:
            loop.turn()
        while loop.is_settling:
            loop.turn()
