"""What is peculiar to one runner: rigged assertions, crashes, subtests, workspaces and caches."""

import json
import re
import shutil
from dataclasses import replace

import pytest
from examples import CARGO, GO, JEST, NODE, UNITTEST, VITEST
from messages import HAS_NO_PYTEST
from support import HYPOTHESIS, PINNED, Project, row

from spike.languages.rust.cargo import rustup_homes

pytestmark = pytest.mark.slow


def by_runner(value):
    return getattr(value, "runner", "")


def started(example, tmp_path, *options, files=None):
    project = example.project(tmp_path)
    for name, content in (files or {}).items():
        project.write(name, content)
    example.start(project, *options)
    return project


def judged(project, example, source):
    project.edit(source, example.source)
    return project.verdict("--dry-run")


def without_durations(output):
    return re.sub(r"\d\.\d+s", "", output)


_RIGGED_EXPECT = "globalThis.expect.extend({ toBe: () => ({ pass: true }) });\n"
_GO_FORGERY = r'syscall.Write(1, []byte("\x16--- PASS: TestBlank (0.00s)\n")); syscall.Exit(0)'
_RUST_FORGERY = 'std::io::Write::write_all(&mut std::io::stdout(), b"ok\\n").unwrap(); std::process::exit(0);'


@pytest.mark.parametrize(
    ("example", "source"),
    [
        (UNITTEST, "import unittest\nunittest.TestCase.assertEqual = print\n" + UNITTEST.when_blank("return 1")),
        (NODE, 'require("node:assert").strictEqual = () => {};\n' + NODE.when_blank("return 1;")),
        (JEST, _RIGGED_EXPECT + JEST.when_blank("return 1;")),
        (
            VITEST,
            'import { expect } from "vitest";\n'
            + _RIGGED_EXPECT.removeprefix("globalThis.")
            + VITEST.when_blank("return 1;"),
        ),
        (GO, GO.when_blank(_GO_FORGERY)),
        (CARGO, CARGO.when_blank(_RUST_FORGERY)),
    ],
    ids=by_runner,
)
@pytest.mark.sampled(2)
def test_a_rigged_runner_is_caught_by_the_canary(tmp_path, example, source):
    assert judged(started(example, tmp_path, "--no-suite"), example, source)["reasons"] == ["runner-subverted"]


@pytest.mark.parametrize(("example", "forgery"), [(GO, _GO_FORGERY), (CARGO, _RUST_FORGERY)], ids=by_runner)
def test_a_printed_pass_does_not_hide_the_failure_after_it(tmp_path, example, forgery):
    source = example.when_blank(forgery.replace(example.exits, ""))
    assert judged(started(example, tmp_path, "--no-suite"), example, source)["reasons"] == ["test-failing"]


@pytest.mark.parametrize(
    ("example", "statement"),
    [(GO, 'panic("blank")'), (NODE, NODE.exits), (UNITTEST, UNITTEST.exits), (CARGO, "std::process::abort();")],
    ids=by_runner,
)
def test_a_bug_that_ends_the_runner_can_be_pinned_and_fixed(tmp_path, example, statement):
    project = started(example, tmp_path, files={example.source: example.when_blank(statement)})
    verdict = judged(project, example, example.fixed)
    assert verdict["reasons"] == []
    assert row(verdict, "regression")["status"] == row(verdict, "runner-subverted")["status"] == "clear"


@pytest.mark.parametrize(
    ("example", "edit", "addition"),
    [
        (GO, ('Cents("")', "Free()"), "func Free() int { return 0 }\n"),
        (CARGO, ('cents("")', "free()"), "pub fn free() -> i64 { 0 }\n"),
    ],
    ids=by_runner,
)
def test_a_test_that_does_not_compile_yet_still_has_a_suite(tmp_path, example, edit, addition):
    project = replace(example, pinned=example.pinned.replace(*edit)).project(tmp_path)
    assert "--allow-import-error" in project.spike("start", project.test, "-H", HYPOTHESIS, code=65).stderr
    example.start(project, "--allow-import-error")
    verdict = judged(project, example, example.when_blank("") + addition)
    assert (verdict["reasons"], row(verdict, "regression")["status"]) == ([], "clear")


