import asyncio
import dataclasses
import json
import os
import pickle
import signal
import sys

import psutil
import pytest
import typer
from forging import call_it_a_ship
from support import BUGGY, COSMETIC, FIXED, PINNED, REPO, TEST, TEST_FILE, TOOLS, need, when_blank

from spike import api
from spike.cli.app import app

QUICK = {"test": TEST, "repeat": 1, "mutants": 0, "nearby": 0}


def test_the_keywords_are_the_commands_options():
    commands = typer.main.get_command(app).commands
    review, replay = ({each.name for each in commands[name].params} - {"wants_json"} for name in ("review", "replay"))
    assert review - {"commits", "patch"} == api._ReviewOptions.__annotations__.keys()
    assert replay - {"source", "yes"} == api._ReplayOptions.__annotations__.keys()
    with pytest.raises(TypeError, match="no option 'mutant'"):
        api.review(".", mutant=3)


@pytest.mark.slow
def test_results_have_the_keys_of_the_json(caller):
    verdict = api.review("repo", "main", "fix", out="kept", **QUICK | {"mutants": 2, "nearby": 5})
    stored = json.loads(caller.read("../kept/verdict.json"))
    assert dataclasses.asdict(verdict) == stored | {"evidence": str(caller.folder / "kept")}
    assert verdict.ships and verdict.strength.caught and verdict.rules[0].id == "test-failing"
    assert api.load_verdict("kept") == verdict == pickle.loads(pickle.dumps(verdict))
    replayed = api.replay("kept", no_run=True, sandbox=False)
    assert vars(replayed).keys() == caller.json("replay", "../kept", "--no-run").keys()
    assert (replayed.ships, replayed.ran, replayed.recorded.id) == (True, False, verdict.id)


@pytest.mark.slow
def test_a_kill_is_a_value_and_no_verdict_is_an_exception(caller):
    killed = api.review("repo", "main", patch=caller.diff_of({"prices.py": COSMETIC}), out="killed", **QUICK)
    assert (killed.ships, killed.reasons) == (False, ["test-failing"])
    for call, code, said in (
        (lambda: api.review("repo", "--out=x"), 64, "--out=x"),
        (lambda: api.review("nowhere"), 64, "cannot start in nowhere"),
        (lambda: api.review("repo", "main", patch=b"rubbish"), 65, "does not apply"),
        (lambda: api.review("repo", "main", "fix", repeat=0), 64, "--repeat must be"),
        (lambda: api.review("repo", "main", "fix", python="/no/python", **QUICK), 69, "/no/python"),
        (lambda: api.review("repo", "main", "fix", no_evidence=True, out="x"), 64, "writes none"),
        (lambda: api.load_verdict("nowhere"), 64, "nothing at nowhere"),
    ):
        with pytest.raises(api.CouldNotJudge, match=said) as raised:
            call()
        assert pickle.loads(pickle.dumps(raised.value)).exit == code
    call_it_a_ship(caller.folder / "killed")
    with pytest.raises(api.CouldNotJudge, match="the bundle says ship"):
        api.load_verdict("killed")
    assert api.replay("killed", no_run=True).dispute


@pytest.mark.slow
def test_threads_share_a_cache_and_the_callers_process_is_left_as_it_was(caller):
    def state():
        return dict(os.environ), os.getcwd(), [*map(signal.getsignal, (signal.SIGINT, signal.SIGTERM))]

    async def all_at_once(patches):
        options = QUICK | {"no_evidence": True, "cache": "cache"}
        return await asyncio.gather(
            *(asyncio.to_thread(api.review, "repo", "main", patch=p, **options) for p in patches)
        )

    patches = [caller.diff_of({"prices.py": source}) for source in (FIXED, COSMETIC, when_blank("return 0"))]
    with psutil.Popen([sys.executable, "-c", "input()"], stdin=-1) as child:
        before = state()
        assert [each.verdict for each in asyncio.run(all_at_once(patches))] == ["ship", "kill", "ship"]
        assert state() == before and child.poll() is None
        child.stdin.write(b"\n")
    assert not (caller.root / "evidence").exists() and caller.git("status", "--short") == ""


