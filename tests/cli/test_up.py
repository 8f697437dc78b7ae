"""The whole product: real photos through real Kafka, Faust, Triton and Redis."""

import json
import os
import shutil
import signal
import sys

import psutil
import pytest

from placegraph.cli.sample import Sample
from placegraph.inference.networks.classifier import SMALL_MODEL
from support.commands import Commands
from support.events import assert_export_equals_batch
from support.pictures import categories_of
from support.waiting import until

ON_ANOTHER_PLATFORM = (
    *(sys.executable, "-P", "-c"),
    "import platform; platform.machine = lambda: 'riscv64'\n"
    "from placegraph.cli.main import main; main()",
)


@pytest.fixture
def cli(tmp_path):
    with Commands(tmp_path) as commands:
        yield commands


@pytest.fixture
def sample(tmp_path, network):
    """The demo's sample on disk, and its rows with the categories that its photos should get."""
    made = Sample(with_photos=True)
    path, images = made.save(tmp_path), {row["image"] for row in made.uploads if "image" in row}
    looks = {
        image: categories_of(network, [(tmp_path / image).read_bytes()], 10)[0] for image in images
    }
    return path, [{"categories": looks.get(row.get("image")), **row} for row in made.uploads]


def start_up(cli, *flags, **options):
    up = cli.start("up", "--model", SMALL_MODEL, "--image-root", ".", *flags, **options)
    until(lambda: up.poll() is not None or "Ready" in up.log.read_text(), 500)
    assert up.poll() is None, up.log.read_text()
    return up, psutil.Process(up.pid).children(recursive=True)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_demos_sample_through_the_three_real_servers_and_a_restart_of_triton(
    cli, sample, triton_runs_here
):
    path, rows = sample
    up, children = start_up(cli)
    assert {"redis-server", "java", "tritonserver"} <= {child.name() for child in children}
    listening = [s for child in children for s in child.net_connections() if s.status == "LISTEN"]
    assert {s.laddr.ip.removeprefix("::ffff:") for s in listening} == {"127.0.0.1"}
    assert "already running" in cli.run("up", code=1).stderr

    (stub,) = [child for child in children if child.name().startswith("triton_python")]
    triton = json.loads((cli.folder / ".placegraph" / "up.json").read_text())["triton"]
    stub.kill()
    until(lambda: "Triton has restarted" in up.log.read_text())
    assert f"--grpc-port={triton.split(':')[1]}" in {
        word for child in psutil.Process(up.pid).children(True) for word in child.cmdline()
    }
    children += psutil.Process(up.pid).children(recursive=True)

    cli.run("send", path)
    status = cli.json("status", "--wait", "--timeout", 120)
    assert (status["edges"], status["unclassified"], status["model"]) == (9, 0, SMALL_MODEL)
    assert_export_equals_batch(cli.export(), rows)

    os.killpg(up.pid, signal.SIGINT)
    assert up.wait() == 0
    assert [child for child in children if is_alive(child)] == []
    assert_export_equals_batch(cli.export(), rows)


def test_with_no_triton_build_it_says_so_and_ctrl_c_mid_stream_loses_nothing(cli, sample):
    path, rows = sample
    up, children = start_up(cli, "--shards", 3, program=ON_ANOTHER_PLATFORM)
    assert "so the worker classifies in process" in up.log.read_text()
    assert "tritonserver" not in {child.name() for child in children}
    cli.run("send", path)
    os.killpg(up.pid, signal.SIGINT)
    assert up.wait() == 0

    up, children = start_up(cli, program=ON_ANOTHER_PLATFORM)
    cli.run("status", "--wait", "--timeout", 120)
    assert_export_equals_batch(cli.export(), rows)
    up.kill()
    until(lambda: not any(map(is_alive, children)))

    # With its Redis gone, it takes the settings from the ledger, and the photos from the topic.
    shutil.rmtree(cli.folder / ".placegraph" / "redis")
    up, children = start_up(cli, program=ON_ANOTHER_PLATFORM)
    assert cli.json("status", "--wait", "--timeout", 120)["shards"] == 3
    assert_export_equals_batch(cli.export(), rows)
    up.kill()
    until(lambda: not any(map(is_alive, children)))


def test_a_model_that_cannot_be_had_is_an_error_that_names_the_flag(
    cli, tmp_path, triton_runs_here
):
    (tmp_path / "empty").mkdir()
    error = cli.run("up", "--model", "empty", code=1).stderr.splitlines()[-1]
    assert error.startswith("Error: The weights of")
    assert error.endswith("a folder that holds one.")
    assert "--model" in error


def test_without_triton_no_model_is_needed_and_erase_finds_the_answers_topic(cli, tmp_path):
    (tmp_path / "empty").mkdir()
    sample = Sample(with_photos=False)
    up, children = start_up(cli, "--no-triton", "--model", "empty", "--answers-topic", "answers")
    assert "tritonserver" not in {child.name() for child in children}
    cli.run("send", sample.save(tmp_path))
    cli.run("status", "--wait", "--timeout", 120)
    assert_export_equals_batch(cli.export(), sample.uploads)
    assert "the topic answers, until it is compacted" in cli.run("erase", "user1").stdout
    os.killpg(up.pid, signal.SIGINT)
    assert up.wait() == 0
