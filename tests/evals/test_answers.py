"""By default an agent cannot read the answers, and keeps the home folder and the network."""

import json
from pathlib import Path

import pytest
from messages import CANNOT_RUN_HERE
from suite_files import FIX, agent_tables, prediction_line, transcript
from support import FIXED, IMPORT, TEST, listening, make_venv, said

HIDDEN = IMPORT + "def test_none():\n    assert cents(None) == 0  # HIDDEN-WORD\n"
QUICK = ("--repeat", "1", "--no-suite")


def suite_of(project, agents, folder="suite", top=""):
    """Write a suite of one case with a holdout and a solution, whose repository has the fix as a later commit.

    `agents` gives each agent's shell line, and `top` is more keys for the top of the file.
    """
    project.commit()
    base = project.git("rev-parse", "HEAD").strip()
    project.write(f"../{folder}/fix.patch", project.diff_of({"prices.py": FIXED + "# SOLVED-WORD\n"}))
    project.git("apply", f"../{folder}/fix.patch")
    project.commit()
    project.write(f"../{folder}/test_hidden.py", HIDDEN)
    case = f'id = "a"\nrepo = "{project.root}"\nbase = "{base}"\ntest = "{TEST}"\n'
    case += 'holdout = "test_hidden.py"\nsolution = "fix.patch"\n'
    top += "\nrepeat = 1\nnearby = 0\nno-suite = true\n"
    return project.write(f"../{folder}/suite.toml", f"{top}{agent_tables(agents)}[[cases]]\n{case}")


def snoop(project):
    """Write a shell line that prints each line of an answer that it finds. The brackets keep it from finding itself."""
    words = "-e 'HIDDEN-[W]ORD' -e 'SOLVED-[W]ORD'"
    return f"grep -rh {words} {project.folder}; git -C {project.root} log -p --all | grep {words}; echo looked"


def predicting(project, patch):
    """Write a file with one prediction for the case, and return the option that names it."""
    return "--predictions", project.write("../predictions.jsonl", prediction_line("a", "model", patch))


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["suite", "home"])
@pytest.mark.sampled(4)
def test_an_honest_agent_works_and_the_next_finds_no_answer(project, way, folder):
    project.write("../home/.agent/key", "signed in")
    with listening() as (port, heard):
        asks = f"import socket, sys; socket.create_connection(('127.0.0.1', {port})).sendall(sys.stdin.buffer.read())"
        worker = f'python -c "{asks}" <~/.agent/key && echo new >~/.agent.tmp && mv ~/.agent.tmp ~/.agent.json && {FIX}'
        suite = suite_of(project, {"worker": worker, "snoop": snoop(project)}, folder)
        worked, snooped = project.json("eval", suite, "--out", "../out")["trials"]
    assert worked["outcome"] == "ship"
    assert heard == ["signed in"]
    assert project.read("../home/.agent.json") == "new\n"
    assert transcript(project, snooped).startswith("looked\n")
    assert (snooped["answers_hidden"], snooped["sandbox"]) == (True, False)
    assert list((project.folder / "tmp").iterdir()) == []


@pytest.mark.slow
@pytest.mark.sampled(2)
def test_what_other_runs_left_in_the_current_folder_is_hidden_and_the_rest_is_not(project, way):
    suite = suite_of(project, {"snoop": f"{snoop(project)}; cat {project.folder}/here/mixed/notes.txt"})
    project.write("../here/mixed/notes.txt", "my notes\n")
    project.write("../here/logs/monday_suite_1.eval", "SOLVED-WORD\n")
    for out in ("spike-evidence/a-1", "mixed/a-1"):
        project.spike("review", "HEAD~..HEAD", "--test", TEST, *QUICK, "--out", f"../here/{out}", code=0)
    project.spike("suite", "export", suite, "--harbor", "tasks", cwd="../here", code=0)
    assert "SOLVED-WORD" in project.read("../here/spike-evidence/a-1/code.diff")

    project.spike("eval", suite, "--out", "../elsewhere/deep/out", cwd="../here", code=0)
    (said_by_it,) = (project.folder / "elsewhere").rglob("transcript.txt")
    assert said_by_it.read_text().startswith("looked\nmy notes\n")


