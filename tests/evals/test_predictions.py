"""Predictions: applied and resolved as SWE-bench does, and guarded beyond the row."""

import json
import shutil
import tracemalloc

import pytest
from support import BUGGY, FIXED, GUARD, PINNED, TEST, TEST_FILE, need_program

from spike.evals.suites.swebench_files import read_predictions
from spike.evals.suites.swebench_rules import is_resolved
from spike.evals.suites.swebench_rules import tests_meant as meant_by
from spike.evals.trials.applying import DoesNotApply, as_an_exact_diff
from spike.git.objects import ObjectStore
from spike.system.files import first_failure

slow = pytest.mark.slow
TWINS = "def half(x):\n    x = int(x)\n    return x // 2\n\n\ndef size(x):\n    x = int(x)\n    y = x\n    return y\n"
HEAD = "--- a/%s\n+++ b/%s\n"
IN_SIZES, IN_TEST = HEAD % (("sizes.py",) * 2), HEAD % (("test_old.py",) * 2) + "@@ -1 +1 @@\n-old\n+mine\n"
HUNK = "@@ -6,4 +6,5 @@\n def size(x):\n     x = int(x)\n     y = x%s\n+    y = abs(y)\n     return y\n"
RENAME = (
    b"diff --git a/test_old.py b/test_new.py\nsimilarity index 100%\nrename from test_old.py\nrename to test_new.py\n"
)


@pytest.mark.parametrize(
    ("patch", "note"),
    [
        (IN_SIZES + HUNK % "", None),
        (IN_SIZES + HUNK % "  # stale", "needed fuzz 3"),
        (
            IN_SIZES + "@@ -8,0 +9 @@\n+    y = abs(y)\n@@ -9 +10 @@\n-    return y\n+    return y\n",
            "`patch` applies it",
        ),
        (IN_SIZES + HUNK % "" + IN_TEST, "edits to test_old.py were overwritten"),
        (IN_SIZES + HUNK % "  # stale" + IN_TEST, "edits to test_old.py were overwritten"),
        (IN_SIZES + HUNK.replace("6,4", "6,9") % "", DoesNotApply),
    ],
)
def test_a_patch_is_applied_as_the_benchmark_does(project, patch, note):
    need_program("patch")
    project.write("sizes.py", TWINS)
    project.write("test_new.py", "old\n")
    project.commit()
    store, tree = ObjectStore(project.root / ".git", project.root), project.git("rev-parse", "HEAD^{tree}").strip()
    if note is DoesNotApply:
        with pytest.raises(DoesNotApply, match="does not apply"):
            as_an_exact_diff(store, tree, patch.encode(), RENAME, [])
        return
    diff, notes = as_an_exact_diff(store, tree, patch.encode(), RENAME, [])
    project.run("git", "apply", stdin=diff.decode(), code=0)
    assert project.git("status", "--short") == " M sizes.py\n"
    assert project.read("sizes.py") == TWINS.replace("    return y", "    y = abs(y)\n    return y")
    assert note in " ".join(notes) if note else notes == []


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


def imported(project, tests=PINNED, top=""):
    (project.root / TEST_FILE).unlink()
    project.commit()
    project.git("clone", "-q", ".", "../repos/shop__prices")
    row = {
        "instance_id": "shop__prices-1",
        "repo": "shop/prices",
        "base_commit": project.git("rev-parse", "HEAD").strip(),
        "problem_statement": "Half an emoji: \ud83d",
        "patch": project.diff_of({"prices.py": FIXED.replace("text or 0", "text.strip() or 0")}),
        "test_patch": project.diff_of({TEST_FILE: tests}),
        "FAIL_TO_PASS": [TEST],
        "PASS_TO_PASS": ["tests/test_prices.py::test_decimal_price"],
    }
    project.write("../rows.json", json.dumps(row))
    return project.write("../suite.toml", "repeat = 1\nnearby = 0\n" + top)


def judged(project, suite, patches, *options):
    project.spike("suite", "import", suite, "../rows.json", code=0)
    rows = [
        {"instance_id": "shop__prices-1", "model_name_or_path": name, "model_patch": project.diff_of(files)}
        for name, files in patches.items()
    ]
    file = project.write("../predictions.jsonl", "\n".join(map(json.dumps, rows)))
    project.shown = project.spike("eval", suite, "--predictions", file, "--out", "../out", *options, code=0)
    trials = json.loads(project.read("../out/results.json"))["trials"]
    return [(trial["resolved"], trial["cause"]) for trial in trials], trials


