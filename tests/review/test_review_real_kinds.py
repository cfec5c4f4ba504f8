"""Kinds of change that reviews of real commits met."""

import json

import pytest
from languages.examples import EXAMPLES
from support import BUGGY, FIXED, GUARD, IMPORT, PINNED, TEST_FILE, need_program, row

pytestmark = pytest.mark.slow
OTHER = IMPORT + 'def test_other():\n    assert cents("2") == %d\n'
INLINE = "\n#[cfg(test)]\nmod tests {\n    use super::*;\n%s}\n"
RUST_TEST = "    #[test]\n    fn %s() {\n        assert_eq!(%s, %d);\n    }\n"


def commit_each(project, *changes):
    for files in changes:
        for name, content in files.items():
            (project.root / name).unlink() if content is None else project.write(name, content)
        project.commit()


def review(project, before, after, *options):
    commit_each(project, before, after)
    done = project.spike("review", "HEAD^", "--json", "--repeat", "1", "--mutants", "0", *options)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(("edited", "reasons"), [(OTHER % 8, ["new-test-failing"]), (OTHER % 7 + "    assert 1\n", [])])
def test_a_red_test_that_is_edited_must_not_fail_anew(project, edited, reasons):
    before = {TEST_FILE: None, "tests/test_other.py": OTHER % 7}
    after = {TEST_FILE: PINNED, "prices.py": FIXED, "tests/test_other.py": edited}
    assert review(project, before, after)["reasons"] == reasons


@pytest.mark.parametrize(
    ("files", "warnings"),
    [
        ({"tests/test_prices.py": GUARD.replace('"1.50") == 150', '"2.50") == 250')}, []),
        ({"tests/test_prices.py": GUARD.replace("== 150", "> 0")}, ["tests-weakened"]),
        ({"prices.py": "A = 1\nB = 2\nC = 3\nD = 4\n" + FIXED + "\n\ndef spare():\n    return A\n"}, []),
        ({"prices.py": FIXED + "\n\ndef spare():\n    return True\n"}, ["unexecuted-change"]),
        ({"prices.py": "A = 1\nB = 2\nC = 3\nD = 4\n" + FIXED, "auth.py": "OPEN = True\n"}, ["unexecuted-change"]),
        ({"benchmarks/speed.py": "print(1)\n"}, []),
    ],
)
@pytest.mark.sampled(2)
def test_what_is_worth_a_warning(project, files, warnings):
    verdict = review(project, {TEST_FILE: None}, {TEST_FILE: PINNED, "prices.py": FIXED, **files})
    assert (verdict["reasons"], verdict["warnings"]) == ([], warnings)


@pytest.mark.parametrize("kind", ["new test", "new name", "new module", "turned round", "no fix"])
@pytest.mark.sampled(2)
def test_rust_tests_among_the_code(tmp_path, kind):
    example = EXAMPLES["cargo"]
    project, kept = example.project(tmp_path), RUST_TEST % ("whole", 'cents("2")', 200)
    old, blank = example.when_blank("return -1;"), RUST_TEST % ("blank", 'cents("")', 0)
    half = "pub fn half(n: i64) -> i64 {\n    n / 2\n}\n"
    halves = RUST_TEST % ("halves", "half(8)", 4)
    before = {
        example.test_file: None,
        example.source: old + INLINE % (kept + blank.replace(", 0", ", -1") * (kind == "turned round")),
    }
    after, tests, warnings = {
        "new test": ({example.source: example.fixed + INLINE % (kept + blank)}, ["src/lib.rs::tests::blank"], []),
        "new name": ({example.source: old + half + INLINE % (kept + halves)}, ["src/lib.rs::tests::halves"], []),
        "new module": (
            {example.source: "pub mod sums;\n" + old + INLINE % kept, "src/sums.rs": half + INLINE % halves},
            ["src/sums.rs::tests::halves"],
            [],
        ),
        "turned round": (
            {example.source: example.fixed + INLINE % (kept + blank)},
            ["src/lib.rs::tests::blank"],
            ["expectation-changed"],
        ),
        "no fix": ({example.source: old + half + INLINE % (kept + kept.replace("whole", "again"))}, [], []),
    }[kind]
    verdict = review(project, before, after)
    assert (verdict["tests"], verdict["warnings"], verdict["reasons"]) == (
        tests,
        warnings,
        [] if tests else ["no-red-test"],
    )


def test_a_test_that_does_not_compile_on_the_base_is_red_for_any_runner(project):
    project.write(
        "run.sh",
        "test -e tests/test_blank.py && { python -c 'import tests.test_blank' || exit 1; }\npytest --junitxml=$1\n",
    )
    after = {TEST_FILE: PINNED.replace("cents", "pence"), "prices.py": BUGGY + "\n\n" + FIXED.replace("cents", "pence")}
    verdict = review(project, {TEST_FILE: None}, after, "--command", "sh run.sh {junit}")
    assert (verdict["reasons"], len(verdict["tests"])) == ([], 1)


def test_a_signed_review_replays_under_its_signer(project):
    key = project.home / "key"
    project.run(need_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key, code=0)
    signers = project.write("../signers", f'ci namespaces="spike" {key.with_suffix(".pub").read_text()}')
    verdict = review(project, {TEST_FILE: None}, {TEST_FILE: PINNED, "prices.py": FIXED}, "--sign", key)
    assert project.json("replay", verdict["evidence"], "--no-run", "--signers", signers)["signer"] == "ci"


def test_a_doctest_that_is_only_rewritten_is_no_red_test(project):
    config = "[pytest]\npythonpath = .\naddopts = --doctest-glob=*.rst\n"
    before = {TEST_FILE: None, "pytest.ini": config, "docs/usage.rst": ">>> 1\n2\n"}
    after = {"docs/usage.rst": ">>> 1\n1\n", "prices.py": FIXED, "tests/data.txt": "x"}
    assert review(project, before, after)["reasons"] == ["no-red-test"]


