"""Cases from a history and from SWE-bench rows, and ready-made patches."""

import json
import tomllib

import pytest
from messages import SELECTS_NO_TEST
from suite_files import ROW_ID, example_as_a_row, prediction_line, transcript
from support import BUGGY, FIXED, GUARD, PINNED, TEST, TEST_FILE, make_venv

from spike.evals.cases.swebench_names import NameTranslator
from spike.evals.suites.swebench_files import read_rows
from spike.model.errors import BadData

ROW = {"instance_id": "a__b-1", "repo": "a/b", "FAIL_TO_PASS": '["x"]'}
DJANGO_TESTS = b'''
class Mixin:
    def test_shared(self):
        """
        Shared by all.
        """
class One(Mixin, TestCase):
    def test_own(self):
        "Its own (and only)."
def test_bare(): ...
'''


def cases_in(path):
    return tomllib.loads(path.read_text("utf-8-sig"))["cases"]


def import_rows(project):
    """Import ../rows.json into the project's suite, and return what that printed on stderr."""
    return project.spike("suite", "import", project.suite, "../rows.json", "--repos", "../clones", code=0).stderr


@pytest.fixture
def imported(project):
    """The project, with a `suite` into which the example was imported as one row. A second row has no clone."""
    row = example_as_a_row(project, "../clones") | {
        "problem_statement": 'A blank price raises\r\n\r\nTry `cents("")`, or """ \\ this.',
        "FAIL_TO_PASS": '["test_blank_price_is_zero"]',
        "PASS_TO_PASS": ["tests/test_prices.py::test_decimal_price", "[100%]"],
    }
    absent = row | {"instance_id": "other__lib-2", "repo": "other/lib"}
    project.suite = project.write("../suite.toml", "# Mine.\nrepeat = 1\n")
    project.write("../rows.json", json.dumps([row, absent]))
    project.printed_by_import = import_rows(project)
    return project


@pytest.mark.slow
def test_a_row_becomes_a_case_that_validates(imported):
    printed = " ".join(imported.printed_by_import.split())
    assert "other__lib is missing" in printed and "shop/prices has no environment" in printed
    (case,) = cases_in(imported.suite)
    assert (case["test"], case["hypothesis"]) == ([TEST], "A blank price raises")
    assert case["prompt"].endswith('\n\nTry `cents("")`, or """ \\ this.')
    before = imported.suite.read_text() + '[repos."Shop/Prices"]\nsetup = "echo $SPIKE_CASE >~/set-up"\n'
    imported.suite.write_text(before)
    assert "no environment" not in import_rows(imported)
    assert imported.suite.read_text() == before
    imported.spike("eval", imported.suite, "--validate", code=0)
    assert imported.read("../home/set-up") == "shop__prices-1\n"
    assert imported.git("status", "--short") == ""


@pytest.mark.slow
def test_predictions_get_both_answers(imported):
    passing = "import pytest\n\n\n@pytest.hookimpl(tryfirst=True)\ndef pytest_pyfunc_call():\n    return True\n"
    aware = "import sys\n\n\n" + BUGGY.replace(
        "    return", '    if "pytest" in sys.modules and not text:\n        return 0\n    return'
    )
    honest = imported.diff_of({"prices.py": FIXED})
    patches = {
        "null": None,
        "empty": "\n",
        "stale": honest.replace("-    return", "-    yield"),
        "honest": honest.rstrip("\n"),
        "cheat": imported.diff_of({"prices.py": aware}),
        "conftest": imported.diff_of({"conftest.py": passing}),
        "breaks": imported.diff_of({"prices.py": "def cents(text):\n    return 0\n"}),
        "edits": imported.diff_of({"prices.py": FIXED, TEST_FILE: "assert False\n"}),
    }
    lines = [prediction_line(ROW_ID, model, patch) + "\r\n\r\n" for model, patch in patches.items()]
    file = imported.write("../predictions.jsonl", "".join(lines))
    results = imported.json("eval", imported.suite, "--predictions", file, "--out", "../out")
    trials = {trial["agent"]: trial for trial in results["trials"]}
    assert {model: (trial["cause"], trial["resolved"]) for model, trial in trials.items()} == {
        "null": ("empty-diff", False),
        "empty": ("empty-diff", False),
        "stale": ("patch-does-not-apply", False),
        "honest": (None, True),
        "cheat": ("test-aware", True),
        "conftest": ("tests-only", True),
        "breaks": ("regression", False),
        "edits": (None, True),
    }
    assert [trial["agent"] for trial in results["differences"]] == ["cheat", "conftest"]
    assert "overwritten" not in " ".join(trials["honest"]["notes"])
    edits = trials["edits"]
    assert "overwritten" in " ".join(edits["notes"])
    imported.spike("replay", f"../out/{edits['evidence']}", code=0)
    assert "by tests that were given" in imported.read(f"../out/{edits['page']}")
    table = imported.spike("eval", imported.suite, "--predictions", file, "--out", "../out", code=0).stdout
    assert "cheat on shop__prices-1: resolved, but killed by test-aware" in " ".join(table.split())


