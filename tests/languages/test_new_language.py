"""A language is one folder and one line, and nothing outside the languages' folders knows any of them."""

import ast
import json
import sys

import pytest
from installing import copy_with_folder
from support import REPO, Project

from spike.languages import LANGUAGES
from spike.languages.runners import RUNNER_NAMES

PACKAGE = REPO / "spike"
FOLDERS = {language.name for language in LANGUAGES}
SUFFIXES = {suffix for language in LANGUAGES for suffix in language.suffixes}
NAMES = {*FOLDERS, *RUNNER_NAMES, "python3", "npm", "pip", "rustc"}

BUGGY = 'cents() { echo "$(($1 * 100))"; }\n'
FIXED = 'cents() { echo "$((${1:-0} * 100))"; }\n'
BREAKS_THE_OLD_TEST = "cents() { echo 0; }\n"
OLD_TEST = '. ./prices.sh\ntest_whole() { [ "$(cents 2)" = 200 ]; }\n'
NEW_TEST = '. ./prices.sh\ntest_blank() { [ "$(cents "")" = 0 ]; }\n'

MAY_IMPORT_A_LANGUAGE = {
    # All of SWE-bench's projects are in Python, and its rows name tests as Python's runners do.
    "evals/cases/from_swebench.py": {"python"},
    "evals/cases/swebench_names.py": {"python"},
}
MAY_SPELL = {
    "languages/__init__.py": FOLDERS - {"junit"},  # the list of languages
    "languages/language.py": {"junit"},  # the last resort
    "languages/watching/scripts/words.py": {"pytest"},  # a word in a test, among those of both languages
    "evals/cases/swebench_names.py": {".py"},  # as above
    "evals/suites/case.py": {"python"},  # the key for `--python`
    "hooks/shell.py": {"python", "node"},  # an agent edits files with these, whatever the project's language
    "system/installations.py": {"python"},  # a sandbox shows each venv on PATH, whatever the project's language
    "system/launchers.py": {"python", "python3"},  # spike's own interpreter, and the one that `--python` names
}


@pytest.fixture(scope="module")
def spike_with_shell(tmp_path_factory):
    """A folder with a copy of spike, to which the example has been added: one folder, and one line."""
    folder = tmp_path_factory.mktemp("spike_with_shell")
    return copy_with_folder(
        folder, REPO / "tests/languages/example", "languages/shell", "languages/__init__.py", "rust"
    )


@pytest.fixture
def project(tmp_path, venv, spike_with_shell):
    """A project of shell scripts with a bug, in which `python -m spike` starts that copy."""
    project = Project(tmp_path, venv)
    project.env["PYTHONPATH"] = spike_with_shell
    project.write("prices.sh", BUGGY)
    project.write("tests/test_whole.sh", OLD_TEST)
    project.commit()
    project.write("tests/test_blank.sh", NEW_TEST)
    return project


def spike(project, *arguments, code=0):
    return json.loads(project.run(sys.executable, "-m", "spike", *arguments, "--json", code=code).stdout)


def killing_rules(verdict):
    return [row["id"] for row in verdict["rules"] if row["status"] == "kill"]


@pytest.mark.parametrize(
    ("source", "code", "killed_by"),
    [(FIXED, 0, []), (BREAKS_THE_OLD_TEST, 1, ["regression"])],
    ids=["a fix", "a regression"],
)
def test_a_change_in_a_new_language_is_reviewed(project, source, code, killed_by):
    project.write("prices.sh", source)
    verdict = spike(project, "review", "HEAD", code=code)
    assert verdict["kind"] == "fix"
    assert killing_rules(verdict) == killed_by


def test_a_timed_spike_in_a_new_language_ships_a_fix(project):
    spike(project, "start", "tests/test_blank.sh::test_blank", "-H", "a blank price is zero")
    spike(project, "verify", code=1)
    project.write("prices.sh", FIXED)
    spike(project, "verify")
    assert spike(project, "verdict")["verdict"] == "ship"


def found_outside_the_languages(find):
    """Map each module that lies in no language's folder to what `find` yields for its nodes, if anything."""
    found = {}
    for path in PACKAGE.rglob("*.py"):
        if any(path.is_relative_to(PACKAGE / "languages" / folder) for folder in FOLDERS):
            continue
        words = {word for node in ast.walk(ast.parse(path.read_text())) for word in find(node)}
        if words:
            found[str(path.relative_to(PACKAGE))] = words
    return found


def imported_languages(node):
    if isinstance(node, ast.Import | ast.ImportFrom):
        package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            imported = f"{package}{alias.name}."
            yield from (folder for folder in FOLDERS if imported.startswith(f"spike.languages.{folder}."))


def spelt_names(node):
    if isinstance(node, ast.Constant) and node.value in SUFFIXES | NAMES:
        yield node.value


def test_nothing_else_imports_a_single_language():
    assert found_outside_the_languages(imported_languages) == MAY_IMPORT_A_LANGUAGE


def test_nothing_else_spells_a_suffix_or_the_name_of_a_toolchain_or_runner():
    assert found_outside_the_languages(spelt_names) == MAY_SPELL
