"""Predictions: applied and resolved as SWE-bench does, and guarded beyond the row."""

import json
import shutil
import tracemalloc

import pytest
from suite_files import ROW_ID, example_as_a_row, prediction_line
from support import BUGGY, FIXED, GUARD, PINNED, TEST, need_program

from spike.evals.suites.swebench_files import read_predictions
from spike.evals.suites.swebench_rules import is_resolved
from spike.evals.suites.swebench_rules import tests_meant as meant_by  # or pytest would collect it
from spike.evals.trials.applying import DoesNotApply, as_an_exact_diff
from spike.git.objects import ObjectStore
from spike.system.files import first_failure

TWINS = "def half(x):\n    x = int(x)\n    return x // 2\n\n\ndef size(x):\n    x = int(x)\n    y = x\n    return y\n"
SIZES_HEADER = "--- a/sizes.py\n+++ b/sizes.py\n"
HUNK = "@@ -6,4 +6,5 @@\n def size(x):\n     x = int(x)\n     y = x\n+    y = abs(y)\n     return y\n"
STALE_HUNK = HUNK.replace(" y = x\n", " y = x  # stale\n")
HUNKS_WITHOUT_CONTEXT = "@@ -8,0 +9 @@\n+    y = abs(y)\n@@ -9 +10 @@\n-    return y\n+    return y\n"
EDIT_TO_THE_TEST = "--- a/test_old.py\n+++ b/test_old.py\n@@ -1 +1 @@\n-old\n+mine\n"
RENAMING_TEST_PATCH = (
    b"diff --git a/test_old.py b/test_new.py\nsimilarity index 100%\nrename from test_old.py\nrename to test_new.py\n"
)


def exact_diff(project, patch):
    """Apply a prediction to a project whose test patch has renamed test_old.py."""
    need_program("patch")
    project.write("sizes.py", TWINS)
    project.write("test_new.py", "old\n")
    project.commit()
    store = ObjectStore(project.root / ".git", project.root)
    tree = project.git("rev-parse", "HEAD^{tree}").strip()
    return as_an_exact_diff(store, tree, patch.encode(), RENAMING_TEST_PATCH, test_files=[])


@pytest.mark.parametrize(
    ("patch", "note"),
    [
        (SIZES_HEADER + HUNK, None),
        (SIZES_HEADER + STALE_HUNK, "needed fuzz 3"),
        (SIZES_HEADER + HUNKS_WITHOUT_CONTEXT, "`patch` applies it"),
        (SIZES_HEADER + HUNK + EDIT_TO_THE_TEST, "edits to test_old.py were overwritten"),
        (SIZES_HEADER + STALE_HUNK + EDIT_TO_THE_TEST, "edits to test_old.py were overwritten"),
    ],
)
def test_a_patch_is_applied_as_the_benchmark_does(project, patch, note):
    exact = exact_diff(project, patch)
    project.run("git", "apply", stdin=exact.diff.decode(), code=0)
    assert project.git("status", "--short") == " M sizes.py\n"
    assert project.read("sizes.py") == TWINS.replace("    return y", "    y = abs(y)\n    return y")
    if note:
        assert note in " ".join(exact.notes)
    else:
        assert exact.notes == []


def test_a_patch_with_a_wrong_count_of_lines_does_not_apply(project):
    with pytest.raises(DoesNotApply, match="does not apply"):
        exact_diff(project, SIZES_HEADER + HUNK.replace("6,4", "6,9"))


@pytest.mark.parametrize(
    ("listed", "test"),
    [("t::a[/c.txt]", "t::a[/b/c.txt]"), ("t::a[x", "t::a[x y]"), ("t::a[1-on]", "t::a[MouseButton.LEFT-on]")],
)
def test_an_id_that_the_benchmark_rewrote(listed, test):
    assert meant_by([listed, "t::b"], [test, "t::a[z]"]) == {listed: [test], "t::b": []}


