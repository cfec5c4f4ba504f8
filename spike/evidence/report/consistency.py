"""`statement.json`, and whether it and `report.html` say what a bundle's records do."""

import html
import json
import re
from contextlib import suppress

from spike.checks.red_green.record import RedGreenRuns
from spike.evidence.bundle.checksums import file_digest
from spike.evidence.bundle.reading import Evidence
from spike.git.objects import ObjectStore, sha256_tree_id
from spike.judge.table import ONLY_IN_A_TIMED_SPIKE
from spike.model.text import plain


def inconsistency(evidence: Evidence) -> str | None:
    """The page is what a colleague reads, and the statement what a tool does."""
    if said := evidence.inconsistency():
        return said
    try:
        stated = json.loads(evidence.read("statement.json") or b"null")
        agrees = stated in (None, statement(evidence, stated_tree_id(evidence)))
    except (ValueError, RecursionError):
        agrees = False
    if not agrees:
        return "statement.json does not say what the bundle's own records give"
    page = evidence.read("report.html")
    if page is not None and not _page_agrees(evidence, page.decode(errors="replace")):
        return "report.html does not say what the bundle's own records give"
    return None


def _page_agrees(evidence: Evidence, page: str) -> bool:
    """By what it states, since a page is drawn differently from release to release. Users' text in it is escaped."""
    verdict, claimed = evidence.verdict, evidence.claimed()

    def stated(pattern: str) -> list[tuple[str, ...]]:
        found = (match.groups() for match in re.finditer(pattern, page, re.DOTALL))
        return [tuple(html.unescape(re.sub("</?code>", "`", text)) for text in texts) for texts in found]

    rules = stated(r'<li class="([^"]*)" data-rule="([^"]*)">')
    rules += stated(r'<tr><td><span class="badge [^"]*">([^<]*)</span></td><td><code>(.*?)</code>')  # an older page
    found = [row for row in claimed.rules if row.status in ("kill", "warning")]
    fired = sorted((row.status, row.id, "" if row.details else plain(row.detail)) for row in found)
    details = sorted((plain(each.partition("\n")[0]),) for row in found for each in row.details)
    # A review's page leaves out the rules of a timed spike.
    unlisted = {("not-checked", rule) for rule in ONLY_IN_A_TIMED_SPIKE} - {*rules}
    return (
        stated(r"<title>(.*?)</title>")[:1] == [(f"{verdict.verdict.upper()}: {plain(verdict.hypothesis)}",)]
        and stated(r'<\w+ [^>]*class="verdict ([^"]*)"[^>]*>(.*?)</') == [(verdict.verdict,) * 2]
        and stated(r"<h1>(.*?)</h1>") == [(plain(verdict.hypothesis),)]
        and sorted(stated(r'<div class="finding (\w+)"><p><strong>(.*?)</strong> (.*?)</p>')) == fired
        and sorted(stated(r'<li class="detail"><span>(.*?)</span>')) == details
        and sorted(rules) == sorted({(row.status, row.id) for row in claimed.rules} - unlisted)
        and sorted(rule for status, rule, _ in fired if status == "kill") == sorted(verdict.reasons)
        and (page.count("<style"), page.count("<script")) == (1, 0)
        and re.match(r"<header>\s*<span id=\"verdict\"", page.partition("<body>")[2].lstrip()[:60]) is not None
    )


def tree_id(evidence: Evidence, store: ObjectStore) -> str:
    """Of the judged tree, in the hash of the repository that it came from."""
    judged = evidence.close.judged
    return sha256_tree_id(store, judged) if len(evidence.task.commit or "") == 64 else judged


def stated_tree_id(evidence: Evidence) -> str:
    """The records give only the SHA-1, so a SHA-256 is taken on trust until the tree has been rebuilt."""
    with suppress(ValueError, RecursionError, LookupError, TypeError):
        stated = json.loads(evidence.read("statement.json") or b"")["subject"][0]["digest"]["gitTree"]
        if isinstance(stated, str) and len(stated) == len(evidence.task.commit or "") == 64:
            return stated
    return evidence.close.judged


def statement(evidence: Evidence, tree: str) -> dict[str, object]:
    """An in-toto Statement with the test-result predicate. Its "tests" are the pinned ones and the rules that fired."""
    verdict, task = evidence.verdict, evidence.task
    runs = [run.results.of_pinned(task) for run in RedGreenRuns.of(evidence.facts).on_change]
    failed = sorted({test for run in runs for test, outcome in run.items() if outcome != "passed"})
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [
            {"name": "judged tree", "digest": {"gitTree": tree}},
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
