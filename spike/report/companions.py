"""The bundle's files that are derived from its raw records, for people and other tools."""

import json
from pathlib import Path

from spike.bundle.checksums import GIT_FILES, write_sums
from spike.bundle.evidence import Evidence
from spike.bundle.writing import put
from spike.git.objects import ObjectStore
from spike.model.facts import Facts
from spike.model.verdict import Verdict
from spike.report.agreement import statement, tree_id
from spike.report.loop_text import loop_text
from spike.report.pages import html_report


def write_companions(folder: Path, facts: Facts, verdict: Verdict, store: ObjectStore) -> None:
    """And last the checksums."""
    evidence = Evidence(folder)
    evidence.facts, evidence.verdict = facts, verdict
    files = {
        "verdict.txt": evidence.verdict.verdict + "\n",
        "loop.log": loop_text(evidence.pin, evidence.chain),
        "statement.json": json.dumps(statement(evidence, tree_id(evidence, store)), indent=1) + "\n",
        "report.html": html_report(evidence),
    }
    for name, content in ({name: text.encode() for name, text in files.items()} | GIT_FILES).items():
        put(folder, name, content)
    write_sums(folder)
