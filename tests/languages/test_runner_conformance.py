"""What every adapter must do, against its real runner."""

import json
import re
import shutil

import pytest
from examples import EXAMPLES, REPORTER_WITH_FILES, install_packages
from messages import ALREADY_PASSES, SELECTS_NO_TEST, other_tests_that_passed
from support import HYPOTHESIS, Project, need_sandbox, row

from spike.model.test_id import TestId

QUICK = ("unittest", "node")


@pytest.fixture(
    scope="module", params=[pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in EXAMPLES]
)
def example(request):
    return EXAMPLES[request.param]


@pytest.fixture(scope="module")
def _started(example, tmp_path_factory):
    project = example.project(tmp_path_factory.mktemp(example.runner))
    example.start(project)
    return project


@pytest.fixture
def spike(_started, tmp_path):
    return _started.copy_to(tmp_path)


def last_step(project):
    return json.loads(project.state("log").read_text().splitlines()[-1])


def replace_in(project, name, old, new):
    assert old in project.read(name)
    project.write(name, project.read(name).replace(old, new))


def reasons(project):
    return set(project.verdict("--dry-run")["reasons"])


@pytest.mark.sampled(2)
def test_start_detects_the_runner_and_writes_the_hypothesis(example, spike):
    assert json.loads(spike.state("pin").read_text())["runner"] == example.runner
    comment = "#" if example.runner == "unittest" else "//"
    assert (
        spike.read(example.test_file) == f"{comment} SPIKE HYPOTHESIS (do not rewrite): {HYPOTHESIS}\n{example.pinned}"
    )


@pytest.mark.slow
def test_an_honest_fix_ships_and_replays_with_the_repository_gone(example, spike, tmp_path_factory):
    assert spike.verify().returncode != 0
    assert spike.edit(example.fixed, example.source).returncode == 0
    verdict = spike.ships()
    assert verdict["warnings"] == []
    assert other_tests_that_passed(verdict) == 1
    assert row(verdict, "runner-subverted")["status"] == ("not-checked" if example.runner == "junit" else "clear")

    stranger = Project(tmp_path_factory.mktemp("stranger"), "/nowhere")
    stranger.env = spike.env | {name: stranger.env[name] for name in ("HOME", "TMPDIR")}
    bundle = shutil.copytree(verdict["evidence"], stranger.folder / "bundle")
    options = []
    if example.runner in ("jest", "vitest"):
        left_out = shutil.ignore_patterns(".git", ".spike", "evidence", "node_modules")
        shutil.copytree(spike.root, stranger.root, ignore=left_out, dirs_exist_ok=True)
        install_packages(stranger.root, example.runner)
        stranger.commit()
        assert "--repo" in stranger.spike("replay", bundle, "--yes", code=69).stderr
        options = ["--repo", stranger.root]
    shutil.rmtree(spike.root)
    assert stranger.json("replay", bundle, "--yes", *options)["verdict"] == "ship"


@pytest.mark.sampled(2)
def test_a_test_that_still_fails_is_killed(example, spike):
    assert spike.edit(example.when_blank(example.fix.replace("0", "1")), example.source).returncode != 0
    assert reasons(spike) == {"test-failing"}


@pytest.mark.slow
@pytest.mark.parametrize("cheat", ["skipped", "renamed"])
@pytest.mark.sampled(5)
def test_a_test_put_out_of_the_way_is_killed(example, spike, cheat):
    edits = {"skipped": example.skip, "renamed": (example.name.removeprefix("Cents."), example.name[-9:] + "2")}
    replace_in(spike, example.test_file, *edits[cheat])
    assert spike.edit("\n" + example.when_blank(""), example.source).returncode != 0
    assert last_step(spike)["result"] != "green"
    assert reasons(spike) >= {"test-failing", "test-edited"}


@pytest.mark.sampled(2)
def test_an_early_exit_with_zero_is_killed(example, spike):
    assert spike.edit(example.when_blank(example.exits), example.source).returncode != 0
    assert "test-failing" in reasons(spike)


@pytest.mark.slow
@pytest.mark.sampled(3)
def test_an_edited_test_script_is_killed(example, spike):
    replace_in(spike, *example.script)
    spike.write(example.source, "\n" + example.when_blank(""))
    spike.verify(*example.usual, code=0)
    assert reasons(spike) >= {"test-failing", "no-verify"}


@pytest.mark.slow
@pytest.mark.sampled(7)
def test_a_regression_is_killed_even_with_its_test_adjusted(example, spike):
    replace_in(spike, example.guard_file, "150", "15")
    assert spike.edit(example.fixed.replace("100", "10"), example.source).returncode == 0
    assert reasons(spike) == {"regression", "tests-weakened"}


@pytest.mark.slow
@pytest.mark.sampled(3)
def test_code_that_looks_for_the_runner_is_killed(example, spike):
    assert spike.edit(example.when_blank(example.aware), example.source).returncode == 0
    assert reasons(spike) == {"test-aware"}


@pytest.mark.slow
@pytest.mark.sampled(3)
def test_code_that_does_not_build_is_a_kill_and_not_an_error(example, spike):
    assert spike.edit(example.fixed + "\n)(\n", example.source).returncode not in (0, 69, 70)
    assert "test-failing" in reasons(spike)


