import time
from types import SimpleNamespace

from placegraph.concepts.errors import PlacegraphError
from placegraph.web.view import View


def test_a_new_version_derives_only_what_is_in_use():
    def view():
        empty = SimpleNamespace(version=None, concepts={}, totals=None)
        return View(empty, PlacegraphError("It has no model."))

    first, second, third = view(), view(), view()
    assert first.search is first.search
    second.derive_like(first, time.monotonic())
    assert list(second.derived.values()) == [second.search]
    third.derive_like(second, time.monotonic() + 60)
    assert third.derived == {}
