import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
MODULE, FUNCTION = PROJECT["scripts"]["placegraph"].split(":")

# Extension modules turn whatever interrupts their import into an ImportError.
INTERRUPT = """
import runpy, signal, sys
class Interrupt:
    def find_spec(self, name, *_):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt as error:
                raise ImportError("initialization failed") from error
sys.meta_path.insert(0, Interrupt())
"""


@pytest.mark.parametrize(
    ("start", "module"),
    [
        (f"from {MODULE} import {FUNCTION}; {FUNCTION}()", "numpy"),
        ("runpy.run_module('placegraph.cli', run_name='__main__')", "click"),
        ("runpy.run_module('placegraph.cli', run_name='__main__')", "uvicorn"),
    ],
    ids=["the script", "the module", "a command's own import"],
)
def test_ctrl_c_during_an_import_prints_nothing(start, module, tmp_path):
    program = [sys.executable, "-P", "-c", INTERRUPT.format(module=module) + start, "serve"]
    done = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")