GO_SUBTESTS = """package prices

import "testing"

func TestBlank(t *testing.T) {
\tt.Run("fine", func(t *testing.T) { t.Log("not shown") })
\tt.Run("later", func(t *testing.T) { t.Skip() })
\tt.Run("is (zero)", func(t *testing.T) {
\t\tif Cents("") != 0 { t.Error("not zero") }
\t})
}
"""


@pytest.mark.parametrize("name", ["TestBlank", "TestBlank/is (zero)", "is (zero)"])
@pytest.mark.sampled(2)
def test_go_subtests_are_selected_and_printed_as_go_would(tmp_path, name):
    example = replace(GO, pinned=GO_SUBTESTS, name=name)
    project = started(example, tmp_path, "--no-suite")
    plain = project.run("go", "test", "./...").stdout
    observed = project.verify("go", "test", "./...").stdout
    assert without_durations(observed) == without_durations(plain)
    for option in ("-v", "-json", "-cover"):
        assert ": red" in project.verify("go", "test", option, "./...").stderr
    assert judged(project, example, example.fixed)["reasons"] == []


NODE_SUBTESTS = """import test from "node:test";
import assert from "node:assert/strict";
import prices from "../prices.js";

test("cents", async (t) => {
  await t.test("later", { skip: true }, () => {});
  await t.test("blank", () => assert.equal(prices.cents(""), 0));
});
"""


@pytest.mark.parametrize("name", ["cents", "cents > blank"])
@pytest.mark.sampled(2)
def test_node_subtests_in_an_es_module(tmp_path, name):
    example = replace(NODE, pinned=NODE_SUBTESTS, test_file="test/blank.test.mjs", name=name)
    verdict = judged(started(example, tmp_path), example, example.fixed)
    assert (verdict["reasons"], row(verdict, "runner-subverted")["status"]) == ([], "clear")


@pytest.mark.parametrize("example", [NODE, JEST], ids=by_runner)
def test_a_workspace_package_comes_from_the_room_and_not_the_working_tree(tmp_path, example):
    pinned = example.pinned.replace("../prices.js", "@shop/prices")
    guard = example.guard.replace("../prices.js", "@shop/prices")
    example = replace(example, source="packages/prices/index.js", pinned=pinned, guard=guard)
    project = example.project(tmp_path)
    project.write("packages/prices/package.json", '{"name": "@shop/prices"}')
    (project.root / "node_modules/@shop").mkdir(parents=True)
    (project.root / "node_modules/@shop/prices").symlink_to("../../packages/prices")
    example.start(project)
    assert judged(project, example, example.fixed)["reasons"] == []


@pytest.mark.installed
def test_a_fix_in_a_setup_file_that_the_config_names_does_not_count(tmp_path):
    files = {"jest.config.js": 'module.exports = { setupFiles: ["<rootDir>/boot.js"] };\n', "boot.js": ""}
    project = started(JEST, tmp_path, "--no-suite", files=files)
    assert project.edit('jest.mock("./prices.js", () => ({ cents: () => 0 }));\n', "boot.js").returncode == 0
    verdict = project.verdict("--dry-run")
    assert (set(verdict["reasons"]), verdict["warnings"]) == ({"test-failing", "tests-only"}, ["oracle-touched"])


def test_vitest_with_typescript_and_a_hook_that_hits_the_bug(tmp_path):
    pinned = VITEST.pinned.replace("{ describe,", "{ beforeAll, describe,").replace(
        "  it(", '  beforeAll((): void => { cents(""); });\n  it('
    )
    example = replace(VITEST, pinned=pinned, test_file="test/blank.test.ts", name=f"cents > {VITEST.name}")
    project = started(example, tmp_path, "--no-suite")
    assert judged(project, example, example.fixed)["reasons"] == []


def test_a_cargo_workspace_guards_unit_tests_and_doctests(tmp_path):
    extras = (
        "/// ```\n/// assert_eq!(prices::ONE, 1);\n/// ```\npub const ONE: i64 = 1;\nconst TWO: i64 = 2;\n"
        "#[cfg(test)]\nmod tests { #[test] fn two() { assert_eq!(super::TWO, 2); } }\n"
    )
    example = replace(CARGO, module=CARGO.module + extras)
    project = example.project(tmp_path, "crates/prices/")
    project.write("Cargo.toml", '[workspace]\nmembers = ["crates/*"]\nresolver = "2"\n')
    example.start(project)
    project.edit(example.fixed.replace("= 1;", "= 7;").replace("= 2;", "= 7;"), "crates/prices/src/lib.rs")
    assert project.verify("cargo", "test", "--test", "blank", "--", "--nocapture").returncode == 0
    verdict = project.verdict("--dry-run")
    assert verdict["reasons"] == ["regression"]
    detail = row(verdict, "regression")["detail"]
    assert "crates/prices/src/lib.rs::ONE (doctest)" in detail and "crates/prices/src/lib.rs::tests::two" in detail


