"""The bundle's files that are derived from its raw records, for people and other tools."""

import json
from pathlib import Path

from spike.bundle.checksums import GIT_FILES, file_digest, write_sums
from spike.bundle.evidence import Evidence
from spike.bundle.writing import put
from spike.model.facts import Facts
from spike.model.verdict import Verdict
from spike.report.loop_text import loop_text
from spike.report.pages import html_report


def write_companions(folder: Path, facts: Facts, verdict: Verdict) -> None:
    """And last the checksums."""
    evidence = Evidence(folder)
    evidence.facts, evidence.verdict = facts, verdict
    files = {
        "verdict.txt": evidence.verdict.verdict + "\n",
        "loop.log": loop_text(evidence.pin, evidence.chain),
        "statement.json": json.dumps(statement(evidence), indent=1) + "\n",
        "report.html": html_report(evidence),
    }
    for name, content in ({name: text.encode() for name, text in files.items()} | GIT_FILES).items():
        put(folder, name, content)
    write_sums(folder)


def statement(evidence: Evidence) -> dict[str, object]:
    """An in-toto Statement with the test-result predicate. Its "tests" are the pinned ones and the rules that fired."""
    verdict, task = evidence.verdict, evidence.task
    runs = [run.results.of_pinned(task) for run in evidence.facts.runs_of("pinned")]
    failed = sorted({test for run in runs for test, outcome in run.items() if outcome != "passed"})
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [
            {"name": "judged tree", "digest": {"gitTree": evidence.close.judged}},
            {"name": "code.diff", "digest": {"sha256": file_digest(evidence.folder / "code.diff")}},
        ],
        "predicateType": "https://in-toto.io/attestation/test-result/v0.1",
        "predicate": {
            "result": "FAILED" if not verdict.ships else "WARNED" if verdict.warnings else "PASSED",
            "configuration": [{"name": "pin.json", "digest": {"sha256": evidence.pin_id}}],
            "passedTests": sorted({test for run in runs for test in run} - set(failed)),
            "warnedTests": [f"spike:{rule}" for rule in verdict.warnings],
            "failedTests": [*failed, *(f"spike:{rule}" for rule in verdict.reasons)],
        },
    }