@pytest.mark.parametrize(
    ("outcome", "is_kept"), [("skipped", True), ("xfailed", True), ("failed", False), ("absent", False)]
)
def test_what_counts_as_kept(outcome, is_kept):
    assert is_resolved({"t::red": "passed"}, ["t::old"], {"t::old": outcome}) is is_kept
    assert not is_resolved({"t::red": "skipped"}, [], {})


def write_row_and_suite(project, tests=PINNED, top=""):
    """Write the example as the one row of ../rows.json, and return the path of a suite that has no case yet."""
    row = example_as_a_row(project, "../repos", tests, fix=FIXED.replace("text or 0", "text.strip() or 0"))
    row["problem_statement"] = "Half an emoji: \ud83d"
    row["FAIL_TO_PASS"] = [TEST]
    row["PASS_TO_PASS"] = ["tests/test_prices.py::test_decimal_price"]
    project.write("../rows.json", json.dumps(row))
    return project.write("../suite.toml", "repeat = 1\nnearby = 0\n" + top)


def judge(project, suite, files_by_model, *options):
    """Import the row, and judge each model's files as its prediction. Returns all that the eval printed."""
    project.spike("suite", "import", suite, "../rows.json", code=0)
    lines = [prediction_line(ROW_ID, model, project.diff_of(files)) for model, files in files_by_model.items()]
    file = project.write("../predictions.jsonl", "\n".join(lines))
    done = project.spike("eval", suite, "--predictions", file, "--out", "../out", *options, code=0)
    return done.stdout + done.stderr


def judged_trials(project):
    return json.loads(project.read("../out/results.json"))["trials"]


@pytest.mark.slow
def test_a_resolved_patch_is_killed_for_what_the_row_leaves_out(project):
    counting = (
        "import os, prices\nprint(prices.cents.__code__.co_names, file=open(os.path.expanduser('~/runs'), 'a'))\n"
    )
    project.write("tests/test_prices.py", counting + GUARD)
    project.write("till.py", "from prices import cents\n\ndef refund(text):\n    return -cents(text)\n")
    project.write("tests/test_till.py", "from till import refund\n\ndef test_back():\n    assert refund('-2') == 200\n")
    project.write("tests/test_other.py", "import os\nos.mkdir(os.path.expanduser('~/unrelated'))\n")
    suite = write_row_and_suite(project, PINNED + '\n\ndef test_spaces():\n    assert cents(" ") == 0\n')
    right = FIXED.replace("text or 0", "text.lstrip() or 0")
    rewritten = {"prices.py": right.replace("* 100", "* 10"), "tests/test_prices.py": GUARD.replace("150", "15")}
    patches = {
        "org/right": {"prices.py": right},
        "half \ud83d\n::error::": {"prices.py": FIXED},
        "far": {"prices.py": right.replace("round(", "abs(round(").replace("100)", "100))")},
        "rewrites": rewritten,
    }
    printed = judge(project, suite, patches, "--no-sandbox")  # so that the runs can be counted in ~
    trials = judged_trials(project)
    answers = [(trial["resolved"], trial["cause"]) for trial in trials]
    assert answers == [(True, None), (True, "reference-test-failing"), (True, "regression"), (True, "tests-weakened")]
    assert "tests/test_till.py::test_back failed" in trials[2]["detail"] and not (project.home / "unrelated").exists()
    assert len({project.read(f"../out/{trial['evidence']}/runs/baseline.json") for trial in trials}) == 1
    # GitHub Actions would take such a line for a command.
    assert not [line for line in printed.splitlines() if line.strip().startswith("::")]

    runs = project.read("../home/runs").splitlines()
    assert sum("'strip'" in names for names in runs) == 2  # the reference: once, and once more to see it steady
    report = json.loads(project.read("../out/org__right.spike.json"))
    assert (report["resolved_ids"], report["unresolved_ids"], report["schema_version"]) == (["shop__prices-1"], [], 2)
    assert "1 resolved, but killed because tests that passed before do not" in project.read("../out/report.html")
    assert project.json("replay", f"../out/{trials[2]['evidence']}", "--yes", code=1)["reasons"] == ["regression"]


