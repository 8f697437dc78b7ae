"""No container runs here. The files are checked by their own tools, and against the code."""

import json
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from placegraph.cli.local.triton import TritonServer
from placegraph.cli.main import placegraph
from placegraph.cli.settings import METRICS_PORT
from placegraph.inference.networks.classifier import DEFAULT_MODEL, TRITON_MODEL
from placegraph.machine.tools import conda_package

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
TEXT = "\n".join(path.read_text() for path in DEPLOY.rglob("*") if path.is_file())


def tool(name, *arguments):
    (program,) = (
        path
        for path in conda_package(name).rglob(name)
        if path.parent.name in ("bin", "cli-plugins") and not path.is_symlink()
    )
    return subprocess.check_output([program, *arguments], text=True)


def instructions(image):
    text = (DEPLOY / f"{image}.Dockerfile").read_text().replace("\\\n", "")
    return [line.split(" ", 1) for line in text.splitlines() if line and not line.startswith("#")]


@pytest.fixture(scope="module")
def services():
    files = ("-f", DEPLOY / "compose.yaml", "-f", DEPLOY / "compose.gpu.yaml")
    return json.loads(tool("docker-compose", *files, "config", "--format", "json"))["services"]


@pytest.fixture(scope="module")
def resources():
    return list(yaml.safe_load_all(tool("kustomize", "build", DEPLOY / "kubernetes")))


def test_compose_is_gated_on_health_and_publishes_on_loopback(services):
    ours, theirs = {"triton", "worker", "refresher", "web"}, {"prometheus", "grafana"}
    assert services.keys() == {"kafka", "redis", *ours, *theirs}
    for service in services.values():
        assert service["healthcheck"]["test"]
        assert all(
            need["condition"] == "service_healthy"
            for need in service.get("depends_on", {}).values()
        )
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        assert all(
            Path(v["source"]).exists() for v in service.get("volumes", []) if v["type"] == "bind"
        )
        if build := service.get("build"):
            assert Path(build["context"], build["dockerfile"]).is_file()
    assert (
        services["triton"]["deploy"]["resources"]["reservations"]["devices"][0]["driver"]
        == "nvidia"
    )


def test_kubernetes_resources_fit_their_schemas(resources):
    for resource in resources:
        kubernetes_validate.validate(resource, "1.33", strict=True)
    pods = [r["spec"]["template"]["spec"] for r in resources if r["kind"] == "Deployment"]
    assert len(pods) == 4
    for pod in pods:
        (container,) = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        ports = {port["name"] for port in container["ports"]}
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert "exec" in container[probe] or container[probe]["httpGet"]["port"] in ports


def test_clients_can_see_each_triton_replica(resources):
    services = {r["metadata"]["name"]: r["spec"] for r in resources if r["kind"] == "Service"}
    assert services["placegraph-triton"].get("clusterIP") == "None"


def test_the_triton_image_has_kernels_for_blackwell_and_a_place_for_any_weights():
    image = dict(instructions("triton"))
    torch = re.search(r"torch==(\d+)\.(\d+)", image["RUN"])
    assert (int(torch[1]), int(torch[2])) >= (2, 8)  # the first whose default build has them
    variables = dict(pair.split("=") for pair in image["ENV"].split())
    assert all(Path(variables[name]).is_relative_to("/cache") for name in ("HF_HOME", "TORCH_HOME"))


def test_every_variable_and_command_exists(services, resources):
    variables = {
        parameter.envvar
        for name in ("worker", "serve")
        for parameter in placegraph.get_command(None, name).params
    }
    assert set(re.findall(r"PLACEGRAPH_[A-Z_]*[A-Z]\b", TEXT)) <= {
        *variables,
        "PLACEGRAPH_CACHE_DIR",
    }

    pods = [r["spec"]["template"]["spec"] for r in resources if r["kind"] == "Deployment"]
    ours = [c for pod in pods for c in pod["containers"] if "placegraph-worker" in c["image"]]
    image = dict(instructions("worker"))
    assert json.loads(image["ENTRYPOINT"]) == ["placegraph"]
    for name, *arguments in [
        json.loads(image["CMD"]),
        services["worker"]["command"],
        services["refresher"]["command"],
        services["web"]["command"],
        *(container["args"] for container in ours),
    ]:
        placegraph.get_command(None, name).make_context(name, arguments)


def test_names_and_numbers_are_the_codes():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for extras in re.findall(r"/src\[(.*?)\]", TEXT):
        assert set(extras.split(",")) <= project["optional-dependencies"].keys()
    assert set(re.findall(r"placegraph-\w+(?::|, newTag: )(\d+\.[\d.]+)", TEXT)) == {
        project["version"]
    }
    assert set(re.findall(r"/v2/models/(\w+)/", TEXT)) == {TRITON_MODEL}
    assert set(re.findall(r"timm/[\w.]+", TEXT)) == {DEFAULT_MODEL}
    assert f"PLACEGRAPH_METRICS_PORT={METRICS_PORT}" in TEXT


@pytest.mark.parametrize("image", ["worker", "triton"])
def test_images_are_not_root_and_copy_what_exists(image):
    assert dict(instructions(image))["USER"] == "10001"
    for word, rest in instructions(image):
        if word == "COPY" and not rest.startswith("--from"):
            assert (ROOT / shlex.split(rest)[0]).exists()
    packages = {path.parent.name for path in ROOT.glob("*/__init__.py")} | {"__init__.py"}
    assert {f"!{name}" for name in packages} <= set((ROOT / ".dockerignore").read_text().split())


def test_the_triton_image_runs_the_tested_repository_with_tested_flags(tmp_path, triton_runs_here):
    assert ["COPY", "inference/models /models"] in instructions("triton")
    _, *flags = json.loads(dict(instructions("triton"))["CMD"])
    tested = {str(flag).split("=")[0] for flag in TritonServer(tmp_path, DEFAULT_MODEL).command()}
    assert {flag.split("=")[0] for flag in flags} <= tested