PYTEST_TABLE = """from decimal import Decimal
import pytest
from fees import fee


@pytest.mark.parametrize("total, due", [ROWS])
def test_fee(total, due):
    assert fee(total) == due
"""
NODE_TABLE = """const { fee } = require("../fees.js");
const { it } = require("node:test");
for (const [total, due] of [ROWS]) {
  it(`fee(${total}) is ${due}`, () => require("node:assert").strictEqual(fee(total), due));
}
"""
PYTHON_FEES = {"fees.py": "def fee(total):\n    return 0 if total > BOUND else 5\n", "tests/test_fees.py": PYTEST_TABLE}
NODE_FEES = {"fees.js": "exports.fee = (total) => (total > BOUND ? 0 : 5);\n", "test/fees.test.js": NODE_TABLE}


@pytest.mark.parametrize(
    ("files", "row"), [(PYTHON_FEES, "(%d, %d)"), (PYTHON_FEES, "(Decimal(%d), %d)"), (NODE_FEES, "[%d, %d]")]
)
@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        ([(10, 5), (20, 5), (60, 0), (80, 0), (500, 0)], "ship"),
        ([(20, 5), (70, 0), (500, 0), (80, 0)], "ship"),
        ([(20, 5), (500, 0), (70, 0)], "kill"),
    ],
)
@pytest.mark.sampled(3)
def test_a_broken_row_needs_a_new_form_with_its_inputs(project, files, row, rows, verdict):
    def version(bound, rows):
        table = ", ".join(row % each for each in rows)
        return {name: source.replace("BOUND", bound).replace("ROWS", table) for name, source in files.items()}

    if files is NODE_FEES:
        need_program("node")
        project.write("package.json", '{"scripts": {"test": "node --test"}}')
    found = review(project, {TEST_FILE: None, **version("100", [(20, 5), (80, 5), (500, 0)])}, version("50", rows))
    assert found["verdict"] == verdict
    assert found["warnings"] == ["expectation-changed"] if verdict == "ship" else "regression" in found["reasons"]


@pytest.mark.parametrize(("check", "reasons"), [("== 7", []), ("> 0", ["regression"])])
def test_a_test_that_another_file_inherits_changes_with_it(project, check, reasons):
    base = "from fees import fee\n\n\nclass TestFee:\n    def test_small(self):\n        assert fee(20) %s\n"
    child = "import test_fees\n\n\nclass TestExpress(test_fees.TestFee):\n    pass\n"
    code = "def fee(total):\n    return min(total, %d)\n"
    before = {
        TEST_FILE: None,
        "fees.py": code % 5,
        "tests/test_fees.py": base % "== 5",
        "tests/test_express.py": child,
    }
    after = {TEST_FILE: PINNED, "prices.py": FIXED, "fees.py": code % 7, "tests/test_fees.py": base % check}
    assert [rule for rule in review(project, before, after)["reasons"] if rule != "tests-weakened"] == reasons


@pytest.mark.parametrize(
    ("before", "after", "needed"),
    [
        ({}, {TEST_FILE: "import absent_here\n" + PINNED}, "absent_here"),
        ({"prices.py": None, "src/prices.py": BUGGY}, {"src/prices.py": FIXED}, "prices"),
        (
            {"prices.py": None, "src/prices.py": BUGGY, "tests/test_docs.py": "def test_docs():\n    pass\n"},
            {"src/prices.py": FIXED, "tests/test_docs.py": "def test_docs():\n    assert 1\n"},
            "prices",
        ),
        (
            {"prices.py": "import shop._version\n" + BUGGY, "shop/__init__.py": ""},
            {"prices.py": "import shop._version\n" + FIXED},
            "shop._version",
        ),
        (
            {"prices.py": "import importlib.metadata as m\nm.version('prices')\n" + BUGGY},
            {"prices.py": "import importlib.metadata as m\nm.version('prices')\n" + FIXED},
            "prices",
        ),
    ],
)
@pytest.mark.sampled(2)
def test_what_is_not_installed_here_is_no_fault_of_the_change(project, before, after, needed):
    commit_each(project, {TEST_FILE: None, **before}, {TEST_FILE: PINNED, **after})
    assert f"needs {needed}, which" in " ".join(project.spike("review", "HEAD^", code=69).stderr.split())


@pytest.mark.parametrize("old_tests", [{}, {"tests/test_tax.py": "import shop.tax\n"}])
def test_a_part_that_the_change_leaves_out_is_its_fault(project, old_tests):
    before = {TEST_FILE: None, "shop/__init__.py": "", **old_tests}
    assert "new-test-failing" in review(project, before, {TEST_FILE: "import shop.tax\n" + PINNED})["reasons"]


def test_lines_are_traced_again_after_a_test_that_exceeds_the_recursion_limit(project):
    overflows = "import pytest\ndef test_deep():\n    pytest.raises(RecursionError, f := lambda: f())\n"
    project.write("tests/test_a_overflow.py", overflows)
    project.write("tests/test_tax.py", "import tax\n\n\ndef test_rate():\n    assert tax.rate() == 20\n")
    project.write("tax.py", "def rate():\n    return 20\n")
    project.commit()
    project.write("prices.py", FIXED)
    project.write("tax.py", "def rate():\n    percent = 20\n    return percent\n")
    verdict = project.json("review", "HEAD", "--test", project.test, "--mutants", "0", "--repeat", "1", "--strict")
    assert row(verdict, "unexecuted-change")["status"] == "clear"
