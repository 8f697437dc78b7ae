from guards import GUARDS, ROOT


def test_the_list_of_guards_matches_the_code_and_the_tests():
    tests = "".join(path.read_text() for path in (ROOT / "tests").glob("*/test_*.py"))
    for guard in GUARDS:
        assert (ROOT / guard.file).read_text().count(guard.code) == 1, guard.trap
        assert tests.count(f"def {guard.test}") == 1, guard.trap
