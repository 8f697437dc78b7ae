"""The `placegraph` command."""

import gc
import signal
import sys

import click

from ..concepts.errors import Outage, PlacegraphError
from .commands.block import block
from .commands.configure import configure
from .commands.dead_letters import dead_letters
from .commands.demo import demo
from .commands.doctor import doctor
from .commands.evaluate import evaluate
from .commands.export import export
from .commands.ingest import ingest
from .commands.recognize import recognize
from .commands.schema import schema
from .commands.send import send
from .commands.serve import serve
from .commands.show import show
from .commands.skip_missing import skip_missing
from .commands.status import status
from .commands.suggest import suggest
from .commands.unclassified import unclassified
from .commands.up import up
from .commands.verify import verify
from .commands.worker import worker
from .output import note, set_up_logging


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=[
        *(demo, ingest, up, worker, send, status, show, export),
        *(serve, recognize, suggest, evaluate, block),
        *(doctor, schema, verify, configure, dead_letters, unclassified, skip_missing),
    ],
)
@click.version_option(package_name="placegraph")
@click.option(
    "--log-level",
    type=click.Choice(["DEBUG", "INFO", "WARNING", "ERROR"], case_sensitive=False),
    default="INFO",
    envvar="PLACEGRAPH_LOG_LEVEL",
)
@click.pass_context
def placegraph(context: click.Context, log_level: str) -> None:
    """A live graph of what can be seen where, from geotagged, tagged photos.

    Start with `placegraph demo`. Every setting is also a variable: --redis-url is
    PLACEGRAPH_REDIS_URL.
    """
    set_up_logging(log_level, timestamps=context.invoked_subcommand == "worker")


def collect_garbage_rarely() -> None:
    """Batches make millions of objects and hardly any cycles."""
    gc.set_threshold(100_000)


def main() -> None:
    # A shell starts background jobs with SIGINT ignored. Both signals end us the tidy way.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    collect_garbage_rarely()
    try:
        sys.exit(placegraph.main(prog_name="placegraph", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (PlacegraphError, Outage, OSError) as error:
        note(f"Error: {error}")
        sys.exit(1)
    except click.Abort:
        sys.exit(130)
