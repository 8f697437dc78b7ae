"""`make demo` in a fresh clone of the last commit, with every cache empty."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from .meters import GB
from .rig import scratch, table

_CACHES = ("XDG_CACHE_HOME", "HF_HOME", "TORCH_HOME", "RATTLER_CACHE_DIR", "PIP_CACHE_DIR")


def run(_: Path, commit: str = "HEAD") -> None:
    with scratch() as folder:
        clone = folder / "clone"
        subprocess.run(["git", "clone", "-q", Path(__file__).parents[2], clone], check=True)
        subprocess.run(["git", "checkout", "-q", commit], cwd=clone, check=True)
        variables = os.environ | {name: str(folder / name) for name in _CACHES}
        for name in ("PYTHONPATH", "PLACEGRAPH_CACHE_DIR", "MAKEFLAGS"):
            variables.pop(name, None)
        began, free = time.monotonic(), shutil.disk_usage(folder).free
        pipe, peak = subprocess.PIPE, 0
        with subprocess.Popen(["make", "demo"], cwd=clone, env=variables, stdout=pipe) as demo:
            while demo.poll() is None:
                peak = max(peak, free - shutil.disk_usage(folder).free)
                time.sleep(0.2)
            seconds = time.monotonic() - began
            assert b"real photos" in demo.stdout.read()
        # One call, so that a file with links in two folders counts once.
        sizes = subprocess.check_output(["du", "-sB1", *sorted(folder.iterdir())], text=True)
    parts = {Path(path).name: int(size) for size, path in map(str.split, sizes.splitlines())}
    rows = [("time", f"{seconds:.0f} s"), ("disk", f"{sum(parts.values()) / GB:.2f} GB")]
    rows += [(f"of which {name}", f"{size / GB:.2f} GB") for name, size in parts.items()]
    rows.append(("the most at any time", f"{peak / GB:.2f} GB"))
    table("The first `make demo`", ["", ""], rows)