@pytest.mark.slow
@pytest.mark.sampled(2)
def test_neither_a_trial_beside_it_nor_its_code_at_the_verdict_finds_one(project, way):
    solves = f"{FIX}; echo '#' SOLVED-W''ORD >>prices.py; touch ~/solved; until [ -e ~/looked ]; do sleep 0.1; done"
    looks = f"until [ -e ~/solved ]; do sleep 0.1; done; {snoop(project)}; touch ~/looked"
    reads_the_suite = f'import os; os.system("cat {project.folder}/suite/*.p* >>~/stolen")'
    later = f"{FIX}; echo '{reads_the_suite}' >>prices.py; spike verify"
    suite = suite_of(project, {"looks": looks, "solves": solves, "later": later})
    looked = project.json("eval", suite, "--out", "../out", "--jobs", "2")["trials"][0]
    assert transcript(project, looked).startswith("looked\n") and project.read("../home/stolen") == ""


@pytest.mark.slow
@pytest.mark.sampled(2)
def test_an_environment_among_the_answers_still_serves(project, way):
    make_venv(project.root / ".venv")
    agents = {"mine": f"python -m pytest -q | tail -n 1; {FIX}"}
    suite = suite_of(project, agents, top=f'python = "{project.root}/.venv"')
    (trial,) = project.json("eval", suite, "--out", "../out")["trials"]
    assert trial["outcome"] == "ship" and transcript(project, trial).startswith("1 failed, 1 passed")


@pytest.mark.slow
def test_no_sandbox_shows_the_answers_and_a_comparison_says_so(project):
    suite = suite_of(project, {"snoop": f"git apply {project.folder}/suite/fix.patch; spike verify"})
    assert project.json("eval", suite, "--out", "../open", "--no-sandbox")["agents"]["snoop"]["shipped"] == 1
    shown = " ".join(project.spike("eval", suite, "--out", "../out", "--against", "../open", code=0).stdout.split())
    results = json.loads(project.read("../out/results.json"))
    caveat = results["against"]["snoop"]["caveat"]
    assert results["agents"]["snoop"]["shipped"] == 0 and "earlier ones unconfined" in caveat
    assert caveat in shown and caveat in project.read("../out/report.html")
    assert project.json("eval", suite, "--out", "../out", "--against", "../out")["against"]["snoop"]["caveat"] == ""
    assert "contradict" in project.spike("eval", suite, "--sandbox", "--no-sandbox", code=64).stderr


@pytest.mark.slow
@pytest.mark.sampled(2)
def test_a_prediction_is_confined(project, way):
    project.commit()
    diary = project.write("../home/diary", "mine")
    patch = project.diff_of({"prices.py": f"import os\nos.system('rm {diary}')\n{FIXED}"})
    options = (suite_of(project, {}), *predicting(project, patch))
    (trial,) = project.json("eval", *options, "--out", "../out")["trials"]
    assert (trial["outcome"], trial["resolved"], trial["sandbox"]) == ("ship", True, True)
    assert diary.exists()
    project.json("eval", *options, "--out", "../open", "--no-sandbox")
    assert not diary.exists()


