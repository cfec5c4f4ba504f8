"""Several selectors in one spike."""

import pytest
from messages import SELECTS_NO_TEST
from support import FIXED, IMPORT, PINNED, TEST, TEST_FILE, when_blank

OTHER_FILE = "tests/test_spaces.py"
OTHER = f"{OTHER_FILE}::test_spaces"
MIXED = f"""import pytest
{IMPORT}def test_spaces():
    assert cents(" ") == 0


def test_whole():
    assert cents("2") == 200


@pytest.mark.skip
def test_later():
    assert cents("free") == 0
"""
BOTH = FIXED.replace("text or", "text.strip() or")


@pytest.mark.slow
def test_all_that_were_red_must_pass_and_every_file_is_pinned(project):
    project.commit()
    project.write(OTHER_FILE, MIXED)
    assert project.start(OTHER_FILE, commit=False)["tests"] == [TEST, OTHER_FILE]
    assert project.git("status", "--porcelain") == ""
    assert project.edit(FIXED).returncode == 1
    assert project.verdict("--dry-run")["reasons"] == ["test-failing"]
    assert project.edit(BOTH).returncode == 0
    project.write(OTHER_FILE, MIXED + "# more\n")
    assert project.verdict("--dry-run")["reasons"] == ["test-edited"]
    project.spike("restore", "--tests", code=0)
    verdict = project.ships()
    assert (verdict["test"], verdict["tests"], verdict["warnings"]) == (TEST, [TEST, OTHER], [])
    project.spike("replay", verdict["evidence"], "--yes", code=0)


@pytest.mark.slow
def test_one_file_may_lack_its_import_while_another_fails(project):
    project.write(OTHER_FILE, "from prices import FREE\n\n\ndef test_spaces():\n    assert not FREE\n")
    assert "--allow-import-error" in project.spike("start", TEST, OTHER, code=65).stderr
    project.start(OTHER, "--allow-import-error")
    project.write("prices.py", FIXED)
    assert "test-failing" in project.verdict("--dry-run")["reasons"]
    project.edit(when_blank("return FREE", before="FREE = 0\n\n\n"))
    assert project.ships()["tests"] == [TEST, OTHER]


def test_a_selector_that_names_nothing_is_refused_beside_a_red_one(project):
    assert SELECTS_NO_TEST in project.spike("start", TEST, f"{TEST_FILE}::test_typo", code=65).stderr


@pytest.mark.slow
def test_run_takes_tests_up_to_the_dashes(project):
    project.write(OTHER_FILE, PINNED.replace("blank_price_is_zero", "spaces").replace('""', '" "'))
    project.commit()
    agent = ("sh", "-c", 'printf %s "$0" >prices.py; spike verify', BOTH)
    assert project.json("run", TEST, OTHER, "--repeat", "1", "--", *agent)["tests"] == [TEST, OTHER]
