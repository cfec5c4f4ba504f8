"""Other tests stay guarded, and new ones welcome, whatever the pinned test does to its runner."""

from dataclasses import replace

import pytest
from examples import CARGO, GO, VITEST
from support import row

pytestmark = pytest.mark.slow
PANICKING = """package prices
import "testing"
func TestBlank(t *testing.T) { t.Run("a", func(*testing.T) { Cents("") }) }
"""
INLINE = '#[test]\nfn it_works() { assert_eq!(super::cents("1"), 100); }\n'


def previewed(project, example, source):
    project.edit(source, example.source)
    return project.verdict("--dry-run")


def test_a_go_subtest_that_panics_does_not_hide_the_tests_after_it(tmp_path):
    example = replace(GO, pinned=PANICKING, name="TestBlank/a")
    project = example.project(tmp_path)
    project.write(GO.source, GO.when_blank('panic("blank")'))
    example.start(project)
    assert previewed(project, GO, GO.fixed.replace("* 100", "* 10"))["reasons"] == ["regression"]


def test_breaking_a_test_in_a_file_that_did_not_build_at_start_warns(tmp_path):
    pinned = GO.guard + "func TestBlank(t *testing.T) { Free() }\n"
    project = replace(GO, pinned=pinned, guard="package prices\n").project(tmp_path)
    GO.start(project, "--allow-import-error")
    verdict = previewed(project, GO, GO.fixed.replace("* 100", "* 10") + "func Free() {}\n")
    assert verdict["warnings"] == ["regression", "untested-change"]
    assert row(verdict, "regression")["detail"] == "blank_test.go::TestDecimal could not run at start, and fails now"
    assert "return 0" in row(verdict, "untested-change")["detail"]  # an edit of Cents, which the red test never calls


def test_vitest_does_not_write_the_snapshot_that_it_is_to_match(tmp_path):
    imports = VITEST.pinned.partition("describe(")[0]
    pinned = imports + 'it("blank", () => { expect(cents("")).toMatchSnapshot(); });\n'
    example = replace(VITEST, pinned=pinned, name="blank")
    project = example.project(tmp_path)
    example.start(project, "--no-suite")
    assert previewed(project, example, example.when_blank('return "anything";'))["reasons"] == ["test-failing"]


def test_rust_tests_may_be_renamed_and_moved_to_a_new_module_file(tmp_path):
    project = CARGO.project(tmp_path)
    project.write(CARGO.source, CARGO.when_blank("") + f"#[cfg(test)]\nmod tests {{\n{INLINE}}}\n")
    CARGO.start(project)
    renamed = INLINE.replace("it_works", "whole")
    assert previewed(project, CARGO, CARGO.fixed + f"#[cfg(test)]\nmod tests {{\n{renamed}}}\n")["reasons"] == []
    project.write("src/tests.rs", INLINE)
    assert previewed(project, CARGO, CARGO.fixed + "#[cfg(test)]\nmod tests;\n")["reasons"] == []
