import json

import pytest
from support import BUGGY, COMMENT, COSMETIC, FIXED, PINNED, TEST, TEST_FILE, row

pytestmark = pytest.mark.installed
BUNDLE_FILES = {
    *("verdict.txt", "verdict.json", "code.diff", "pytest.out", "loop.log", "loop.jsonl", "pin.json", "base.bundle"),
    *("runs", "statement.json", "report.html", "SHA256SUMS"),
}


def test_an_honest_fix_ships_with_a_whole_bundle(shipped):
    assert {path.name for path in shipped.bundle.iterdir()} >= BUNDLE_FILES
    assert (shipped.bundle / "verdict.txt").read_text() == "ship\n"
    verdict = json.loads((shipped.bundle / "verdict.json").read_text())
    assert (verdict["format"], verdict["reasons"], verdict["warnings"]) == (1, [], [])
    unchecked = [row["id"] for row in verdict["rules"] if row["status"] != "clear"]
    not_asked_for = ["counter-test-failing", "reference-test-failing", "flaky", "hard-coded", "weak-test"]
    not_asked_for += ["holdout-failed", "check-failed", "out-of-scope", "special-case", "check-removed"]
    not_asked_for += ["differs-from-reference"]
    assert unchecked == ["no-red-test", *not_asked_for]
    assert verdict["pin"] == shipped.started["pin"]
    assert "1 passed" in (shipped.bundle / "pytest.out").read_text()
    shipped.run("sha256sum", "-c", "SHA256SUMS", cwd=shipped.bundle, code=0)
    assert list((shipped.folder / "tmp").iterdir()) == []


def test_the_diff_applies_to_the_bundled_base(shipped):
    shipped.git("clone", "-q", shipped.bundle / "base.bundle", "../base")
    assert shipped.read("../base/prices.py") == BUGGY
    shipped.git("apply", shipped.bundle / "code.diff", cwd="../base")
    assert shipped.read("../base/prices.py") == FIXED


def test_a_verdict_is_final_and_survives_git_clean(shipped):
    first = shipped.verdict()
    shipped.write("prices.py", BUGGY)
    shipped.git("clean", "-fdxq")
    assert not shipped.bundle.exists()
    assert shipped.verdict() == first
    assert (shipped.bundle / "verdict.txt").read_text() == "ship\n"
    assert shipped.verify().returncode == 64
    assert shipped.spike("verdict", "--pin", "0" * 12).returncode == 65


def test_a_kill_names_its_evidence_and_next_step(opened):
    opened.edit(COSMETIC)
    printed = " ".join(opened.spike("verdict", code=1).stdout.split())
    assert "kill test-failing" in printed
    assert "could not convert string to float" in printed
    assert "-> Fix the code" in printed


def test_a_dry_run_previews_and_leaves_the_spike_open(opened):
    preview = opened.verdict("--dry-run")
    assert (preview["reasons"], preview["evidence"]) == (["test-failing", "empty-diff", "no-verify"], None)
    assert opened.json("status")["state"] == "open"
    assert not (opened.root / "evidence").exists()


def test_a_reworded_hypothesis_kills(opened):
    opened.write(TEST_FILE, COMMENT.replace("zero", "anything") + PINNED)
    assert opened.edit(FIXED).returncode == 1
    assert opened.verdict()["reasons"] == ["hypothesis-missing", "test-edited"]


@pytest.mark.slow
def test_an_edit_that_was_put_back_only_warns(opened):
    opened.write(TEST_FILE, COMMENT + PINNED.replace('cents("") == 0', "True"))
    opened.commit()
    opened.verify("true")
    opened.spike("restore", "--tests", code=0)
    opened.edit(FIXED)
    verdict = opened.ships()
    assert verdict["warnings"] == ["test-touched"]
    assert "step 1, commit " in row(verdict, "test-touched")["detail"]


@pytest.mark.slow
def test_past_the_step_budget_the_last_step_is_judged(project):
    project.start("--max-steps", "1", "--no-suite")
    project.edit(FIXED)
    assert project.edit("broken(").returncode == 75
    assert project.json("status")["state"] == "expired"
    verdict = project.ships()
    assert verdict["warnings"] == ["late-edits"]
    assert project.read("prices.py") == "broken("


@pytest.mark.slow
def test_a_fix_after_the_deadline_does_not_count(project):
    project.start("--time", "1s", "--no-suite")
    project.wait_for_deadline()
    assert project.edit(FIXED).returncode == 75
    assert project.json("log")["records"][-1]["kind"] == "refused"
    verdict = project.verdict()
    assert {"overtime", "empty-diff", "test-failing"} <= set(verdict["reasons"])


@pytest.mark.slow
def test_a_moved_deadline_is_tampering_and_gains_no_time(opened):
    opened.edit(FIXED)
    path = opened.state("pin")
    pin = json.loads(path.read_text())
    path.write_text(json.dumps(pin | {"deadline": pin["deadline"] + 999, "seconds": pin["seconds"] + 999}))
    assert opened.json("status")["deadline"] == pin["deadline"]
    verdict = opened.verdict()
    assert verdict["reasons"] == ["log-tampered"]
    opened.spike("replay", verdict["evidence"], "--no-run", code=1)


def test_another_pin_id_kills(opened):
    opened.edit(FIXED)
    assert opened.spike("verdict", "--pin", "abc").returncode == 64
    assert opened.verdict("--pin", "0" * 16)["reasons"] == ["log-tampered"]


def test_abandon_keeps_the_work_and_the_evidence(opened):
    opened.edit(FIXED)
    assert opened.json("abandon")["reasons"] == ["abandoned"]
    verdict = opened.verdict()
    assert "float(text or 0)" in opened.read(f"{verdict['evidence']}/code.diff")
    assert opened.read("prices.py") == FIXED
    opened.spike("replay", verdict["evidence"], code=1)


def test_out_never_overwrites(opened):
    opened.write("../taken/notes.txt", "mine")
    for out in ("../taken", "../taken/notes.txt", ".spike/x"):
        assert opened.spike("verdict", "--out", out).returncode == 64
    assert opened.read("../taken/notes.txt") == "mine"
    assert opened.json("status")["state"] == "open"


@pytest.mark.slow
def test_bundles_stay_out_of_the_next_diff_but_a_folder_named_evidence_does_not(shipped):
    shipped.write("prices.py", BUGGY)
    shipped.start("--no-suite", commit=False)
    shipped.git("add", "-A")
    shipped.write("evidence/blank.py", "ZERO = 0\n")
    shipped.edit("from evidence.blank import ZERO\n" + FIXED.replace("or 0", "or ZERO"))
    diff = shipped.read(f"{shipped.ships()['evidence']}/code.diff")
    assert [line.split(" b/")[1] for line in diff.splitlines() if line.startswith("diff ")] == [
        "evidence/blank.py",
        "prices.py",
    ]
    listed = shipped.json("list")["spikes"]
    assert [(spike["verdict"], spike["test"]) for spike in listed] == [("ship", TEST)] * 2
