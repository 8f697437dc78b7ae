"""Running `placegraph` as a user would: in a process of its own."""

import json
import os
import subprocess
import sys
import urllib.error
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from placegraph.cli.local.server import free_port
from placegraph.cli.sample import write_events
from placegraph.cli.settings import variable

from .waiting import until

PLACEGRAPH = (sys.executable, "-P", "-m", "placegraph.cli")


class Commands:
    def __init__(self, folder, **settings):
        self.folder = folder
        self.settings = settings
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.kill()
            process.wait()
            print(process.log.read_text()[-4000:])

    def run(self, *arguments, code=0, stdin=None):
        done = subprocess.run(
            [*PLACEGRAPH, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            **self._context(),
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert code in (None, done.returncode), done.stdout[-2000:] + done.stderr[-2000:]
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def json_lines(self, *arguments):
        return [json.loads(line) for line in self.run(*arguments, "--json").stdout.splitlines()]

    def export(self):
        return json.loads(self.run("export", "--format", "json").stdout)

    def file(self, rows, name="events.jsonl"):
        return write_events(self.folder / name, rows)

    def start(self, *arguments, program=PLACEGRAPH, **options):
        """In a process group of its own, as a terminal would, with its output in `.log`."""
        log = self.folder / f"{arguments[0]}-{len(self._started)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*program, *map(str, arguments)],
                stdout=output,
                stderr=output,
                process_group=0,
                **self._context(),
                **options,
            )
        process.log = log
        self._started.append(process)
        return process

    def start_worker(self, *arguments, wait=True, **options):
        port = free_port()
        worker = self.start("worker", "--metrics-port", port, *arguments, **options)
        worker.port = Port(port)
        if wait:
            until(lambda: worker.poll() is not None or worker.port.get("/readyz")[0] == 200)
            assert worker.poll() is None, worker.log.read_text()
        return worker

    def _context(self):
        variables = {variable(name): str(value) for name, value in self.settings.items()}
        return {"cwd": self.folder, "env": {**os.environ, **variables}}


class Port:
    """A worker's metrics and health."""

    def __init__(self, number):
        self.number = number

    def get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://127.0.0.1:{self.number}{path}", timeout=10) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def metric(self, name, **labels):
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == f"placegraph_{name}" and labels.items() <= sample.labels.items()
        )
