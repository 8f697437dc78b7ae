"""What choosing example pictures costs `serve`, on the generated year with a link on each photo.

No image is fetched.
"""

import statistics
import time
import tracemalloc
from pathlib import Path

from placegraph.inference.images.policy import FetchPolicy
from placegraph.state.graph.published import read_snapshot
from placegraph.web.pictures.candidates import Candidates
from placegraph.web.pictures.choice import best_first
from placegraph.web.pictures.thumbnails import Sources

from .generator import UPLOADS, USERS, Year
from .life import Figures
from .rig import Rig, scratch, table, write_file

_HOST = "photos.example.org"


def run(_: Path, uploads: int = UPLOADS) -> None:
    rows = Year().uploads(uploads, max(1, USERS * uploads // UPLOADS))
    linked = (row | {"image": f"https://{_HOST}/{row['id']}.jpg"} for row in rows)
    with scratch() as folder, Rig("pictures") as rig:
        rig.run("ingest", write_file(folder / "year.jsonl", linked))
        table("Example pictures", ["", ""], _costs(rig))


def _costs(rig: Rig) -> Figures:
    concepts = read_snapshot(rig.store).concepts
    yield "photos, concepts", f"{rig.photos():,}, {len(concepts):,}"
    candidates = Candidates(rig.connection, rig.store.prefix, Sources(FetchPolicy(), [_HOST]).allow)
    began, cpu = time.monotonic(), time.process_time()
    list(candidates.renew(concepts))
    cpu, seconds = time.process_time() - cpu, time.monotonic() - began
    yield "a walk without its rests", f"{seconds:.1f} s, {cpu:.1f} s of CPU"
    times = []
    leaders = [tag for tag, concept in concepts.items() if not concept.same_as]
    for tag in sorted(leaders, key=lambda tag: -concepts[tag].users)[:200]:
        began = time.monotonic()
        best_first(candidates.of(tag, concepts[tag]), concepts[tag])
        times.append(1000 * (time.monotonic() - began))
    yield (
        "choosing for a request: median, most",
        f"{statistics.median(times):.1f}, {max(times):.1f} ms",
    )
    tracemalloc.start()
    list(candidates.renew(concepts))
    yield (
        "memory: kept, peak",
        "{:.0f}, {:.0f} MB".format(*(n / 1e6 for n in tracemalloc.get_traced_memory())),
    )
