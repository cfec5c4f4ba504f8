"""A verdict is given on the very records that its bundle holds, whichever command wrote them."""

import pytest
from forging import rewrite
from support import FIXED, PINNED, TEST_FILE

from spike.judge.table import RULES_VERSION


@pytest.mark.parametrize("cut", [1, 2])
@pytest.mark.slow
def test_a_log_with_its_last_records_cut_off_is_tampered(opened, cut):
    opened.edit(FIXED)
    opened.verify()
    log = opened.state("log")
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:-cut]))
    assert opened.verdict("--dry-run")["reasons"] == ["log-tampered"]
    verdict = opened.verdict()
    assert verdict["reasons"] == ["log-tampered"]
    opened.spike("replay", verdict["evidence"], "--no-run", code=1)


@pytest.mark.slow
def test_a_bundle_from_newer_rules_asks_for_an_upgrade_whatever_runs_it_holds(shipped):
    rewrite(shipped.bundle, "runs/0001-base.json", lambda run: run.update(role="not-invented-yet"))
    assert "damaged" in shipped.spike("replay", shipped.bundle, "--no-run", code=65).stderr
    rewrite(shipped.bundle, "verdict.json", lambda verdict: verdict.update(rules_version=RULES_VERSION + 1))
    for command in (["replay", "--no-run"], ["report"]):
        assert "upgrade spike" in " ".join(shipped.spike(*command, shipped.bundle, code=65).stderr.split())


def test_a_review_warns_of_a_secret_in_its_diff(project):
    (project.root / TEST_FILE).unlink()
    project.commit()
    project.write(TEST_FILE, PINNED)
    project.write("prices.py", f"{FIXED}\nTOKEN = 'ghp_{'a' * 36}'\n")
    done = project.spike("review", "HEAD", "--repeat", "1", "--mutants", "0", "--no-suite", code=0)
    assert "looks like a secret" in " ".join((done.stdout + done.stderr).split())
