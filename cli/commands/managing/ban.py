import click

from ....refresh.settling import settle
from ....state.photos.user_data import ban_user
from ...changing import changed_store
from ...output import Progress, plural, print_json
from ...rows import check_user
from ...settings import Group, Settings, json_flag, with_settings


@click.command(short_help="Keep a user's photos from counting, or lift such a ban.")
@click.argument("user", callback=check_user)
@click.option("--lift", is_flag=True, help="Let their photos count again.")
@json_flag
@with_settings(Group.KAFKA)
def ban(settings: Settings, user: str, lift: bool, as_json: bool) -> None:
    """Keep all of a user's photos from counting, past and future, until the ban is lifted.

    The photos stay stored, and their edits and deletes still apply. It returns once a version
    without them is out.

    \b
    placegraph ban spammer42
    placegraph ban --lift spammer42
    """
    with changed_store(settings) as store, Progress("Republishing"):
        photos = ban_user(store, user, not lift)
        settle(store, wait_for_exact=False)
    if as_json:
        print_json({"banned": not lift, "photos": photos})
    else:
        state = "is not banned" if lift else "is banned"
        click.echo(f"The user, who has {plural(photos, 'photo')}, {state}.")
