"""Where the command starts. Until `main` takes over, Ctrl-C has nothing to tidy, and just exits."""

import gc
import os
import signal


def run() -> None:
    _exit_at_once_on_ctrl_c()
    # Our matrices are small. On busy cores, BLAS's threads wait seconds for each other.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # importing makes no garbage, and looking for it costs time
    from .main import main

    gc.enable()
    try:
        main()
    finally:
        _exit_at_once_on_ctrl_c()  # Python may yet wait for a thread
        gc.freeze()  # nor need it look on the way out


def _exit_at_once_on_ctrl_c() -> None:
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))


if __name__ == "__main__":
    run()
