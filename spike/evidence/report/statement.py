"""`statement.json`: the verdict as an in-toto Statement, for tools that check where a build came from."""

import json

from spike.checks.red_green.record import RedGreenRuns
from spike.evidence.bundle.checksums import file_digest
from spike.evidence.bundle.reading import Evidence
from spike.git.objects import ObjectStore, sha256_tree_id
from spike.judge.verdict import Verdict

_SHA256_DIGITS = 64


def statement(evidence: Evidence, tree: str) -> dict[str, object]:
    """Make the Statement, with the test-result predicate. Its "tests" are the task's and the rules that fired."""
    verdict = evidence.verdict
    ran: set[str] = set()
    failed: set[str] = set()
    for run in RedGreenRuns.of(evidence.facts).on_change:
        outcomes = run.results.of_pinned(evidence.task)
        ran.update(outcomes)
        failed.update(test for test, outcome in outcomes.items() if outcome != "passed")
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [
            {"name": "judged tree", "digest": {"gitTree": tree}},
            {"name": "code.diff", "digest": {"sha256": file_digest(evidence.folder / "code.diff")}},
        ],
        "predicateType": "https://in-toto.io/attestation/test-result/v0.1",
        "predicate": {
            "result": _result(verdict),
            "configuration": [{"name": "pin.json", "digest": {"sha256": evidence.pin_id}}],
            "passedTests": sorted(ran - failed),
            "warnedTests": [f"spike:{rule}" for rule in verdict.warnings],
            "failedTests": sorted(failed) + [f"spike:{rule}" for rule in verdict.reasons],
        },
    }


def tree_id(evidence: Evidence, store: ObjectStore) -> str:
    """Work out the judged tree's id, in the hash of the repository that it came from."""
    judged = evidence.close.judged
    return sha256_tree_id(store, judged) if _comes_from_sha256(evidence) else judged


def stated_tree_id(evidence: Evidence) -> str:
    """Give the judged tree's id without rebuilding the tree.

    The records hold only its SHA-1, so a SHA-256 is taken from the statement, on trust.
    """
    try:
        stated = json.loads(evidence.read("statement.json") or b"")["subject"][0]["digest"]["gitTree"]
    except (ValueError, RecursionError, LookupError, TypeError):
        return evidence.close.judged
    if _comes_from_sha256(evidence) and isinstance(stated, str) and len(stated) == _SHA256_DIGITS:
        return stated
    return evidence.close.judged


def _comes_from_sha256(evidence: Evidence) -> bool:
    return len(evidence.task.commit or "") == _SHA256_DIGITS


def _result(verdict: Verdict) -> str:
    if not verdict.ships:
        return "FAILED"
    return "WARNED" if verdict.warnings else "PASSED"