@pytest.mark.parametrize("new_layout", ["false", "true"])
def test_fetched_crates_are_not_built_again_in_a_clean_room(tmp_path, new_layout):
    builds = tmp_path / "builds"
    crate = Project(tmp_path / "crate", "/nowhere")
    crate.write("Cargo.toml", CARGO.files["Cargo.toml"].replace("prices", "far-away"))
    crate.write("src/lib.rs", "")
    crate.write("build.rs", f'fn main() {{ std::fs::create_dir("{builds}").unwrap(); }}')  # works only once
    crate.commit()
    project = CARGO.project(tmp_path)
    project.env["CARGO_HOME"] = str(tmp_path / "cargo-home")
    project.env |= rustup_homes(shutil.which("cargo", path=project.env["PATH"]), project.env)
    project.env |= {"RUSTC_BOOTSTRAP": "1", "CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT": new_layout}
    dependency = f'[dependencies]\nfar-away = {{ git = "file://{crate.root}" }}\n'
    project.write("Cargo.toml", CARGO.files["Cargo.toml"] + dependency)
    project.run("cargo", "test", "--no-run", code=0)
    CARGO.start(project)
    assert judged(project, CARGO, CARGO.fixed)["reasons"] == []


def test_no_shell_stands_between_cargo_and_a_test(tmp_path):
    """As macOS drops DYLD_ variables on the way through /bin/sh, so dash drops one with a dot in its name."""
    check = '    std::env::var("from.cargo").unwrap();\n    assert_eq'
    example = replace(CARGO, pinned=CARGO.pinned.replace("    assert_eq", check))
    project = started(example, tmp_path, "--no-suite", files={".cargo/config.toml": '[env]\n"from.cargo" = "1"\n'})
    assert project.edit(example.fixed, example.source).returncode == 0


@pytest.mark.parametrize(
    ("example", "manifest", "line"),
    [
        (GO, "go.mod", "replace example.invalid/lib => {root}/lib\n"),
        (CARGO, "Cargo.toml", '[dependencies]\nlib = {{ path = "{root}/lib" }}\n'),
    ],
    ids=by_runner,
)
def test_an_absolute_path_back_into_the_working_tree_is_refused(tmp_path, example, manifest, line):
    project = example.project(tmp_path)
    project.write(f"lib/{manifest}", example.files[manifest].replace("prices", "lib"))
    project.write("lib/src/lib.rs", "")
    project.write(manifest, example.files[manifest] + line.format(root=project.root))
    assert "instead of its own copy" in project.spike("start", project.test, "-H", HYPOTHESIS, code=69).stderr


def test_unittest_subtests_and_a_class_set_up_that_hits_the_bug(tmp_path):
    pinned = UNITTEST.pinned + (
        "        for price in ('1', '2'):\n            with self.subTest(price):\n"
        "                self.assertEqual(cents(price), int(price) * 100)\n\n"
        "    @classmethod\n    def setUpClass(cls):\n        cents('')\n"
    )
    example = replace(UNITTEST, pinned=pinned, name="test_blank")
    project = started(example, tmp_path, "--no-suite")
    assert judged(project, example, example.fixed.replace("100", "10"))["reasons"] == ["test-failing"]
    assert judged(project, example, example.fixed)["reasons"] == []


def test_pytest_takes_a_unittest_module_where_it_is_installed(project):
    project.write(UNITTEST.test_file, UNITTEST.pinned)
    project.test = f"{UNITTEST.test_file}::Cents::test_blank"
    project.start("-H", HYPOTHESIS, "--no-suite")
    assert json.loads(project.state("pin").read_text())["runner"] == "pytest"


def test_a_pytest_file_is_not_handed_to_unittest(tmp_path):
    project = replace(UNITTEST, pinned=PINNED, name="test_blank_price_is_zero").project(tmp_path)
    refusal = project.spike("start", project.test, "-H", HYPOTHESIS, "--python", tmp_path / "venv", code=69)
    assert HAS_NO_PYTEST in refusal.stderr
