import click

from ....concepts.blocklist import WILDCARD, Blocklist, normalize_pattern
from ....concepts.errors import PlacegraphError
from ....refresh.settling import settle
from ....state.graph.published import read_tags
from ....state.store import Store
from ...changing import changed_store
from ...output import Progress, note, plural, print_json
from ...settings import Group, Settings, json_flag, with_settings

_MOST_NAMED = 20


@click.command(short_help="Keep tags from ever being published.")
@click.argument("tags", metavar="[TAG]...", nargs=-1)
@click.option("--remove", is_flag=True, help="Take these off the list.")
@json_flag
@with_settings(Group.KAFKA)
def block(settings: Settings, tags: tuple[str, ...], remove: bool, as_json: bool) -> None:
    """Keep tags from ever being published, and print the block list.

    A * stands for any letters. It returns once a version without them is out. Their photos still
    count for other tags.

    \b
    placegraph block "Jane Doe" nsfw
    placegraph block "buy*pills*"
    placegraph block --remove nsfw
    """
    for text in tags:
        if not normalize_pattern(text):
            raise PlacegraphError(f"{text!r} is not a tag or a pattern. Nothing was changed.")
    # A tag as published may not be its own normal form, so that spelling counts too.
    entries = {*map(normalize_pattern, tags)}
    with changed_store(settings) as store:
        if tags:
            entries |= {text for text in tags if store.counts(text).photos}
            if not remove:
                _note_matches(store, Blocklist([one for one in entries if WILDCARD in one]))
            store.change_blocked(**{"remove" if remove else "add": entries})
            with Progress("Republishing"):
                settle(store, wait_for_exact=False)
        blocked = sorted(store.settings.blocked)
    if as_json:
        print_json(blocked)
    else:
        click.echo("\n".join(blocked) or "No tag is blocked.")


def _note_matches(store: Store, patterns: Blocklist) -> None:
    """A pattern may catch more than was meant."""
    if patterns.entries:
        matched = [tag for tag in read_tags(store) if tag in patterns]
        named = ", ".join(matched[:_MOST_NAMED]) + ", …" * (len(matched) > _MOST_NAMED)
        note(f"This retires {plural(len(matched), 'concept')}{': ' if matched else '.'}{named}")
