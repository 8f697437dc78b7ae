"""Names for the categories: the first WordNet name of each ImageNet-1k class."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files


@cache
def category_names() -> list[str]:
    return files(__package__).joinpath("category_names.txt").read_text().splitlines()


def names_of(categories: Iterable[int]) -> list[str]:
    return [category_names()[category] for category in categories]