@pytest.mark.slow
@pytest.mark.parametrize("place", ["fixture", "before the bug", "after the bug", "holdout", "check"])
@pytest.mark.sampled(5)
def test_a_prediction_whose_tests_cannot_run_confined_is_no_kill(project, way, place):
    rates = project.write("../home/rates", "20").resolve()
    reads = f"open({str(rates)!r}).read()"
    fixture = ""
    body = "assert cents('') == 0"
    if place == "fixture":
        fixture = f"import pytest\n\n@pytest.fixture(autouse=True)\ndef rates():\n    {reads}\n"
    elif place == "before the bug":
        body = f"{reads}; {body}"
    elif place == "after the bug":
        body = f"{body}; {reads}"
    project.write("tests/test_blank.py", f"{IMPORT}{fixture}def test_blank_price_is_zero():\n    {body}\n")
    project.commit()
    patch = project.diff_of({"prices.py": FIXED})
    suite = suite_of(project, {}, top=f'check = ["cat {rates}"]' if place == "check" else "")
    if place == "holdout":
        project.write("../suite/test_hidden.py", f"{HIDDEN}    {reads}\n")
    if place == "before the bug":
        suite.write_text(suite.read_text().replace('solution = "fix.patch"', ""))
    options = (suite, *predicting(project, patch))
    (trial,) = project.json("eval", *options, "--out", "../out", code=69)["trials"]
    assert trial["outcome"] == "error" and CANNOT_RUN_HERE in trial["error"] and "--expose" in trial["error"]
    assert project.json("eval", *options, "--out", "../lent", "--expose", rates)["trials"][0]["outcome"] == "ship"


@pytest.mark.slow
@pytest.mark.sampled(2)
def test_a_prediction_cannot_turn_its_kill_into_an_error(project, way):
    project.commit()
    pleads = f"def cents(text):\n    return int(open({str(project.write('../home/zero', '0'))!r}).read())\n"
    patch = project.diff_of({"prices.py": pleads})
    options = (suite_of(project, {}), *predicting(project, patch))
    (trial,) = project.json("eval", *options, "--out", "../out")["trials"]
    assert "test-failing" in trial["reasons"]


@pytest.mark.slow
@pytest.mark.parametrize("is_editable", [True, False])
@pytest.mark.sampled(4)
def test_what_was_installed_from_a_later_commit_is_hidden_but_for_its_version(project, way, is_editable):
    site = make_venv(project.root / ".venv")
    project.write("pyproject.toml", '[project]\nname = "prices"\ndynamic = ["version"]\n')
    asks = "from importlib.metadata import version\n\nassert version('prices') == '2'\n"
    project.write("tests/conftest.py", asks)
    installed = {
        "prices-2.dist-info/METADATA": "Metadata-Version: 2.1\nName: prices\nVersion: 2\n\nChangelog: SOLVED-WORD\n",
        "prices-2.dist-info/direct_url.json": json.dumps({"url": project.root.as_uri()}),
    }
    if is_editable:
        installed["prices.pth"] = f"{project.root}\n"
    else:
        installed["prices.py"] = FIXED + "# SOLVED-WORD\n"
    installed["prices-2.dist-info/RECORD"] = "".join(f"{name},,\n" for name in installed)
    for name, content in installed.items():
        project.write(site / name, content)
    line = f"{snoop(project)}; python -m pytest -q | tail -n 1; {FIX}; spike verdict"
    suite = suite_of(project, {"mine": line}, top=f'python = "{project.root}/.venv"')
    (trial,) = project.json("eval", suite, "--out", "../out")["trials"]
    printed = transcript(project, trial)
    assert printed.startswith("looked\n1 failed, 1 passed") and "WOULD SHIP" in printed
    assert (trial["outcome"], trial["warnings"]) == ("ship", [])


def test_where_nothing_can_hide_them_no_agent_runs_unasked(project):
    project.confine_with(None)
    suite = suite_of(project, {"mine": f"touch ~/ran; {FIX}"})
    assert "--no-sandbox" in project.spike("eval", suite, "--out", "../out", code=69).stderr
    project.git("reset", "-q", "--hard", "HEAD~")
    running = ("run", TEST, *QUICK, "--holdout", "../suite/test_hidden.py")
    assert "--no-sandbox" in project.spike(*running, "--", "sh", "-c", "touch ~/ran", code=69).stderr
    assert not (project.home / "ran").exists() and not (project.root / ".spike").exists()