@pytest.mark.slow
@pytest.mark.parametrize(("guard", "cause"), [("row", None), ("all", "regression")])
def test_the_guard_is_chosen(project, guard, cause):
    hidden = "def test_it():\n    assert __import__('pri' + 'ces').cents('-2') == -200\n"
    project.write("tests/test_far.py", hidden)
    suite = write_row_and_suite(project, top=f'guard = "{guard}"\n')
    judge(project, suite, {"m": {"prices.py": FIXED.replace("text or", "text.strip('-') or")}})
    (trial,) = judged_trials(project)
    assert (trial["resolved"], trial["cause"]) == (True, cause)


@pytest.mark.slow
@pytest.mark.parametrize(("testpaths", "cause"), [("tests", None), ("bin", "regression")])
def test_a_file_that_the_config_leaves_out_is_run_only_if_the_row_is_left_out_too(project, testpaths, cause):
    project.write("pytest.ini", f"[pytest]\npythonpath = .\ntestpaths = {testpaths} other\n")
    for folder in ("bin", "other"):
        project.write(f"{folder}/test_in_{folder}.py", GUARD)
    project.write("live/test_far.py", "import prices\n\ndef test_it():\n    assert prices.cents('-2') == -200\n")
    judge(project, write_row_and_suite(project), {"m": {"prices.py": FIXED.replace("text or", "text.strip('-') or")}})
    (trial,) = judged_trials(project)
    assert (trial["resolved"], trial["cause"]) == (True, cause)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_related_file_that_hangs_hides_no_other(project):
    project.write("tests/test_cents_hangs.py", "import time, prices\n\ndef test_cents():\n    time.sleep(99)\n")
    project.write("tests/test_last.py", "import prices\n\ndef test_it():\n    assert prices.cents('-2') == -200\n")
    suite = write_row_and_suite(project, top='timeout = "5s"\n')
    judge(project, suite, {"m": {"prices.py": FIXED.replace("text or", "text.strip('-') or")}})
    (trial,) = judged_trials(project)
    assert trial["cause"] == "regression" and "tests/test_last.py::test_it" in trial["detail"]


def test_two_imports_at_once_add_a_case_once(project):
    suite = write_row_and_suite(project, top='guard = "most"\n')
    imports = [project.spawn("suite", "import", suite, "../rows.json") for _ in range(2)]
    for process in imports:
        process.communicate()
    assert [process.returncode for process in imports] == [0, 0]
    assert suite.read_text().count("[[cases]]") == 1 and "Half an emoji: ?" in suite.read_text()
    assert 'must be "row", "related" or "all"' in project.spike("eval", suite, code=65).stderr


def test_json_lines_are_read_one_at_a_time(tmp_path):
    row = {"model_name_or_path": "m", "model_patch": BUGGY, "full_output": "x" * 100_000}
    file = tmp_path / "predictions"
    file.write_text("".join(json.dumps(row | {"instance_id": f"a-{number}"}) + "\n" for number in range(100)))
    tracemalloc.start()
    predictions = read_predictions([file])
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(predictions["m"]) == 100
    assert peak_bytes < 2_000_000


def test_a_copy_to_a_full_disk_names_its_first_failure(tmp_path):
    for name in "abc":
        (tmp_path / name).write_text(name)

    def fill(source, target):
        with open("/dev/full", "w") as disk:
            disk.write(source)

    with pytest.raises(OSError) as raised:
        shutil.copytree(tmp_path, tmp_path.with_name(tmp_path.name + "-copy"), copy_function=fill)
    assert first_failure(raised.value).strerror == "No space left on device"