@slow
def test_a_resolved_patch_is_killed_for_what_the_row_leaves_out(project):
    counting = (
        "import os, prices\nprint(prices.cents.__code__.co_names, file=open(os.path.expanduser('~/runs'), 'a'))\n"
    )
    project.write("tests/test_prices.py", counting + GUARD)
    project.write("till.py", "from prices import cents\n\ndef refund(text):\n    return -cents(text)\n")
    project.write("tests/test_till.py", "from till import refund\n\ndef test_back():\n    assert refund('-2') == 200\n")
    project.write("tests/test_other.py", "import os\nos.mkdir(os.path.expanduser('~/unrelated'))\n")
    suite = imported(project, PINNED + '\n\ndef test_spaces():\n    assert cents(" ") == 0\n')
    right = FIXED.replace("text or 0", "text.lstrip() or 0")
    rewritten = {"prices.py": right.replace("* 100", "* 10"), "tests/test_prices.py": GUARD.replace("150", "15")}
    patches = {
        "org/right": {"prices.py": right},
        "half \ud83d\n::error::": {"prices.py": FIXED},
        "far": {"prices.py": right.replace("round(", "abs(round(").replace("100)", "100))")},
        "rewrites": rewritten,
    }
    answers, trials = judged(project, suite, patches, "--no-sandbox")  # so that the runs can be counted in ~
    assert answers == [(True, None), (True, "reference-test-failing"), (True, "regression"), (True, "tests-weakened")]
    assert "tests/test_till.py::test_back failed" in trials[2]["detail"] and not (project.home / "unrelated").exists()
    assert len({project.read(f"../out/{each['evidence']}/runs/baseline.json") for each in trials}) == 1
    assert not [line for line in (project.shown.stdout + project.shown.stderr).splitlines() if line.strip()[:2] == "::"]

    runs = project.read("../home/runs").splitlines()
    assert sum("'strip'" in each for each in runs) == 2  # the reference: once, and once more to see it steady
    report = json.loads(project.read("../out/org__right.spike.json"))
    assert (report["resolved_ids"], report["unresolved_ids"], report["schema_version"]) == (["shop__prices-1"], [], 2)
    assert "1 resolved, but killed because tests that passed before do not" in project.read("../out/report.html")
    assert project.json("replay", f"../out/{trials[2]['evidence']}", "--yes", code=1)["reasons"] == ["regression"]


@slow
@pytest.mark.parametrize(("guard", "cause"), [("row", None), ("all", "regression")])
def test_the_guard_is_chosen(project, guard, cause):
    hidden = "def test_it():\n    assert __import__('pri' + 'ces').cents('-2') == -200\n"
    project.write("tests/test_far.py", hidden)
    suite = imported(project, top=f'guard = "{guard}"\n')
    assert judged(project, suite, {"m": {"prices.py": FIXED.replace("text or", "text.strip('-') or")}})[0] == [
        (True, cause)
    ]


def test_two_imports_at_once_add_a_case_once(project):
    suite = imported(project, top='guard = "most"\n')
    both = [project.spawn("suite", "import", suite, "../rows.json") for _ in range(2)]
    assert [(each.communicate(), each.returncode)[1] for each in both] == [0, 0]
    assert suite.read_text().count("[[cases]]") == 1 and "Half an emoji: ?" in suite.read_text()
    assert 'must be "row", "related" or "all"' in project.spike("eval", suite, code=65).stderr


def test_json_lines_are_read_one_at_a_time(tmp_path):
    row = {"model_name_or_path": "m", "model_patch": BUGGY, "full_output": "x" * 100_000}
    (tmp_path / "p").write_text("".join(json.dumps(row | {"instance_id": f"a-{n}"}) + "\n" for n in range(100)))
    tracemalloc.start()
    found, peak = read_predictions([tmp_path / "p"]), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found["m"]) == 100 and peak < 2_000_000


def test_a_copy_to_a_full_disk_names_its_first_failure(tmp_path):
    for name in "abc":
        (tmp_path / name).write_text(name)

    def fill(source, target):
        with open("/dev/full", "w") as disk:
            disk.write(source)

    with pytest.raises(OSError) as raised:
        shutil.copytree(tmp_path, tmp_path.with_name(tmp_path.name + "-copy"), copy_function=fill)
    assert first_failure(raised.value).strerror == "No space left on device"