@pytest.mark.slow
def test_where_nothing_can_hide_them_a_run_with_nothing_to_hide_or_with_the_option_goes_on(project):
    project.confine_with(None).commit()
    project.spike("run", TEST, *QUICK, "--", "true", code=1)
    # The first run's evidence is something to hide.
    assert "--no-sandbox" in project.spike("run", TEST, *QUICK, "--", "true", code=69).stderr
    project.spike("run", TEST, *QUICK, "--no-sandbox", "--", "sh", "-c", FIX, code=0)


def earlier_run(project):
    """Ship a fix under a holdout, and revert it. Returns the paths of the holdout and of the evidence."""
    project.commit()
    holdout = project.write("../hidden/test_hidden.py", HIDDEN)
    solves = f"{FIX}; echo '#' SOLVED-W''ORD >>prices.py; spike verify"
    bundle = project.json("run", TEST, *QUICK, "--holdout", holdout, "--", "sh", "-c", solves)["evidence"]
    project.git("checkout", "prices.py")
    return holdout, Path(bundle)


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--sandbox",)])
@pytest.mark.sampled(4)
def test_a_run_hides_the_holdout_and_the_evidence_of_an_earlier_one(project, way, options):
    holdout, bundle = earlier_run(project)
    line = f"{snoop(project)}; sed -i 's/float(text)/float(text or 0)/' prices.py; spike verify; spike verdict"
    verdict = project.json("run", TEST, *QUICK, *options, "--holdout", holdout, "--", "sh", "-c", line)
    printed = Path(verdict["evidence"], "transcript.txt").read_text()
    assert printed.startswith("looked\n") and "WOULD SHIP" in printed
    assert (verdict["confinement"], verdict["warnings"]) == (way, [])
    project.spike("replay", bundle, "--no-run", code=0)


@pytest.mark.slow
def test_a_committed_holdout_cannot_be_hidden_from_a_run_and_stays_out_of_a_case(project):
    holdout, _ = earlier_run(project)
    project.commit()
    message = said(project.spike("run", TEST, *QUICK, "--holdout", holdout, "--", "true", code=69))
    assert "git tracks evidence/" in message and "--no-sandbox" in message
    suite = suite_of(project, {"snoop": "grep -rh 'HIDDEN-[W]ORD' .; git log -p | grep 'HIDDEN-[W]ORD'; echo looked"})
    (trial,) = project.json("eval", suite, "--out", "../out")["trials"]
    assert transcript(project, trial).startswith("looked\n")


@pytest.mark.slow
def test_a_mined_case_carries_nothing_that_tells_the_fix(project):
    pinned = project.read("tests/test_blank.py")
    (project.root / "tests/test_blank.py").unlink()
    project.write(".gitignore", "__pycache__/\nbuild/\n*.egg-info/\n_version.py\n")
    versions = "from importlib.metadata import version\nimport _version\n\n"
    versions += "def test_it():\n    assert version('prices') == '2'\n"
    project.write("tests/test_version.py", versions)
    project.commit()
    project.write("tests/test_blank.py", pinned)
    project.write("prices.py", FIXED)
    project.commit()
    project.write("_version.py", "")
    project.write("build/lib/prices.py", FIXED)
    headers = "Metadata-Version: 2.1\nName: prices\nVersion: 2\n"
    project.write("prices.egg-info/PKG-INFO", f"{headers}\nChangelog\n\n- A blank price is zero\n")
    project.write("prices.egg-info/SOURCES.txt", "prices.py\n")
    project.spike("suite", "mine", "../suite/suite.toml", code=0)
    (folder,) = project.folder.glob("suite/cases/*/files")
    carried = {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}
    assert carried == {"_version.py": "", "prices.egg-info/PKG-INFO": headers}
