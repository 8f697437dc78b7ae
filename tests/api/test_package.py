import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]
UNCOPIED = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")


def python(*arguments, **options):
    done = subprocess.run([sys.executable, "-P", *arguments], capture_output=True, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def test_nothing_is_imported_until_it_is_needed():
    code = """if True:
        import sys, placegraph
        print(*sys.modules)
        placegraph.build([{"id": 1, "user": 1, "lat": 1, "lon": 1, "tags": ["a"]}]).get("a")
        print(*sys.modules)"""
    first, then = (set(line.split()) for line in python("-c", code).splitlines())
    assert not first & {"placegraph.api", "numpy", "msgspec"}
    assert not then & {
        "pandas",
        "polars",
        "pyarrow",
        "networkx",
        "PIL",
        "kafka",
        "torch",
        "fastapi",
    }


def test_the_wheel_has_every_module_and_no_tests(tmp_path):
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=UNCOPIED)
    modules = {path.relative_to(source) for path in source.rglob("*.py")}
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source)
    (wheel,) = tmp_path.glob("*.whl")
    names = set(zipfile.ZipFile(wheel).namelist())
    wanted = {f"placegraph/{m}" for m in modules if m.parts[0] not in ("tests", "benchmarks")}
    assert {name for name in names if name.endswith(".py")} == wanted
    assert "placegraph/py.typed" in names


def test_the_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "docs/notebook.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = "\n".join(one.get("text") or one["data"]["text/plain"] for one in outputs)
    assert "Here: Tarn Falls, a waterfall in Wend Valley" in shown
    assert re.search(r"lanterns.*2024-09-14", shown)