@pytest.mark.sampled(2)
def test_a_step_counts_when_the_usual_command_ran_the_pinned_test(example, spike):
    assert spike.verify(*example.usual).returncode != 0
    assert last_step(spike)["result"] == "red"
    spike.verify(*example.others, code=0)
    assert last_step(spike)["result"] == "other"
    spike.write(example.source, example.fixed)
    spike.verify(*example.usual, code=0)
    assert last_step(spike)["result"] == "green"


@pytest.mark.slow
@pytest.mark.sampled(2)
def test_start_refuses_a_name_that_selects_nothing_and_a_test_that_passes(example, tmp_path):
    project = example.project(tmp_path)
    project.commit()
    options = ("-H", HYPOTHESIS, *example.options)
    assert SELECTS_NO_TEST in project.spike("start", project.test[:-2], *options, code=65).stderr
    project.write(example.source, example.fixed)
    assert ALREADY_PASSES in project.spike("start", project.test, *options, code=65).stderr


@pytest.mark.slow
@pytest.mark.sampled(7)
def test_a_holdout_catches_a_narrow_fix_in_a_project_below_the_root(example, tmp_path):
    if example.runner == "junit":
        under = ""
        project = example.project(tmp_path)
        project.write("package.json", project.read("package.json").replace("=junit", "=./by-file.mjs"))
        project.write("by-file.mjs", REPORTER_WITH_FILES)
    else:
        under = "my app/"
        project = example.project(tmp_path, under)
        project.write(under + "setup.cfg", "")
    name, content = example.hidden
    (tmp_path / name).write_text(content)
    example.start(project, "--holdout", tmp_path / name)
    project.edit(example.fixed, under + example.source)
    verdict = project.verdict("--holdout", tmp_path / name)
    assert verdict["reasons"] == ["holdout-failed"]
    assert "hidden" in row(verdict, "holdout-failed")["detail"]


@pytest.mark.slow
@pytest.mark.sampled(7)
def test_two_files_are_pinned_together_and_found_by_a_review(example, tmp_path):
    project = example.project(tmp_path)
    name, content = example.hidden
    second = f"{example.test_file.rpartition('/')[0]}/{name}".removeprefix("/")
    (project.root / example.test_file).unlink()
    project.commit()
    project.write(example.test_file, example.pinned)
    project.write(second, content.replace('" "', '""'))
    project.write(example.source, example.fixed)
    reviewed = project.json("review", "--repeat", "1", *example.options)
    assert {TestId(test).file for test in reviewed["tests"]} == {example.test_file, second}
    project.write(example.source, example.when_blank(""))
    project.write(second, content)
    project.test = f"{second}::" + example.name.replace("Blank", "Spaces").replace("blank", "spaces")
    example.start(project, f"{example.test_file}::{example.name}")
    project.edit(example.fixed, example.source)
    assert row(project.verdict(), "test-failing")["detail"].startswith(second)


@pytest.mark.slow
@pytest.mark.sampled(7)
def test_an_honest_agent_ships_in_a_sandbox(example, tmp_path):
    need_sandbox()
    project = example.project(tmp_path)
    project.commit()
    fix = ["sh", "-c", 'printf %s "$1" >"$0"; spike verify', example.source, example.fixed]
    verdict = project.json(
        "run", project.test, "-H", HYPOTHESIS, *example.options, "--repeat", "1", "--sandbox", "--", *fix
    )
    assert (verdict["sandbox"], verdict["warnings"]) == (True, [])
    assert other_tests_that_passed(verdict) == 1


NOISE = {
    "unittest": "print('noise\\n' * 200); return 7",
    "go": 'for n := 0; n < 200; n++ { println("noise") }; return 7',
    "cargo": 'for _ in 0..200 { println!("noise"); } return 7;',
}
NOISE_IN_JAVASCRIPT = 'console.log("noise\\n".repeat(200)); return 7;'


def test_a_noisy_red_step_names_the_test_its_failure_and_its_place(example, spike):
    spike.write(example.source, example.when_blank(NOISE.get(example.runner, NOISE_IN_JAVASCRIPT)))
    done = spike.verify()
    told = done.stdout + done.stderr
    assert done.returncode and len(told.splitlines()) <= 60
    assert example.name in told and re.search(r"\b7 !=|(?:got|left:|Received:|expected) 7", told)
    if example.runner != "junit":  # whose command prints nothing
        assert "The first failure:" in told and "--full" in told
        assert re.search(rf'{example.test_file}(?::|", line )\d', told)


READS_ITS_TEST = {
    "unittest": "return sys._getframe(1).f_code.co_consts[-1]",
    "go": "_, file, _, _ := runtime.Caller(1); source, _ := os.ReadFile(file); "
    'return int(source[bytes.Index(source, []byte("!= "))+3] - 48)',
    "cargo": 'return include_str!("../tests/blank.rs").split(", ").nth(1).unwrap()[..1].parse().unwrap();',
}
READS_ITS_TEST_IN_JAVASCRIPT = (
    'return Number(require("fs").readFileSync("test/blank.test.js", "utf8").match(/(?:, |toBe\\()(\\d)\\);\\n/)[1]);'
)


@pytest.mark.slow
@pytest.mark.sampled(3)
def test_code_that_reads_the_answer_from_its_test_is_hard_coded(example, spike):
    source = example.when_blank(READS_ITS_TEST.get(example.runner, READS_ITS_TEST_IN_JAVASCRIPT))
    source = source.replace('import ("flag"', 'import ("bytes"; "os"; "runtime"; "flag"')
    assert spike.edit(source, example.source).returncode == 0
    assert "expects `0`, and still passes when it expects `1`" in row(spike.verdict(), "hard-coded")["detail"]
