"""The real command line, which stops itself with SIGSTOP before some of its calls to Redis.

The first argument numbers them. Whoever started it then kills it, or Redis, at that very point.
"""

import itertools
import os
import signal
import sys

from placegraph.cli.main import main
from placegraph.state.connection import Connection

calls = itertools.count(1)


def attempt(*arguments, real=Connection._attempt):
    if next(calls) in halts:
        os.kill(os.getpid(), signal.SIGSTOP)
    return real(*arguments)


if __name__ == "__main__":
    halts, Connection._attempt = set(map(int, sys.argv.pop(1).split())), attempt
    main()
