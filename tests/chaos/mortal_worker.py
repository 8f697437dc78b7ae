"""The real worker, which SIGKILLs itself at a chosen point once a file of that name appears.

A signal from outside would hardly ever land inside a publish or a re-cut.
"""

import os
import signal
from contextlib import suppress
from pathlib import Path

from placegraph.cli.main import main
from placegraph.refresh import publisher
from placegraph.state import upkeep
from placegraph.state.counters import folding
from placegraph.state.shard import Shard
from placegraph.streams.images.pipeline import ImagePipeline


def maybe_die(point):
    with suppress(FileNotFoundError):
        Path(f"kill-{point}").unlink()
        os.kill(os.getpid(), signal.SIGKILL)


def write(shard, plan, *rest, real=Shard.write, **options):
    """Dies after the first shard or user, with the others still to do."""
    reply = real(shard, plan, *rest, **options)
    if reply.verdict != "done":
        return reply
    if plan.edits and not plan.token:
        maybe_die("mid-pack")
    elif plan.edits and not plan.edits[0].revision:
        maybe_die("mid-results")
    elif plan.token and "{0}" in shard.keys.meta:
        maybe_die("mid-re-cut" if plan.new_cuts else "mid-batch")
    return reply


def send_folded(*arguments, real=folding._send):
    """Dies with some of what was due folded, and the rest not."""
    real(*arguments)
    maybe_die("mid-fold")


def publish(*arguments, real=publisher.publish):
    """Dies with the logs trimmed and the version not yet written."""
    maybe_die("mid-publish")
    real(*arguments)


async def classify(*arguments, real=ImagePipeline.classify, **options):
    """Dies with images claimed, fetched and classified, and their results not yet written."""
    result = await real(*arguments, **options)
    maybe_die("mid-image")
    return result


if __name__ == "__main__":
    Shard.write, publisher.publish, ImagePipeline.classify = write, publish, classify
    folding._send = send_folded
    upkeep.tidy.__defaults__ = (1,)  # photos are packed within a second, amid everything else
    main()
