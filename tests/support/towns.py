"""A generated town whose users upload every day, and what happens there."""

from datetime import date, timedelta
from random import Random

from .meanings import crowd

JUNE = date(2020, 6, 1)


def on(day, users, tags, **fields):
    """A crowd, so many days after JUNE or on that date."""
    when = JUNE + timedelta(day) if isinstance(day, int) else day
    return crowd(users, tags, seed=str(when), taken=f"{when}T12:00:00", **fields)


def everyday(days=range(-100, 100), users=3, **fields):
    random = Random(0)
    tags = [("orvanek", 0.7), ("river", 0.4), "street"]
    return [
        row
        for day in days
        for row in on(day, random.sample(range(1000, 1300), users), tags, **fields)
    ]
