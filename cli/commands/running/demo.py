import json
import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import click

from ....concepts.errors import PlacegraphError
from ....concepts.graph import Graph
from ....concepts.tags import normalize_tag
from ....files.reader import Files
from ....inference.networks.classifier import SMALL_MODEL
from ....inference.networks.embedded import EmbeddedClassifier
from ....monitor.status import read_status
from ....state.graph.published import read_snapshot
from ....state.store import Store
from ...local.redis import RedisServer
from ...output import Progress, note, print_table
from ...sample import NEWCOMER, Event, Sample, photo_folder, write_events
from ...settings import Settings
from ...stores import opened_store
from ..feeding.ingest import ingest_files
from ..reading.serve import serve
from .status import describe_graph


@click.command(short_help="Run the whole job on a built-in sample.")
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default=Settings.data_dir,
    envvar="PLACEGRAPH_DATA_DIR",
    help="The demo's own store goes in a `demo` folder under this one, and is made anew each time.",
)
def demo(data_dir: Path) -> None:
    """Run the whole job on a built-in sample, on an embedded Redis of its own.

    \b
    placegraph demo
    """
    Settings(data_dir=data_dir).folder.create()
    folder = data_dir / "demo"
    _clear(folder)
    sample = _introduce()
    settings = Settings(data_dir=folder, model=SMALL_MODEL)
    with opened_store(settings, create=True) as store:
        (folder / ".demo").touch()
        graph = _ingest(settings, store, sample.save(folder))
        click.echo(f"\n{describe_graph(read_status(store))}\n")
        _print_concepts(graph)

        upload = sample.fifth_upload
        click.echo(f"\n{NEWCOMER.tag} has four users, and a concept needs five. A fifth uploads:")
        graph = _change(settings, store, graph, upload)
        click.echo("\nThey delete that photo:")
        _change(
            settings, store, graph, {"op": "delete", "id": upload["id"], "user": upload["user"]}
        )
    _suggest(folder)


def _clear(folder: Path) -> None:
    if (folder / "redis").exists() and not (folder / ".demo").exists():
        raise PlacegraphError(
            f"{folder} holds a store that is not the demo's. Give another --data-dir."
        )
    if RedisServer(folder / "redis").is_running():
        raise PlacegraphError(f"Another command is using {folder}. Stop it first.")
    shutil.rmtree(folder / "redis", ignore_errors=True)


def _can_classify() -> bool:
    return bool(photo_folder() and find_spec("openvino"))


def _introduce() -> Sample:
    why_not = None if _can_classify() else "The cpu extra is not installed"
    if why_not is None:
        try:
            with Progress(f"Loading {SMALL_MODEL}"):
                EmbeddedClassifier(SMALL_MODEL).load()
        except PlacegraphError as error:
            note(str(error))
            why_not = f"{SMALL_MODEL} cannot be had"
    sample = Sample(with_photos=why_not is None)
    click.echo(f"The sample is generated: {len(sample.uploads)} made-up uploads, at real places.")
    if why_not:
        click.echo(f"{why_not}, so the demo runs on the sample's own generated categories.")
    else:
        real = [upload["image"] for upload in sample.uploads if "image" in upload]
        click.echo(
            f"{len(real)} carry one of {len(set(real))} real photos from scikit-image, classified "
            f"here by {SMALL_MODEL}.\nThe others carry generated categories."
        )
    return sample


def _ingest(settings: Settings, store: Store, path: Path) -> Graph:
    ingest_files(settings, store, Files([path]))
    snapshot = read_snapshot(store)
    assert snapshot is not None
    return snapshot.graph


def _print_concepts(graph: Graph) -> None:
    rows = [("local concept", "looks like", "users", "seen at")]
    for concept in graph.concepts.values():
        if concept.geospatial:
            where = "".join(f"{p.lat:8.3f}, {p.lon:8.3f}" for p in concept.places[:1])
            like = ", ".join(concept.representatives)
            rows.append((concept.label, f"-> {like}" if like else "", str(concept.users), where))
    print_table(rows, indent="  ")
    general = [tag for tag, concept in graph.concepts.items() if not concept.geospatial]
    click.echo(f"\n  Visual, but seen everywhere: {', '.join(general)}")


def _change(settings: Settings, store: Store, before: Graph, event: Event) -> Graph:
    path = write_events(settings.data_dir / f"{event.get('op', 'upload')}.jsonl", [event])
    shown = {field: value for field, value in event.items() if field != "categories"}
    click.echo(f"  {json.dumps(shown)}")
    after = _ingest(settings, store, path)
    for tag in after.concepts.keys() - before.concepts.keys():
        click.echo(
            f"  + {tag} is now a concept -> {', '.join(after.concepts[tag].representatives)}"
        )
    for tag in before.concepts.keys() - after.concepts.keys():
        click.echo(f"  - {tag} is retired")
    return after


def _suggest(folder: Path) -> None:
    program, where = _program(), shlex.quote(str(folder))
    click.echo(
        f"\nTry next:\n"
        f"  {program} show batteryspencer --data-dir {where}\n"
        f"  {program} show {normalize_tag(NEWCOMER.tag)} --data-dir {where}\n"
        f"  {program} recognize --lat 51.505 --lon -0.075 --data-dir {where}\n"
        f"  {program} export --format json --data-dir {where}"
    )
    if _can_classify():
        click.echo(
            f"\nThe same through real Kafka, Faust and Triton, in two terminals:\n"
            f"  {program} up --model {SMALL_MODEL} --image-root {where}\n"
            f"  {program} send {where}/uploads.jsonl && {program} status --wait"
        )
    if find_spec("fastapi_offline"):
        flags = ["--data-dir", str(folder), "--pictures", "--image-root", str(folder)]
        click.echo(f"\nSee it on a map:\n  {program} serve {shlex.join(flags)}")
        if sys.stdin.isatty() and sys.stdout.isatty() and click.confirm("Run that now?", True):
            serve.main(flags, standalone_mode=False)


def _program() -> str:
    """How to call us from the user's shell, where the environment may not be activated."""
    ours = Path(sys.executable).with_name("placegraph")
    if shutil.which("placegraph") == str(ours) or not ours.exists():
        return "placegraph"
    return shlex.quote(
        str(ours.relative_to(Path.cwd()) if ours.is_relative_to(Path.cwd()) else ours)
    )
