"""Names for the categories: the first WordNet name of each ImageNet-1k class."""

from functools import cache
from importlib.resources import files


@cache
def category_names() -> list[str]:
    return files(__package__).joinpath("category_names.txt").read_text().splitlines()
