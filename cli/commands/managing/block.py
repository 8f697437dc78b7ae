import click

from ....concepts.errors import PlacegraphError
from ....concepts.tags import normalize_tag
from ....refresh.loop import settle
from ...changing import changed_store
from ...output import Progress, print_json
from ...settings import Group, Settings, json_flag, with_settings


@click.command(short_help="Keep tags from ever being published.")
@click.argument("tags", metavar="[TAG]...", nargs=-1)
@click.option("--remove", is_flag=True, help="Take these tags off the list.")
@json_flag
@with_settings(Group.KAFKA)
def block(settings: Settings, tags: tuple[str, ...], remove: bool, as_json: bool) -> None:
    """Keep tags from ever being published, and print the block list.

    It returns once a version without them is out. Their photos still count for other tags.

    \b
    placegraph block "Jane Doe" nsfw
    placegraph block --remove nsfw
    """
    for text in tags:
        if not normalize_tag(text):
            raise PlacegraphError(f"{text!r} is not a tag. Nothing was changed.")
    # A tag as published may not be its own normal form, so that spelling counts too.
    spellings = {*map(normalize_tag, tags)}
    with changed_store(settings) as store:
        if tags:
            spellings |= {text for text in tags if store.counts(text).photos}
            store.change_blocked(**{"remove" if remove else "add": spellings})
            with Progress("Republishing"):
                settle(store)
        blocked = sorted(store.settings.blocked)
    if as_json:
        print_json(blocked)
    else:
        click.echo("\n".join(blocked) or "No tag is blocked.")
