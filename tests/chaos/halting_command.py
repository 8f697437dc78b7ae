"""The real command line, which stops itself with SIGSTOP before its Nth call to Redis.

N is the first argument. Whoever started it then kills it, or Redis, at that very point.
"""

import itertools
import os
import signal
import sys

from placegraph.cli.main import main
from placegraph.state.connection import Connection

calls = itertools.count(1)


def attempt(*arguments, real=Connection._attempt):
    if next(calls) == halt_at:
        os.kill(os.getpid(), signal.SIGSTOP)
    return real(*arguments)


if __name__ == "__main__":
    halt_at, Connection._attempt = int(sys.argv.pop(1)), attempt
    main()
