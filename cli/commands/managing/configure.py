import click
from msgspec.structs import asdict

from ....inference.networks.classifier import model_name
from ....refresh.loop import settle
from ...changing import changed_store
from ...output import Progress, note, print_json, print_table
from ...settings import Group, Settings, json_flag, with_settings


@click.command(short_help="Show or change the store's thresholds and model.")
@json_flag
@with_settings(Group.MODEL, Group.THRESHOLDS, Group.KAFKA)
def configure(settings: Settings, as_json: bool) -> None:
    """Show the store's settings, or change its thresholds or its model.

    New thresholds take effect in one whole version, while the stream runs. A new model applies
    to photos classified from now on: stored categories stay.

    \b
    placegraph configure --min-users 10 --min-uniformity 0.6
    placegraph configure --model timm/resnet50.a1_in1k
    """
    with changed_store(settings) as store:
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
