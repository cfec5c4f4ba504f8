"""Which runner takes a file, how a typed name is read, and which files are protected."""

import json
from dataclasses import replace

import plain_facts
import pytest

from spike.languages.javascript.npm_script import read_script
from spike.languages.runners import detect_runner, runner_named
from spike.languages.runners.naming import identify
from spike.model.errors import BadData, Usage
from spike.model.paths import PRODUCTION, PROTECTED
from spike.task.layout import layout_from, layout_protecting
from spike.task.settings import Settings

TASK = replace(plain_facts.TASK, test="tests/blank.x::blank_is_zero", test_file="tests/blank.x")


def lay(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content))


MIXED = {
    "package.json": {"devDependencies": {"jest": "30"}},
    "a.test.js": "",
    "own.test.mjs": "import test from 'node:test';",
    "web/package.json": {"scripts": {"test": "tsc && vitest run"}},
    "web/src/a.test.tsx": "",
    "tool/package.json": {"scripts": {"test": "node --import tsx --test"}},
    "tool/a.test.ts": "",
    "api/a_test.go": "",
    "core/tests/a.rs": "",
    "tests/test_a.py": "",
}


def test_each_file_of_a_mixed_repository_finds_its_runner(tmp_path):
    lay(tmp_path, MIXED)
    runners = [detect_runner(tmp_path, name, None).name for name in MIXED if not name.endswith(".json")]
    assert runners == ["jest", "node", "vitest", "node", "go", "cargo", "pytest"]
    with pytest.raises(Usage, match="--command"):
        detect_runner(tmp_path, "a_spec.rb", None)


@pytest.mark.parametrize(
    ("runner", "test_file", "folder"),
    [("jest", "lib/a.test.js", "."), ("vitest", "web/src/a.test.tsx", "web"), ("go", "test/e2e/a_test.go", "test/e2e")],
)
def test_the_runner_runs_where_it_is_set_up(tmp_path, runner, test_file, folder):
    lay(tmp_path, MIXED | {"lib/package.json": {"name": "lib"}, "go.mod": "", "test/e2e/go.mod": ""})
    assert runner_named(runner).project_folder(tmp_path, test_file, tmp_path) == folder


def test_a_rust_test_among_the_code_is_refused(tmp_path):
    with pytest.raises(BadData, match="a file of its own"):
        runner_named("cargo").require_pinnable(tmp_path, "src/lib.rs::tests::blank", None)


@pytest.mark.parametrize(
    ("typed", "selected"),
    [
        *((name, True) for name in ("a (b)", "price::a (b)", "shop price a (b)", "shop > price > a (b)", "price", "")),
        *((name, False) for name in ("a", "a .b.", "A (b)", "shop a (b)", "pri")),
    ],
)
def test_a_name_may_be_a_leaf_a_group_or_whole(typed, selected):
    task = replace(TASK, test=f"{TASK.test_file}::{typed}".removesuffix("::"))
    assert task.selects(identify(task, TASK.test_file, ["shop", "price", "a (b)"])) is selected
    assert not task.selects(identify(task, "other.js", ["shop", "price", "a (b)"]))


@pytest.mark.parametrize(
    ("runner", "script", "kept", "for_the_suite", "operands"),
    [
        ("node", "tsc && c8 node -C dev --test --watch a.js 2>&1 | tap", "-C dev", "", "a.js"),
        (
            "node",
            "node --test --test-skip-pattern e2e --new-flag=1 t/",
            "--new-flag=1",
            "--test-skip-pattern e2e",
            "t/",
        ),
        ("jest", "rm -r .jest; jest --watch-all -u --bail 1 -w 2 --no-cache a", "-w 2 --no-cache", "", "a"),
        ("jest", "npx jest --roots a b -i false --maxWorkers=${N:-2} -t x", "--roots a b -i false", "-t x", ""),
        ("vitest", "vitest run --coverage.all --pool forks --exclude e2e", "--pool forks", "--exclude e2e", "run"),
        ("vitest", "vitest 'unclosed", "", "", ""),
    ],
)
def test_a_scripts_options_are_kept_unless_spike_replaces_them(runner, script, kept, for_the_suite, operands):
    read = read_script(script, runner)
    assert (read.kept(narrowing=False), read.operands) == (kept.split(), operands.split())
    assert sorted(read.kept(narrowing=True)) == sorted(f"{kept} {for_the_suite}".split())


def test_a_scripts_variables_and_node_options_are_told_from_the_runners():
    read = read_script("cross-env TZ=UTC node --expose-gc node_modules/.bin/jest --env node", "jest")
    assert (read.variables, read.kept_for_node()) == ({"TZ": "UTC"}, ["--expose-gc"])
    assert read.kept(narrowing=True) == ["--env", "node"]


def test_two_tests_with_one_leaf_keep_apart():
    assert len({identify(TASK, TASK.test_file, [group, TASK.test_name]) for group in ("a", "b")}) == 2


@pytest.mark.parametrize(
    ("runner", "test_file", "protected", "production"),
    [
        ("jest", "spec/a.js", ["spec/help.js", "src/boot.js", "conf/unit.json", "src/a.snap"], ["src/a.js"]),
        ("jest", "testing/a.test.js", ["testing/b.spec.ts"], ["testing/a.js", "src/contest.js", "src/test.js"]),
        ("vitest", "a.test.ts", ["vite.config.ts", "vitest.config.mts"], ["a.ts", "package.json"]),
        ("go", "spec/a_test.go", ["b_test.go", "spec/testdata/x"], ["spec/a.go", "spec/latest.go", "go.mod"]),
        ("cargo", "tests/a.rs", ["src/a/tests.rs", ".cargo/config.toml"], ["src/checker.rs", "src/t_test.rs"]),
    ],
)
def test_protected_files_leave_the_code_alone(tmp_path, runner, test_file, protected, production):
    files = dict.fromkeys([test_file, *protected, *production], "")
    files.pop("vitest.config.mts", None)
    files["package.json"] = {"scripts": {"test": "jest --config conf/unit.json"}}
    files["conf/unit.json"] = {"setupFilesAfterEnv": ["<rootDir>/src/boot"]}
    lay(tmp_path, files)
    adapter = runner_named(runner)
    layout = layout_from(Settings(), adapter, tmp_path, ".", test_file, set(files))
    task = replace(TASK, test_file=test_file, layout=layout, runner=runner)
    kinds = replace(task, layout=layout_protecting(task, [], ["src/checker.rs::tests::inline"])).path_kinds()
    assert [path for path in protected if kinds.of(path) not in PROTECTED] == []
    assert [path for path in production if kinds.of(path) != PRODUCTION] == []
