"""The `placegraph` command."""

import gc
import signal
import sys
from importlib import import_module

import click

from ..concepts.errors import Outage, PlacegraphError
from .output import note, set_up_logging

_COMMANDS = {
    "feeding": "convert ingest send schema dead-letters unclassified",
    "reading": "show export recognize suggest bursts roads evaluate serve",
    "running": "demo up worker status doctor",
    "managing": "ban block configure erase export-user migrate skip-missing verify",
}
_FOLDERS = {name: folder for folder, names in _COMMANDS.items() for name in names.split()}


class _Commands(click.Group):
    """Only the one that is run is imported, which halves the start of most."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_FOLDERS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _FOLDERS:
            return None
        name = cmd_name.replace("-", "_")
        module = import_module(f".commands.{_FOLDERS[cmd_name]}.{name}", __package__)
        command: click.Command = getattr(module, name)
        return command


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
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
    except BaseException as error:
        if isinstance(error, click.Abort) or _is_from_ctrl_c(error):
            sys.exit(130)
        raise


def _is_from_ctrl_c(error: BaseException | None) -> bool:
    """A library that is interrupted while it is imported may raise an error of its own."""
    while error and not isinstance(error, KeyboardInterrupt | SystemExit):
        error = error.__cause__ or error.__context__
    return isinstance(error, KeyboardInterrupt)
