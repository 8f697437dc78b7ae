import click
from msgspec.structs import asdict

from ....concepts.descriptions import describe
from ....concepts.errors import PlacegraphError
from ....concepts.graph import Concept, Counts, Requirement, judge, requirements
from ....concepts.tags import normalize_tag
from ....inference.categories import category_names
from ....state.graph.published import read_described
from ....state.reader import GraphReader
from ....state.store import Store
from ...output import plural, print_json, print_table
from ...settings import Settings, json_flag, with_settings
from ...showing import meaning_rows, place_rows
from ...stores import opened_store

_JUDGED = {"users", "photos", "area_users", "locality", "geospatial", "classified", "uniformity"}
_JUDGED |= {"visual", "categories"}


@click.command(short_help="Show one tag's evidence.")
@click.argument("tag")
@json_flag
@with_settings()
def show(settings: Settings, tag: str, as_json: bool) -> None:
    """Show one tag's evidence, and which threshold it missed by how much.

    \b
    placegraph show "Golden Gate"
    """
    with opened_store(settings) as store:
        tag, counts = _find(store, tag)
        reader = GraphReader(store.connection.client, store.prefix)
        concepts, entropy = read_described(store, tag), reader.entropy(tag)
    published = concepts.get(tag)
    is_blocked = tag in store.settings.blocklist
    needs = requirements(counts, store.method)
    concept = judge(counts, store.method)
    if as_json:
        judged = {name: getattr(concept, name) for name in _JUDGED}
        fields = asdict(published) | judged if published else asdict(concept) | {"role": None}
        state = {"published": published is not None, "blocked": is_blocked, "entropy": entropy}
        print_json({"tag": tag, **state, **fields, "requirements": needs})
        return
    click.echo(f"{tag}: {plural(counts.users, 'user')}, {plural(counts.photos, 'photo')}")
    if published:
        click.echo(describe(tag, concepts) + "\n")
        print_table(meaning_rows(published))
    for kind, theirs in needs.items():
        click.echo(f"\n{kind.capitalize()}: {'yes' if getattr(concept, kind) else 'no'}")
        rows = list(map(_describe_need, theirs))
        if kind == "visual" and entropy is not None:
            rows.append(("region entropy", f"{entropy:.2f}", "(bits: the lower, the more visual)"))
        print_table(rows, indent="  ")
    click.echo()
    print_table(_details(counts, concept, published, is_blocked))


def _find(store: Store, text: str) -> tuple[str, Counts]:
    """A tag as published comes first, since normalising it again could change it."""
    tag = normalize_tag(text)
    if not tag:
        raise PlacegraphError(
            f"{text!r} is not a tag: it has no letter or number, or is a machine tag."
        )
    for candidate in (text, tag):
        if (counts := store.counts(candidate)).photos:
            return candidate, counts
    raise PlacegraphError(f"No live photo has the tag {tag!r}.")


def _describe_need(need: Requirement) -> tuple[str, str, str]:
    short = "" if need.met else f", short by {_number(need.needed - need.value)}"
    return need.measure, _number(need.value), f"(needs {_number(need.needed)}{short})"


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:,.3f}".rstrip("0").rstrip(".")


def _details(
    counts: Counts, concept: Concept, published: Concept | None, is_blocked: bool
) -> list[tuple[str, str]]:
    rows = [("Users by area", " ".join(map(str, counts.area_users)))]
    if concept.categories:
        for row, category in enumerate(concept.categories):
            share = counts.categories[category] / counts.classified
            rows.append(
                (
                    "" if row else "Categories",
                    f"{share:4.0%}  {category_names()[category]} ({category})",
                )
            )
    if published is None:
        due = concept.geospatial or concept.visual
        return [
            *rows,
            ("Published", "no: it is blocked" if is_blocked else "not yet" if due else "no"),
        ]
    links = {
        "Represents": published.represents,
        "Tagged with": [f"{other.tag} ({other.users})" for other in published.related],
    }
    rows += [(label, ", ".join(tags)) for label, tags in links.items() if tags]
    return rows + place_rows(published)
