"""Cutting a file down to one test, and reading the reason that a test gives."""

import pytest

from spike.checks.counter_tests.files import name_for_a_new_file
from spike.languages.errors import lacks_a_name_that_it_spells
from spike.languages.shell_commands import script_run_by
from spike.languages.syntax.single_tests import declared_tests, reason_of, with_only

PYTHON = '''import pytest

LIMIT = 3  # in cents


# One is the least.
@pytest.mark.parametrize("n", [1])
def test_one(n):
    assert n


class Base:
    def test_inherited(self):
        assert True


class TestTwo(Base):
    def test_two(self):
        """Two follows one,
        as it did.

        More words.
        """
        assert 2

    def test_three(self):
        # Three is odd.
        assert 3  # not this


def test_a_blank_is_zero():
    assert not 0
'''
JAVASCRIPT = """import { describe, it } from "vitest";

describe("cents", () => {
  // Blank is zero.
  it("blank", () => {});

  it("reads one euro", () => {
    expect(1).toBe(1);
  });
});

describe("euros", () => {
  it("rounds", async () => {
    /* Halves go up. */
    await round();
  });
});
"""
GO = """package prices

import "os"

import (
\t"strings"
\t"testing"
\tyaml "example.com/yaml.v3"
\t"example.com/toml/v2"
)

// A blank is zero.
func TestBlank(t *testing.T) {
\tt.Log(strings.ToUpper(""), toml.Name)
}

func TestExit(t *testing.T) {
\t// It may leave.
\tos.Exit(yaml.Code)
}
"""
RUST = """use prices::cents;

/// A blank is zero.
#[test]
fn blank() {}

#[test]
#[should_panic]
fn words_are_refused() {
    cents("x");
}
"""


def only(path, source, name):
    content = source.encode()
    kept = [test for test in declared_tests(path, content) if test.last_name == name]
    return with_only(path, content, kept).decode()


@pytest.mark.parametrize(
    ("path", "source", "reasons"),
    [
        (
            "test_a.py",
            PYTHON,
            ["One is the least.", "inherited", "Two follows one, as it did.", "Three is odd.", "a blank is zero"],
        ),
        ("a.test.js", JAVASCRIPT, ["Blank is zero.", "reads one euro", "Halves go up."]),
        ("a_test.go", GO, ["A blank is zero.", "It may leave."]),
        ("a.rs", RUST, ["A blank is zero.", "words are refused"]),
    ],
)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_each_test_has_a_reason_and_can_stand_alone(path, source, reasons, saved):
    tests = declared_tests(path, saved(source).encode())
    assert [reason_of(test) for test in tests] == reasons
    for test in tests:
        alone = only(path, saved(source), test.last_name)
        assert [each.name for each in declared_tests(path, alone.encode())] == [test.name]
        assert alone == saved(only(path, source, test.last_name))


def test_a_class_that_another_needs_stays_and_an_empty_one_goes():
    assert only("test_a.py", PYTHON, "test_three") == (
        "import pytest\n\nLIMIT = 3  # in cents\n\n\nclass Base:\n    pass\n\n\nclass TestTwo(Base):\n"
        "    def test_three(self):\n        # Three is odd.\n        assert 3  # not this\n"
    )
    assert "TestTwo" not in only("test_a.py", PYTHON, "test_one")


def test_an_empty_group_goes_since_vitest_fails_it():
    alone = only("a.test.js", JAVASCRIPT, "rounds")
    assert alone == JAVASCRIPT[: JAVASCRIPT.index("describe(")] + JAVASCRIPT[JAVASCRIPT.index('describe("euros"') :]


def test_go_loses_the_imports_that_it_would_refuse():
    blank = only("a_test.go", GO, "TestBlank")
    assert blank.startswith('package prices\n\nimport (\n\t"strings"\n\t"testing"\n\t"example.com/toml/v2"\n)\n')
    exits = only("a_test.go", GO, "TestExit")
    assert 'import "os"\n\nimport (\n\t"testing"\n\tyaml "example.com/yaml.v3"\n)\n' in exits


def test_rusts_attributes_go_with_their_test():
    assert only("a.rs", RUST, "blank") == "use prices::cents;\n\n/// A blank is zero.\n#[test]\nfn blank() {}\n"


@pytest.mark.parametrize(
    ("own", "new"),
    [
        ("tests/test_mail.py", "test_counterexamples.py"),
        ("app/tests.py", "test_counterexamples.py"),
        ("mail_test.go", "counterexamples_test.go"),
        ("src/mail.spec.tsx", "counterexamples.spec.tsx"),
        ("tests/mail.rs", "counterexamples.rs"),
        ("spec/mail_spec.rb", "counterexamples_spec.rb"),
        ("src/test/java/MailTest.java", "CounterexamplesTest.java"),
    ],
)
def test_a_new_file_is_named_like_the_projects_own(own, new):
    assert name_for_a_new_file(own) == new


@pytest.mark.parametrize(
    ("message", "is_the_tests_fault"),
    [
        ("AttributeError: module 'prices' has no attribute 'euros'", True),
        ("TypeError: prices.euros is not a function", True),
        ("AttributeError: 'NoneType' object has no attribute 'euros'", False),
        ("AttributeError: 'int' object has no attribute 'strip'", False),
    ],
)
def test_a_missing_name_is_the_tests_fault_only_if_it_spells_it(message, is_the_tests_fault):
    assert lacks_a_name_that_it_spells(message, "assert prices.euros(1)") == is_the_tests_fault


@pytest.mark.parametrize(
    ("command", "script"),
    [
        ("CI=1 python -u 'my agent.py' --fast", "my agent.py"),
        ("./write.sh <<END\nit's\nEND", "./write.sh"),
        ("cat /hidden/test_a.py", "cat"),
        ("'", None),
    ],
)
def test_the_script_of_a_command(command, script):
    assert script_run_by(command) == script
