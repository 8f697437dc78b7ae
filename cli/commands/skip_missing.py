import click

from ...state.floor import jump_to
from ..settings import Group, Settings, with_settings
from ..wiring import opened_cluster, opened_store


@click.command(short_help="Give up on events that are gone for good.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@with_settings(Group.KAFKA)
def skip_missing(settings: Settings, yes: bool) -> None:
    """Give up on events that neither Redis nor Kafka has, so that workers can go on.

    Deletes and erasures among them are lost too. Send those again, and ingest a fresh dump.

    \b
    placegraph skip-missing
    """
    with opened_store(settings) as store, opened_cluster(settings) as cluster:
        from ...streams.resume import EventsMissing, describe_gap, resume_offsets

        try:
            resume_offsets(store, cluster)
        except EventsMissing as missing:
            for partition, gap in missing.gaps.items():
                click.echo(f"Missing: {describe_gap(partition, *gap)}")
            if not yes:
                click.confirm("Go on without these events?", abort=True, err=True)
            firsts = {partition: extent.first for partition, (_, extent) in missing.gaps.items()}
            cluster.forget_commits(firsts)
            jump_to(store, firsts)
            click.echo("Workers will go on from the oldest events that Kafka has.")
        else:
            click.echo("Nothing is missing.")
