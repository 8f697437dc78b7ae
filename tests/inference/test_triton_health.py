"""A real Triton that cannot infer, as a worker's check and the deployed probes see it."""

import asyncio
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import yaml

from placegraph.cli.local.server import LOOPBACK, free_port
from placegraph.cli.local.triton import TritonServer
from placegraph.concepts.errors import Outage
from placegraph.inference.networks import triton
from placegraph.inference.networks.classifier import MODEL_REPOSITORY, SMALL_MODEL, TRITON_MODEL
from support.pictures import photo
from support.waiting import until

DEPLOY = Path(__file__).parents[2] / "deploy"

# No real network here can be made to take its time, or to fail as after a fault of the GPU.
FAULTS = """
import pathlib, time
from placegraph.inference.networks.cpu import CpuNetwork as Network
flags, real = pathlib.Path({flags!r}), Network.classify
def classify(self, images, *rest):
    while (flags / "busy").exists():
        (flags / "begun").touch()
        time.sleep(0.01)
    assert not (any(images) and (flags / "broken").exists())
    with (flags / "passes").open("a") as passes:
        passes.write("." * any(images))
    return real(self, images, *rest)
Network.classify = classify
"""


class TritonWithHttp(TritonServer):
    def command(self):
        self.http_port = free_port()
        http = ["--allow-http=true", f"--http-address={LOOPBACK}", f"--http-port={self.http_port}"]
        return [*super().command(), *http]

    def probes(self):
        """Do compose's health check and Kubernetes' liveness probe pass?"""
        compose = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]["triton"]
        deployment = next(yaml.safe_load_all((DEPLOY / "kubernetes/triton.yaml").read_text()))
        liveness = deployment["spec"]["template"]["spec"]["containers"][0]["livenessProbe"]
        if "httpGet" in liveness:
            command = ["curl", "-fsS", f"http://127.0.0.1:8000{liveness['httpGet']['path']}"]
        else:
            command = liveness["exec"]["command"]
        return [self._passes(compose["healthcheck"]["test"][1:]), self._passes(command)]

    def _passes(self, command):
        here = [
            word.replace(":8000/", f":{self.http_port}/").replace("@/models", f"@{self.repository}")
            for word in command
        ]
        return subprocess.run([*here, "--noproxy", "*"]).returncode == 0


@pytest.fixture(scope="module")
def server(triton_runs_here, tmp_path_factory):
    server = TritonWithHttp(tmp_path_factory.mktemp("triton"), SMALL_MODEL)
    server.repository = shutil.copytree(MODEL_REPOSITORY, server.folder / "models")
    with (server.repository / TRITON_MODEL / "1" / "model.py").open("a") as model:
        model.write(FAULTS.format(flags=str(server.folder)))
    with server:
        yield server.wait_until_ready()


@pytest.fixture
async def client(server):
    client = triton.TritonClassifier(server.address)
    await client.classify([photo()], 1)
    yield client
    await client.close()
    for flag in ("busy", "begun", "broken"):
        (server.folder / flag).unlink(missing_ok=True)


async def test_a_sound_triton_is_checked_without_running_the_network(server, client):
    before = (server.folder / "passes").read_text()
    await client.check()
    assert server.probes() == [True, True]
    assert (server.folder / "passes").read_text() == before


async def test_a_busy_triton_passes_until_it_counts_as_hung(server, client, monkeypatch):
    monkeypatch.setattr(triton, "_SECONDS_A_CHECK", 1)
    (server.folder / "busy").touch()
    work = asyncio.create_task(client.classify([photo()], 1))
    await asyncio.to_thread(until, (server.folder / "begun").exists)
    await client.check()
    monkeypatch.setattr(triton, "HUNG_SECONDS", 0.1)
    with pytest.raises(Outage, match="has inferred nothing"):
        await client.check()
    monkeypatch.undo()
    (server.folder / "busy").unlink()
    await work
    await client.check()


async def test_a_broken_network_fails_the_probes_until_it_works_again(server, client):
    (server.folder / "broken").touch()
    with pytest.raises(Outage):
        await client.classify([photo()], 1)
    assert server.probes() == [False, False]
    (server.folder / "broken").unlink()
    assert server.probes() == [True, True]


async def test_no_image_is_blamed_for_a_broken_replica(server, client, triton_server):
    (server.folder / "broken").touch()
    both, outputs = triton.TritonClassifier(f"ipv4:{triton_server.address},{server.address}"), []
    for _ in range(6):
        with suppress(Outage):
            outputs += (await both.classify([photo()], 1)).outputs
    await both.close()
    assert {len(output.categories) for output in outputs} == {1}


async def test_a_triton_whose_python_child_is_dead_fails_every_check(server, client):
    """The last test here, since the server is of no use after it."""
    (child,) = psutil.Process(server.pid).children()
    child.kill()
    assert server.probes() == [False, False]
    with pytest.raises(Outage, match=r"cannot infer.*not healthy"):
        await client.check()
