"""The dashboard and the alerts, on a real Prometheus that scrapes a real worker."""

import json
import os
import re
import shutil
import subprocess
from itertools import count, islice
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml

from placegraph.cli.local.server import Server
from placegraph.cli.sample import Sample
from placegraph.machine.tools import cached, program
from support.commands import Port
from support.events import row
from support.waiting import until

ROOT = Path(__file__).parents[2]
RULES = ROOT / "deploy/prometheus/alerts.yml"
ALERTS = yaml.safe_load(RULES.read_text())["groups"][0]["rules"]
PANELS = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())["panels"]


class Prometheus(Server):
    name = "Prometheus"

    def command(self):
        job = {"job_name": "placegraph", "static_configs": [{"targets": [self.target]}]}
        config = {
            "global": {"scrape_interval": "250ms"},
            "rule_files": [str(RULES)],
            "scrape_configs": [job],
        }
        (self.folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        return [
            program("prometheus", "prometheus", 2),
            f"--config.file={self.folder / 'prometheus.yml'}",
            f"--storage.tsdb.path={self.folder / 'data'}",
            f"--web.listen-address={self.address}",
        ]

    def is_ready(self):
        return Port(self.port).get("/-/ready")[0] == 200

    def query(self, expression):
        status, body = Port(self.port).get("/api/v1/query?" + urlencode({"query": expression}))
        assert status == 200, body
        return json.loads(body)["data"]["result"]


@pytest.fixture(scope="module")
def promtool():
    """conda-forge's Prometheus lacks it, so Debian's package is unpacked. That needs no root."""

    def unpack(folder):
        (folder / "partial").mkdir()
        apt = ["apt-get", "-qq", f"-oDir::State::Lists={folder}", f"-oDir::Cache={folder}"]
        subprocess.run([*apt, "update"], check=True)
        for package in ("promtool", "prometheus"):  # newer releases have split it off
            if subprocess.run([*apt, "download", package], cwd=folder).returncode == 0:
                break
        subprocess.run(["dpkg", "-x", next(folder.glob("*.deb")), folder], check=True)

    if found := shutil.which("promtool"):
        return found
    if not shutil.which("apt-get"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("promtool is not on PATH")
    return cached("promtool", "promtool", unpack) / "usr/bin/promtool"


@pytest.mark.parametrize("check", ["check config prometheus.yml", "test rules alerts.test.yml"])
def test_promtool(promtool, check):
    command = [promtool, *check.split()]
    done = subprocess.run(command, cwd=RULES.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_is_tested_both_ways_and_has_a_runbook_entry():
    cases, manual = (
        RULES.with_suffix(".test.yml").read_text(),
        (ROOT / "docs/monitoring.md").read_text(),
    )
    for name, runbook in ((alert["alert"], alert["annotations"]["runbook"]) for alert in ALERTS):
        assert f"alertname: {name}, eval_time: 30m, exp_alerts: []" in cases
        assert f'alertname="{name}", alertstate="firing"' in cases
        assert runbook == f"docs/monitoring.md#{name.lower()}"
        assert f"### {name}\n" in manual


def test_every_query_runs_and_names_only_metrics_that_exist(
    stream, triton_server, promtool, tmp_path
):
    sample = Sample(with_photos=True)
    sample.save(tmp_path)
    worker = stream.cli.start_worker(
        "--triton-url", triton_server.address, "--image-root", tmp_path, "--watch-tag", "flood"
    )
    prometheus = Prometheus(tmp_path / "prometheus")
    prometheus.target = f"127.0.0.1:{worker.port.number}"
    with prometheus:
        prometheus.wait_until_ready()
        until(lambda: prometheus.query("placegraph_healthy == 1"))
        stream.send([*sample.uploads, b"?"])
        stream.settle()
        visitors = (
            row(f"visitor{n}", tags=["Battery Spencer", "bridge"], lat=37.8278, lon=-122.4817)
            for n in count()
        )

        def tried(outcome):
            return worker.port.metric("recognitions_total", outcome=outcome)

        until(lambda: stream.send(islice(visitors, 20)) or tried("hit") >= 5)
        stream.settle()
        misses, hits = tried("miss"), tried("hit")
        stream.send(islice(visitors, 40))
        until(lambda: tried("hit") == hits + 2)
        assert tried("miss") == misses
        for target in (target for panel in PANELS for target in panel["targets"]):
            expression = target["expr"].replace("$__rate_interval", "1m")
            until(lambda e=expression: any(s["value"][1] != "NaN" for s in prometheus.query(e)), 20)
        assert [a["alert"] for a in ALERTS if prometheus.query(a["expr"])] == []

        everything = prometheus.query('{__name__=~"placegraph_.*"}')
        deployed = "".join(p.read_text() for p in (ROOT / "deploy").rglob("*") if p.is_file())
        assert set(re.findall(r"\bplacegraph_[a-z_]+", deployed)) <= {
            s["metric"]["__name__"] for s in everything
        }
        assert not re.search(r"bridge|user\d", str(everything))
        until(lambda: prometheus.query("placegraph_edges >= 8"))

    lint = [promtool, "check", "metrics"]
    done = subprocess.run(
        lint, input=worker.port.get("/metrics")[1], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
