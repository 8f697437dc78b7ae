import pytest

from guards import GUARDS, ROOT, Guard, judge


def test_the_list_of_guards_matches_the_code_and_the_tests():
    tests = "".join(path.read_text() for path in (ROOT / "tests").glob("*/test_*.py"))
    for guard in GUARDS:
        assert (ROOT / guard.file).read_text().count(guard.code) == 1, guard.trap
        assert tests.count(f"def {guard.test}") == 1, guard.trap


@pytest.mark.parametrize(
    ("claim", "verdict"), [("== 1000", "caught"), ("> 0", "MISSED"), ("== 7", "BROKEN")]
)
def test_a_guard_is_caught_only_by_a_test_that_passes_with_it(tmp_path, claim, verdict):
    (tmp_path / "test_it.py").write_text(
        "from placegraph.concepts.method import CATEGORY_COUNT\n"
        f"def test_the_count(): assert CATEGORY_COUNT {claim}\n"
    )
    guard = Guard("", "concepts/method.py", "COUNT = 1000", "COUNT = 999", "test_the_count")
    assert judge(guard, tmp_path) == verdict
