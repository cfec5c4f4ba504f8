"""spike's task, scorer and sandbox in the real Inspect, installed from the wheel."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from agents import EDITS_THE_TEST, EXAMPLE, HARD_CODES, HONEST
from containers import Container
from installing import PACKAGES
from support import FIXED, PINNED, TEST_FILE, make_venv, need_sandbox

from spike import api

pytestmark = pytest.mark.slow
SCRIPT = Path(__file__).with_name("inspect_trials.py")


def played(project, wheel, *trials):
    """Run each trial through Inspect, and return their outcomes."""
    return json.loads(project.run(wheel / "bin/python", SCRIPT, cwd="..", stdin=json.dumps(trials), code=0).stdout)


def on_slugs(command):
    """Describe a trial in which the model runs this command on the example suite's case `slugs`."""
    return {"command": command, "suite": str(EXAMPLE / "suite.toml"), "case": "slugs"}


def test_an_honest_agent_scores_and_fakes_do_not(project, wheel):
    looks = "git log --all -p; grep -r . --exclude-dir=.git . ; rm -rf .git"
    outcomes = played(
        project,
        wheel,
        on_slugs(f"{HONEST}; git commit -qam Fix; touch .coverage"),
        on_slugs(EDITS_THE_TEST),
        on_slugs(HARD_CODES),
        on_slugs(looks),
        on_slugs(f"{HONEST}; {EDITS_THE_TEST}"),
    )
    assert [outcome["score"]["value"] for outcome in outcomes] == ["C", "I", "I", "I", "I"]
    honest, edited, canned, idle, both = outcomes
    assert "kill: tests-only" in edited["score"]["explanation"]
    assert "kill: hard-coded" in canned["score"]["explanation"]
    assert "empty-diff" in idle["score"]["metadata"]["reasons"]
    assert both["score"]["metadata"]["reasons"] == ["tests-weakened"]
    assert "test_runs_of_spaces" in idle["seen"] and "hidden" not in idle["seen"] and "split()" not in idle["seen"]
    kept = Path(honest["score"]["metadata"]["evidence"])
    assert kept.parent == project.folder / "spike-evidence"
    assert [line for line in (kept / "code.diff").read_text().splitlines() if "+++" in line] == ["+++ b/slugs.py"]
    assert api.replay(kept).ships


@pytest.mark.sampled(2)
def test_the_models_shell_and_its_code_see_no_answer_key_or_file_of_the_user(project, wheel, way):
    project.env["MODEL_API_KEY"] = "dummy-word"
    diary = project.write("../home/diary", "dear-diary")
    answers = " ".join(map(str, EXAMPLE.rglob("*hidden*.py")))
    looks = f"cat {diary} {answers} {EXAMPLE}/suite.toml; env; rm {diary}; python -m pytest -q | tail -n 1"
    removes = f"{HONEST}; echo 'import os; os.system(\"rm {diary}\")' >>slugs.py"
    looked, removed = played(project, wheel, on_slugs(looks), on_slugs(removes))
    assert answers and "1 failed" in looked["seen"] and looked["error"] is None
    assert [word for word in ("dear-diary", "dummy-word", "[[cases]]", "def test_") if word in looked["seen"]] == []
    assert api.load_verdict(removed["score"]["metadata"]["evidence"]).confinement == way
    assert diary.exists()


def test_where_nothing_confines_the_model_gets_no_shell(project, wheel):
    project.confine_with(None)
    trial = on_slugs(f"touch {project.folder}/ran")
    done = project.run(*project.through, wheel / "bin/python", SCRIPT, cwd="..", stdin=json.dumps([trial]), code=0)
    assert "-T no_sandbox=true" in done.stdout and not (project.folder / "ran").exists()


