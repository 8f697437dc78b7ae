"""Runs a server for as long as some process uses it: supervisor.py USERS_LOCK PID_FILE COMMAND...

Users hold a shared lock on USERS_LOCK. The kernel drops it however they end, so not even SIGKILL
leaves a server behind. This is run as a script, and imports nothing of ours so as to start fast.
"""

import fcntl
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

_SECONDS_TO_STOP = 40


def keep(users_lock: Path, pid_file: Path, command: list[str]) -> None:
    server = subprocess.Popen(command, process_group=0)
    pid_file.write_text(str(server.pid))
    users = os.open(users_lock, os.O_RDWR)

    def stop_when_unused() -> None:
        fcntl.flock(users, fcntl.LOCK_EX)
        server.terminate()
        threading.Timer(_SECONDS_TO_STOP, server.kill).start()

    signal.signal(signal.SIGTERM, lambda *_: server.terminate())
    threading.Thread(target=stop_when_unused, daemon=True).start()
    server.wait()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(server.pid, signal.SIGKILL)  # whatever it started


if __name__ == "__main__":
    keep(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