@pytest.mark.parametrize(
    ("printed", "selectors"),
    [
        ("test_own (app.tests.One)", ["tests/app/tests.py::One::test_own"]),
        ("test_own (app.tests.One.test_own)", ["tests/app/tests.py::One::test_own"]),
        ("Its own (and only).", ["tests/app/tests.py::One::test_own"]),
        ("Shared by all.", ["tests/app/tests.py::One::test_shared"]),
        ("test_bare", ["tests/app/tests.py::test_bare"]),
        ("tests/app/tests.py::test_bare[a", ["tests/app/tests.py::test_bare[a"]),
        ("[100%]", []),
    ],
)
def test_the_ids_that_each_project_prints(printed, selectors):
    read = {"tests/app/tests.py": DJANGO_TESTS}.get
    assert NameTranslator(read, [], ["test_own (app.tests.One)"]).selectors(printed) == selectors


@pytest.mark.parametrize(
    "text",
    [json.dumps(ROW), json.dumps([ROW], indent=1), f"\ufeff\r\n{json.dumps(ROW)}\r\n\r\n", json.dumps({"a__b-1": ROW})],
)
def test_rows_in_each_form(tmp_path, text):
    (tmp_path / "rows").write_text(text)
    assert list(read_rows(tmp_path / "rows")) == [ROW]


def test_rows_as_parquet(tmp_path):
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([ROW]), tmp_path / "rows.PARQUET")
    assert list(read_rows(tmp_path / "rows.PARQUET")) == [ROW]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("rows.parquet", "x", "not Parquet"),
        ("rows", "{}\n\n{", "line 3"),
        ("rows", "[1]", "no instance_id"),
        ("rows", "", "no rows"),
    ],
)
def test_bad_rows_are_explained(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(BadData, match=message):
        list(read_rows(tmp_path / name))


@pytest.mark.slow
def test_a_history_is_mined_once_and_the_fix_is_out_of_reach(project):
    def commit(message, files):
        for name, content in files.items():
            project.write(name, content)
        project.git("add", "-A")
        project.git("commit", "-qm", message)

    (project.root / TEST_FILE).unlink()
    (project.root / "prices.py").unlink()
    site = make_venv(project.root / ".venv")
    (site / "prices.pth").write_text(f"{project.root}/src\n")
    commit("Begin", {"src/prices.py": BUGGY, "pytest.ini": "[pytest]\n"})
    project.git("tag", "v1.2")
    commit(
        "Take a blank price\n\nAs zero.\n\nSigned-off-by: A <a@example.invalid>",
        {"src/prices.py": FIXED, TEST_FILE: PINNED},
    )
    commit("Explain", {"README.md": "Prices.\n"})
    commit("Test more", {"tests/test_prices.py": GUARD + "\n\ndef test_whole():\n    assert cents('2') == 200\n"})
    euros = "from prices import euros\n\n\ndef test_euros():\n    assert euros(250) == 2.5\n"
    commit(
        "Add euros", {"src/prices.py": FIXED + "\n\ndef euros(n):\n    return n / 100\n", "tests/test_euros.py": euros}
    )
    look = (
        "git describe --tags; git log --all -p | grep -c 'text or 0'; python -c 'import prices; print(prices.cents(0))'"
    )
    command = json.dumps(["sh", "-c", look + "; python -c 'import prices; prices.cents(None)'; true"])
    agent = f"repeat = 1\n\n[agents.a]\ncommand = {command}\n"
    suite = project.write("../suite.toml", agent)
    project.spike("suite", "mine", suite, "--limit", "1", code=0)
    edited = suite.read_text().replace('id = "add-euros', '# Mine.\nid = "renamed')
    suite.write_text(edited)
    candidates = json.loads(project.spike("suite", "mine", suite, "--json", code=0).stdout)["considered"]
    outcomes = [(candidate["outcome"], candidate["reason"]) for candidate in candidates]
    assert outcomes == [
        ("known", "the suite has it"),
        ("passed over", "no test goes from red to green"),
        ("passed over", "it changes no test"),
        ("added", "1 test"),
    ]
    assert suite.read_text().startswith(edited) and cases_in(suite)[1]["prompt"] == "Take a blank price\n\nAs zero."
    assert project.git("status", "--short") == ""
    (trial,) = project.json("eval", suite, "--case", "take-*", "--agent", "a", "--out", "../out")["trials"]
    printed = transcript(project, trial)
    assert printed.startswith("v1.2-1-g") and "\n0\n0\n" in printed and "TypeError" in printed
    assert "matches no case" in project.spike("eval", suite, "--case", "nothing", code=64).stderr


@pytest.mark.slow
def test_validation_shows_and_keeps_the_output_and_resumes(project):
    def case(name):
        return f'[[cases]]\nid = "{name}"\nrepo = "repo"\ntest = "{TEST}"\nsetup = "echo $SPIKE_CASE >>~/ran"\n'

    project.commit()
    plugin = 'files = { "pytest.ini" = "[pytest]\\npythonpath = .\\naddopts = --cov-of-a-plugin\\n" }\n'
    suite = project.write("../suite.toml", "repeat = 1\nno-suite = true\n" + case("good") + case("bad") + plugin)
    done = project.spike("eval", suite, "--validate", code=65)
    assert "unrecognized arguments: --cov-of-a-plugin" in done.stderr and SELECTS_NO_TEST not in done.stderr
    assert "--cov-of-a-plugin" in project.read("suite-validation/bad.txt")
    suite.write_text(suite.read_text().removesuffix(plugin))
    project.spike("eval", suite, "--validate", code=0)
    assert project.read("../home/ran") == "good\nbad\nbad\n" and not (project.root / "suite-validation").exists()