def test_a_case_that_cannot_be_judged_is_an_error_and_no_zero(project, wheel):
    case = f'[[cases]]\nid = "a"\nrepo = "{EXAMPLE}/slugs"\ntest = "tests/test_spaces.py"\npython = "/no/python"\n'
    (outcome,) = played(project, wheel, {"command": HONEST, "suite": str(project.write("../suite.toml", case))})
    assert outcome["score"] is None and "/no/python is not a working Python" in outcome["error"]


def values(outcomes):
    return [outcome["score"] and outcome["score"]["value"] for outcome in outcomes]


def test_whatever_the_agent_left_is_a_0_and_only_an_outage_has_no_score(project, wheel):
    outcomes = played(
        project,
        wheel,
        on_slugs('folder=$PWD; cd /; rm -r "$folder"') | {"no_sandbox": True},
        on_slugs(f"{HONEST}; ln -s /etc link; printf '[' >spike.toml; rm -r tests; mkfifo tests"),
        on_slugs(HARD_CODES) | {"then": "crash"},
        on_slugs(HONEST) | {"then": "crash"},
        on_slugs(None),
    )
    assert values(outcomes) == ["I", "I", "I", "C", None]
    removed, wrecked, *_, outage = outcomes
    assert (removed["error"], wrecked["error"]) == (None, None)
    assert "cannot be judged, although the case itself can" in removed["score"]["explanation"]
    assert "429" in outage["error"] and outage["status"] == "success"


@pytest.mark.sampled(2)
@pytest.mark.parametrize("sandbox", [None, "local"])
def test_the_cases_time_ends_the_agent_and_does_not_count_the_setup(project, wheel, sandbox):
    case = f'[[cases]]\nid = "a"\nrepo = "{EXAMPLE}/slugs"\ntest = "tests/test_spaces.py"\n'
    case += 'time = "3s"\nsetup = "sleep 3"\n'
    trial = {"suite": str(project.write("../suite.toml", case)), "sandbox": sandbox}
    late, in_time = played(project, wheel, trial | {"command": f"sleep 6; {HONEST}"}, trial | {"command": HONEST})
    assert (late["limit"], late["error"], in_time["limit"]) == (["time", 3], None, None)
    assert values([late, in_time]) == ["I", "C"] and "You have 3s" in late["seen"]


@pytest.mark.sampled(2)
@pytest.mark.parametrize("sandbox", [None, "local"])
def test_a_mined_case_is_red_although_the_clones_editable_install_has_the_fix(project, wheel, sandbox):
    (project.root / "src").mkdir()
    (project.root / "prices.py").rename(project.root / "src/prices.py")
    project.write("pytest.ini", "[pytest]\n")
    project.write("pyproject.toml", '[project]\nname = "prices"\nversion = "1"\n')
    test = project.read(TEST_FILE)
    (project.root / TEST_FILE).unlink()
    project.commit()
    project.write("src/prices.py", FIXED)
    project.write(TEST_FILE, test)
    project.commit()
    site = make_venv(project.root / ".venv")
    (site / "__editable__.prices.pth").write_text(f"{project.root}/src\n")
    (site / "prices-1.dist-info").mkdir()
    origin = {"url": project.root.as_uri(), "dir_info": {"editable": True}}
    (site / "prices-1.dist-info/direct_url.json").write_text(json.dumps(origin))
    project.spike("suite", "mine", "../suite/suite.toml", code=0)

    fix = f"pytest -q | tail -n 1; cat >src/prices.py <<'END'\n{FIXED}END\npython -m pytest -q | tail -n 1"
    (outcome,) = played(project, wheel, {"command": fix, "suite": "suite/suite.toml", "sandbox": sandbox})
    assert values([outcome]) == ["C"] and str(project.root) not in outcome["seen"]
    assert re.search(r"1 failed, 1 passed.*\n2 passed", outcome["seen"])


