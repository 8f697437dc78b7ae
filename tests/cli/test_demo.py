import os
import pty
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from placegraph.inference.networks.classifier import SMALL_MODEL
from support.commands import PLACEGRAPH, Commands, Port
from support.waiting import until

ROOT = Path(__file__).parents[2]
STORY = ("generated", "-> bridge", "+ capebyron is now a concept", "- capebyron is retired")


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_demo_tells_its_story_twice_alike_and_its_suggestions_work(tmp_path):
    with Commands(tmp_path) as cli:
        output = cli.run("demo").stdout
        for part in (*STORY, SMALL_MODEL, "-> cat"):
            assert part in output
        assert cli.run("demo").stdout == output
        suggestions = [shlex.split(line) for line in output.splitlines() if "--data-dir" in line]
        assert [command for _, command, *_ in suggestions][3:] == ["export", "serve"]
        assert " serve " in output.splitlines()[-1]
        for _, *arguments in suggestions[:-1]:
            cli.run(*arguments)


def test_at_a_terminal_the_demo_ends_by_offering_the_map(tmp_path):
    ours, theirs = pty.openpty()
    variables = {**os.environ, "PLACEGRAPH_PORT": "0"}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen([*PLACEGRAPH, "demo"], cwd=tmp_path, env=variables, **streams) as demo:
        os.close(theirs)
        try:
            os.write(ours, b"\n")
            output = ""
            while not (port := re.search(r"map is at http://127.0.0.1:(\d+)/", output)):
                output += os.read(ours, 4096).decode(errors="replace")
            until(lambda: '"concepts"' in Port(int(port[1])).get("/api/status")[1])
        finally:
            demo.terminate()
    os.close(ours)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """The files as they are now, committed or not."""
    copy = tmp_path_factory.mktemp("checkout")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    return copy


def test_an_install_without_extras_runs_the_demo_outside_the_checkout(checkout, tmp_path):
    """The wheel is built from the sdist, and that from the files that git has."""
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", checkout)
    (requirement,) = (tmp_path / "dist").glob("*.whl")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--no-compile", requirement)

    output = run(tmp_path / "venv/bin/placegraph", "demo", cwd=tmp_path)
    for part in (*STORY, "The cpu extra is not installed"):
        assert part in output
    (site,) = (tmp_path / "venv/lib").glob("*/site-packages")
    assert not {"state", "inference", "cli", "faust", "torch", "tritonclient"} & {
        p.name for p in site.iterdir()
    }
    for shipped in (
        "inference/models/classifier/config.pbtxt",
        "inference/models/classifier/1/model.py",
        "cli/local/kafka-pom.xml",
        "inference/category_names.txt",
        "web/page/index.html",
        "py.typed",
    ):
        assert (site / "placegraph" / shipped).exists()
    refusal = subprocess.run(
        [tmp_path / "venv/bin/placegraph", "up"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "pip install '.[worker]'" in refusal.stderr
