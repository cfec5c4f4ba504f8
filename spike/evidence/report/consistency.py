"""Whether a bundle's `statement.json` and `report.html` say what its records do.

A bundle is the folder of evidence that a verdict leaves. A row is one rule's result in a verdict.

The page is what a colleague reads, and the statement is what a tool does. A page is drawn differently from release to
release, so it is not drawn again and compared. What it states is read out of it, with the patterns below. They must go
on matching the pages of every release, and the templates must go on matching them.
"""

import html
import json
import re

from spike.evidence.bundle.reading import Evidence
from spike.evidence.report.statement import stated_tree_id, statement
from spike.judge.table import ONLY_IN_A_TIMED_SPIKE
from spike.judge.verdict import Row, Verdict
from spike.model.text import plain

# Users' text is escaped in a page, so it can match none of these.
_TITLE = r"<title>(.*?)</title>"
_HEADING = r"<h1>(.*?)</h1>"
_BANNER = r'<\w+ [^>]*class="verdict ([^"]*)"[^>]*>(.*?)</'  # <span id="verdict" class="verdict kill">kill</span>
_FINDING = r'<div class="finding (\w+)"><p><strong>(.*?)</strong> (.*?)</p>'  # its status, its rule and its detail
_DETAIL = r'<li class="detail"><span>(.*?)</span>'  # the first line of one of a finding's details
_RULE = r'<li class="([^"]*)" data-rule="([^"]*)">'  # <li class="clear" data-rule="flaky">
_RULE_IN_AN_OLDER_PAGE = r'<tr><td><span class="badge [^"]*">([^<]*)</span></td><td><code>(.*?)</code>'
_START_OF_THE_BODY = r'<header>\s*<span id="verdict"'
_CHARACTERS_UP_TO_THE_BANNER = 60


def inconsistency(evidence: Evidence) -> str | None:
    """Say how the bundle's verdict, statement or page differs from what its records give. Returns None if none does."""
    if problem := evidence.inconsistency():
        return problem
    if not _statement_agrees(evidence):
        return "statement.json does not say what the bundle's own records give"
    page = evidence.read("report.html")
    if page is not None and not _page_agrees(evidence, page.decode(errors="replace")):
        return "report.html does not say what the bundle's own records give"
    return None


def _statement_agrees(evidence: Evidence) -> bool:
    try:
        stated = json.loads(evidence.read("statement.json") or b"null")
        return stated in (None, statement(evidence, stated_tree_id(evidence)))
    except (ValueError, RecursionError):
        return False


def _page_agrees(evidence: Evidence, page: str) -> bool:
    # The wording of a row may have changed since, so the page is held to the rows that were stored with it.
    stored_rows = evidence.claimed().rules
    kills = [row.id for row in stored_rows if row.status == "kill"]
    return (
        _states_the_verdict(page, evidence.verdict)
        and _states_the_findings(page, stored_rows)
        and _lists_the_rules(page, stored_rows)
        and sorted(kills) == sorted(evidence.verdict.reasons)
        and _hides_nothing(page)
    )


def _states_the_verdict(page: str, verdict: Verdict) -> bool:
    word = verdict.verdict
    hypothesis = plain(verdict.hypothesis)
    titles = _stated(page, _TITLE)  # the page's own, and then those of the steps on the timeline
    return (
        titles[:1] == [(f"{word.upper()}: {hypothesis}",)]
        and _stated(page, _BANNER) == [(word, word)]
        and _stated(page, _HEADING) == [(hypothesis,)]
    )


def _states_the_findings(page: str, rows: list[Row]) -> bool:
    findings = []
    details = []
    for row in rows:
        if row.status in ("kill", "warning"):
            findings.append((row.status, row.id, "" if row.details else plain(row.detail)))
            details += [(plain(detail.partition("\n")[0]),) for detail in row.details]
    return sorted(_stated(page, _FINDING)) == sorted(findings) and sorted(_stated(page, _DETAIL)) == sorted(details)


def _lists_the_rules(page: str, rows: list[Row]) -> bool:
    listed = _stated(page, _RULE) + _stated(page, _RULE_IN_AN_OLDER_PAGE)
    # A review's page leaves out the rules of a timed spike.
    left_out = {("not-checked", rule) for rule in ONLY_IN_A_TIMED_SPIKE} - set(listed)
    expected = {(row.status, row.id) for row in rows} - left_out
    return sorted(listed) == sorted(expected)


def _hides_nothing(page: str) -> bool:
    """Tell whether the page begins with the verdict, and has no script or second style sheet that could cover it."""
    start = page.partition("<body>")[2].lstrip()[:_CHARACTERS_UP_TO_THE_BANNER]
    return page.count("<style") == 1 and "<script" not in page and re.match(_START_OF_THE_BODY, start) is not None


def _stated(page: str, pattern: str) -> list[tuple[str, ...]]:
    """List the groups of each match, as the texts from which they were drawn."""
    return [tuple(map(_as_text, match.groups())) for match in re.finditer(pattern, page, re.DOTALL)]


def _as_text(markup: str) -> str:
    return html.unescape(re.sub("</?code>", "`", markup))
