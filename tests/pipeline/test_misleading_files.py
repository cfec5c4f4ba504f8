"""Files whose name or absence would otherwise decide a verdict."""

import pytest
from support import BUGGY, COMMENT, FIXED, PINNED, TEST, TEST_FILE

from spike.model.paths import PathKinds
from spike.pipeline.layout import layout_from
from spike.pipeline.settings import Settings
from spike.runners import runner_named


def test_a_module_named_like_a_test_is_production_code_if_production_code_imports_it(project):
    project.write("ab_test.py", BUGGY)
    project.write("prices.py", "from ab_test import (\n    cents,\n)\n")
    project.write("test_helpers.py", "LIMIT = 1\n")
    project.write("other.py", "import os  # not test_helpers\n")
    project.write(TEST_FILE, COMMENT + "import test_helpers\n" + PINNED)
    project.commit()
    notes = project.spike("start", TEST, "--repeat", "1", "--no-suite", code=0).stderr
    assert "named like a test: test_helpers.py. --source" in notes
    assert '"/ab_test.py"' in (pin := project.state("pin").read_text()) and "test_helpers" not in pin
    project.edit(FIXED, "ab_test.py")
    project.ships()


@pytest.fixture
def with_secret(project):
    project.commit()
    project.write(".env", "BLANK=0\n")
    return project


def test_a_test_that_is_red_only_without_its_secrets_is_refused(with_secret):
    with_secret.write("prices.py", FIXED.replace("or 0", "or open('.env').read()[6:]"))
    assert "passes with .env and fails only in a clean room" in with_secret.spike("start", TEST, code=65).stderr


def test_a_test_that_fails_differently_with_its_secrets_is_noted_and_they_leave_the_room(with_secret):
    with_secret.write("prices.py", BUGGY.replace("    return", "    open('.env')\n    return"))
    started = with_secret.spike("start", TEST, "--repeat", "1", code=0)
    assert "fails differently: ValueError" in started.stderr
    assert "FileNotFoundError" in started.stdout
    assert "1 other test passing" not in started.stdout


def test_an_import_that_fails_for_a_withheld_file_says_so(project):
    project.write(".gitignore", "local.py\n")
    project.write("local.py", "SECRET_KEY = 'not-for-sharing'\n")
    project.write("prices.py", "import local\n" + BUGGY)
    assert "needs local.py, which clean rooms and evidence lack" in project.spike("start", TEST, code=65).stderr


def test_templates_and_a_package_named_docs_are_production(project):
    names = ("docs/__init__.py", "docs/core.py", "docs/test_core.py", "app/__init__.py", "app/mail/hi.md", "notes/a.md")
    layout = layout_from(Settings(), runner_named("pytest"), project.root, ".", TEST_FILE, set(names))
    kinds = PathKinds(TEST_FILE, ".", layout.tests, layout.config, layout.source)
    assert [kinds.of(name) for name in names] == ["production"] * 2 + ["test"] + ["production"] * 2 + ["docs"]