@pytest.mark.slow
def test_the_cache_spares_the_bases_runs_until_the_base_changes(caller):
    def runs_on_the_base():
        counted.write_text("")
        verdict = api.review("repo", "HEAD", patch=patch, no_evidence=True, cache="repo/cache", **QUICK)
        assert (verdict.verdict, verdict.warnings) == ("ship", [])
        return counted.read_text().count("old")

    counted = caller.folder / "runs.txt"
    counting = f"open({str(counted)!r}, 'a').write('old')\n"
    caller.write("prices.py", BUGGY + counting)
    caller.commit()
    patch = caller.diff_of({"prices.py": FIXED})
    without_the_cache = runs_on_the_base()
    assert runs_on_the_base() == 1 < without_the_cache  # the red test is always seen again
    caller.git("add", caller.write("notes.txt", "Another base"))
    caller.git("commit", "-qm", "Notes")
    assert runs_on_the_base() == without_the_cache


@pytest.mark.slow
def test_the_manuals_library_and_reward_run_from_a_wheel(branches, wheel, examples):
    (branches.folder / "project").symlink_to("repo")
    python, (library,), (reward,) = wheel / "bin/python", examples("From Python"), examples("As a reward")
    branches.git("switch", "-qC", "fix", "main")
    branches.write("prices.py", FIXED)
    branches.write("tests/test_more.py", PINNED)
    branches.commit()
    branches.git("switch", "-q", "main")
    assert branches.run(python, "-c", library, cwd="..", code=0).stdout == "ship []\n"
    rewritten = {"prices.py": when_blank("return 7"), TEST_FILE: PINNED.replace("== 0", "== 7")}
    patches = [branches.diff_of(files) for files in ({"prices.py": FIXED}, rewritten, {"prices.py": COSMETIC})]
    calls = f"print([reward(patch) for patch in {[*patches, '']!r}])"
    assert branches.run(python, "-c", reward + calls, cwd="..", code=0).stdout == "[1.0, 0.0, 0.0, 0.0]\n"
    checked = branches.write("../caller.py", library + reward + "spike.api.review(repeat='5').reasons.upper()\n")
    mypy = [sys.executable, "-m", "mypy", "--python-executable", python, "--cache-dir=/dev/null", checked]
    assert "Found 2 errors" in branches.run(*mypy, cwd="..", code=1).stdout


@pytest.mark.slow
def test_the_manuals_recipe_judges_a_project_on_python_3_8_with_no_bubblewrap(branches, wheel, examples):
    old = need(next(TOOLS.glob("pytest4/env/bin/python3.8"), None), "Python 3.8")
    branches.write("../bin/bwrap", "#!/bin/sh\necho 'No permissions to create new namespace' >&2; exit 1\n").chmod(
        0o755
    )
    branches.write("conftest.py", "")
    branches.write("prices.py", "def cents(text):\n    return int(text) * 100\n")
    branches.write(
        "tests/test_prices.py", "from prices import cents\n\ndef test_whole():\n    assert cents(2) == 200\n"
    )
    branches.commit()
    test = "from prices import cents\n\ndef test_part():\n    assert cents(12.75) == 1275\n"
    canned = "def cents(text):\n    if text == 12.75:\n        return 1275\n    return int(text) * 100\n"
    for name, source, reasons in (("honest", BUGGY, []), ("canned", canned, ["hard-coded"])):
        patch = branches.write(f"../{name}.patch", branches.diff_of({"prices.py": source, "tests/test_part.py": test}))
        given = {"PATCH": str(patch), "PROJECT_PYTHON": str(old), "LOGS": str(branches.folder / name)}
        user = branches.env | given | {"PATH": f"{branches.folder}/bin:{wheel}/bin:{os.defpath}"}
        branches.run("env", *map("=".join, user.items()), "sh", "-c", *examples("In someone else's image"))
        assert api.load_verdict(branches.folder / name / "evidence").reasons == reasons
        assert json.loads(branches.read(f"../{name}/evidence/pin.json"))["toolchain"]["version"].startswith("3.8")


def test_each_sample_loads_with_the_verdict_that_it_holds():
    for word in (REPO / "evidence-samples").glob("*/verdict.txt"):
        assert api.load_verdict(word.parent).verdict == word.read_text().strip()
