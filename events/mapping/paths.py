"""JMESPath expressions, which reach into a row's lists and objects, even those written as text."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import jmespath
from jmespath import functions
from jmespath.visitor import TreeInterpreter

from ..parsing import InvalidEvent
from .literals import from_literal, is_empty, is_set

ABSENT: Any = object()


class _Functions(functions.Functions):
    """JMESPath has no arithmetic, and some degrees are stored as whole numbers."""

    @functions.signature({"types": []})
    def _func_e6(self, value: Any) -> float | None:
        return None if is_empty(value) else float(value) / 1e6

    @functions.signature({"types": []})
    def _func_e7(self, value: Any) -> float | None:
        return None if is_empty(value) else float(value) / 1e7


class _Interpreter(TreeInterpreter):
    def visit_and_expression(self, node: Any, value: Any) -> Any:
        """To JMESPath 0 and "false" are true, so `is_deleted && 'delete'` would delete all."""
        condition, result = node["children"]
        return is_set(self.visit(condition, value)) and self.visit(result, value)


_INTERPRETER = _Interpreter(jmespath.Options(custom_functions=_Functions()))
"""jmespath's `search` makes one for each call, which doubles its cost."""


def follow(path: str, row: Mapping[str, Any]) -> Any:
    """ABSENT if it leads nowhere, unless it starts from an empty value, or a filter passes none."""
    if (compiled := _compile(path)) is None:
        return ABSENT
    tree, names = compiled
    starts = {name: from_literal(row[name]) for name in names if name in row}
    try:
        found = _INTERPRETER.visit(tree, {**row, **starts})
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InvalidEvent("field", f"{path} cannot be worked out: {error!s:.200}") from None
    if tree["type"] == "multi_select_list":  # [a, b], of which some cells are empty
        found = [one for one in found if not is_empty(one)]
    if found is False and not starts:  # a condition on a column that the row lacks
        return ABSENT
    if found is None or found == []:
        is_filtered = found == [] and "[?" in path
        return found if is_filtered or (starts and all(map(is_empty, starts.values()))) else ABSENT
    return found


@lru_cache(maxsize=256)
def _compile(path: str) -> tuple[Any, set[str]] | None:
    """With the names in it. None for a name that is no path, such as `Photo ID`."""
    try:
        tree = jmespath.compile(path).parsed
    except ValueError:
        return None
    return tree, set(_names(tree))


def _names(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        yield from [node["value"]] if node["type"] == "field" else ()
        for child in node["children"]:
            yield from _names(child)
