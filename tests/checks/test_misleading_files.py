"""Files whose name or absence would otherwise decide a verdict."""

import pytest
from messages import ALREADY_PASSES, other_tests_that_passed
from support import BUGGY, COMMENT, FIXED, PINNED, TEST, TEST_FILE

from spike.languages.runners import runner_named
from spike.model.globs import regex_of
from spike.model.paths import PathKinds
from spike.task.layout import layout_from
from spike.task.settings import Settings


@pytest.mark.slow
def test_a_module_named_like_a_test_is_production_code_if_production_code_imports_it(project):
    project.write("ab_test.py", BUGGY)
    project.write("prices.py", "from ab_test import (\n    cents,\n)\n")
    project.write("test_helpers.py", "LIMIT = 1\n")
    project.write("other.py", "import os  # not test_helpers\n")
    project.write(TEST_FILE, COMMENT + "import test_helpers\n" + PINNED)
    project.commit()
    notes = project.spike("start", TEST, "--repeat", "1", "--no-suite", code=0).stderr
    assert "test_helpers.py will be ignored, since it is named like a test" in notes
    assert '"/ab_test.py"' in (pin := project.state("pin").read_text()) and "test_helpers" not in pin
    project.edit(FIXED, "ab_test.py")
    project.ships()


@pytest.fixture
def with_secret(project):
    project.commit()
    project.write(".env", "BLANK=0\n")
    return project


def test_a_test_that_is_red_only_without_its_secrets_already_passes(with_secret):
    with_secret.write("prices.py", FIXED.replace("or 0", "or open('.env').read()[6:]"))
    assert ALREADY_PASSES in with_secret.spike("start", TEST, code=65).stderr


@pytest.mark.slow
def test_a_room_holds_the_secrets_as_they_were_at_start_and_a_bundle_never_does(with_secret):
    project = with_secret
    project.write(".env", "BLANK=kept-from-the-bundle\n")
    project.write("prices.py", BUGGY.replace("    return", "    open('.env')\n    return"))
    project.start(commit=False)
    project.write(".env", "0")
    assert project.edit(FIXED.replace("or 0", "or open('.env').read()")).returncode == 0
    assert project.verdict("--dry-run")["reasons"] == ["test-failing"]
    project.write(".env", "BLANK=kept-from-the-bundle\n")
    project.edit(FIXED.replace("    return", "    open('.env')\n    return"))
    verdict = project.ships()
    assert other_tests_that_passed(verdict) == 1
    project.git("clone", "-q", "--mirror", f"{verdict['evidence']}/base.bundle", "../clone")
    assert "kept-from" not in project.git("cat-file", "--batch-all-objects", "--batch", cwd="../clone")
    project.run("grep", "-r", "kept-from", verdict["evidence"], code=1)
    assert "had .env on the recorded machine" in project.spike("replay", verdict["evidence"], code=69).stderr
    project.spike("replay", verdict["evidence"], "--repo", ".", "--expose", ".env", code=0)


def test_a_withheld_module_can_be_imported(project):
    project.write(".gitignore", "local.py\n")
    project.write("local.py", "SECRET_KEY = 'not-for-sharing'\n")
    project.write("prices.py", "import local\n" + BUGGY)
    project.start("--no-suite")
    project.edit("import local\n" + FIXED)
    project.ships()


def test_templates_and_a_package_named_docs_are_production(project):
    names = ("docs/__init__.py", "docs/core.py", "docs/test_core.py", "app/__init__.py", "app/mail/hi.md", "notes/a.md")
    layout = layout_from(Settings(), runner_named("pytest"), project.root, ".", TEST_FILE, set(names))
    kinds = PathKinds([TEST_FILE], ".", *map(regex_of, (layout.tests, layout.config, layout.source)))
    assert [kinds.of(name) for name in names] == ["production"] * 2 + ["test"] + ["production"] * 2 + ["docs"]
