import click
from msgspec.structs import asdict

from ....inference.networks.classifier import model_name
from ....refresh.settling import settle
from ....state.photos.expiry import photos_past
from ...changing import changed_store
from ...output import Progress, note, plural, print_json, print_table
from ...settings import Group, Settings, json_flag, with_settings


@click.command(short_help="Show or change the store's thresholds and model.")
@click.option("--yes", is_flag=True, help="Do not ask before --retention-days deletes photos.")
@json_flag
@with_settings(Group.MODEL, Group.THRESHOLDS, Group.KAFKA)
def configure(settings: Settings, yes: bool, as_json: bool) -> None:
    """Show the store's settings, or change its thresholds or its model.

    New thresholds take effect in one whole version, while the stream runs. A new model applies
    to photos classified from now on: stored categories stay.

    \b
    placegraph configure --min-users 10 --min-uniformity 0.6
    placegraph configure --retention-days 365
    placegraph configure --model timm/resnet50.a1_in1k
    """
    with changed_store(settings) as store:
        days = settings.method.get("retention_days", 0)
        if days > 0 and not yes and (photos := photos_past(store, days)):
            question = f"That deletes {plural(photos, 'photo')} for good. Go on? (--yes says so.)"
            click.confirm(question, abort=True, err=True)
        if settings.method:
            store.change_thresholds(settings.method)
        if settings.model and model_name(settings.model) != store.model():
            store.change_model(model_name(settings.model))
            note("Now restart Triton, or workers that classify in process, with this model.")
        if settings.method or settings.model:
            with Progress("Republishing"):
                settle(store)
        values = {"model": store.model(), "shards": store.settings.shards, **asdict(store.method)}
    if as_json:
        print_json(values)
    else:
        print_table((name.replace("_", "-"), value or "none") for name, value in values.items())