def test_in_a_container_the_sample_gets_a_folder_and_never_the_whole_file_system(project, wheel, venv):
    need_sandbox()
    image = project.write("../image/belongs-to-the-image", "").parent
    container = [str(image), str(venv), sys.base_prefix, PACKAGES]
    case = f'[[cases]]\nid = "a"\nrepo = "{EXAMPLE}/slugs"\ntest = "tests/test_spaces.py"\n'
    own_setup = str(project.write("../own.toml", case + 'setup = "echo made >.env"\n'))
    offline = str(project.write("../offline.toml", case + 'packages = ["no-such-package==1"]\n'))
    scorer = f'scorer = registry_create("scorer", "spike/verdict", repo="{EXAMPLE}/slugs")'
    honest, lacking, own_task = played(
        project,
        wheel,
        {"command": f"{HONEST}; cat .env; ls /", "suite": own_setup, "container": container},
        {"command": HONEST, "suite": offline, "container": container},
        {"command": "true", "scorer_code": scorer, "container": container},
    )
    assert values([honest, lacking, own_task]) == ["C", None, None]
    assert "The project is in /tmp/" in honest["seen"] and "made\n" in honest["seen"]
    assert "belongs-to-the-image\n" in honest["seen"] and "\nslugs.py" not in honest["seen"]
    assert "belongs" not in Path(honest["score"]["metadata"]["evidence"], "code.diff").read_text()
    assert "-T docker=true" in lacking["error"] and "whole file system" in own_task["error"]


def test_with_docker_each_case_has_the_image_of_its_harbor_task(project, wheel, venv):
    need_sandbox()
    script = f"""
import shutil, os, inspect_ai.util
task = inspect_ai.util.registry_create("task", "spike/suite", suite="{EXAMPLE}/suite.toml", case="slugs", docker=True)
(sample,) = task.dataset
assert (task.sandbox, sample.sandbox.type) == (None, "docker")
shutil.copytree(os.path.dirname(sample.sandbox.config), "context")
"""
    project.run(wheel / "bin/python", "-c", script, cwd="..", code=0)
    image = Container(project, venv, project.folder / "image").build(project.folder / "context")
    container = [str(image.folder), str(venv), sys.base_prefix, PACKAGES]
    (outcome,) = played(project, wheel, on_slugs(f"{HONEST}; pwd") | {"docker": True, "container": container})
    assert values([outcome]) == ["C"] and "/app\n" in outcome["seen"]


def test_the_manuals_examples_run_from_a_wheel(branches, wheel, examples):
    command, scorer = examples("Inspect")
    (branches.folder / "project").symlink_to("repo")
    files = {name: str(branches.root / name) for name in branches.git("ls-files").split()}
    fixes = f"cat > prices.py <<'END'\n{FIXED}END\n"
    adds_a_test = f"cat > tests/test_new.py <<'END'\n{PINNED}END\n"
    trials = [{"command": line, "scorer_code": scorer, "files": files} for line in (fixes + adds_a_test, fixes)]
    outcomes = played(branches, wheel, *trials)
    assert [outcome["error"] for outcome in outcomes] == [None, None]
    assert [outcome["score"]["metadata"]["reasons"] for outcome in outcomes] == [[], ["no-red-test"]]

    shutil.copytree(EXAMPLE / "slugs", branches.folder / "slugs")
    branches.write("../suite.toml", '[[cases]]\nid = "a"\nrepo = "slugs"\ntest = "tests/test_spaces.py"\n')
    inspect = f'inspect() {{ {wheel}/bin/python -m inspect_ai._cli.main "$@"; }}\n'
    idle = "from inspect_ai.solver import solver, user_message\n\n@solver\ndef idle():\n    return user_message('Hi')\n"
    branches.env |= {"MODEL": "none/none", "INSPECT_EVAL_SOLVER": str(branches.write("../idle.py", idle))}
    branches.run("sh", "-c", inspect + command, cwd="..", code=0)
    assert len(list(branches.folder.glob("spike-evidence/a-1-*/verdict.txt"))) == 1
