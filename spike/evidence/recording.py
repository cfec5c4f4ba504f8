"""Writing the evidence of a verdict: its raw records, and the files that are derived from them.

The evidence is a folder, called a bundle. Its pin holds what was fixed before the work, its base is the code before the
change, and its baseline is the run of the suite on that code.
"""

import json
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from spike.evidence.bundle.checksums import GIT_FILES, write_sums
from spike.evidence.bundle.reading import Evidence
from spike.evidence.bundle.writing import write_facts, write_files
from spike.evidence.ignored_use import used_by_the_verdict
from spike.evidence.report.loop_text import loop_text
from spike.evidence.report.statement import statement, tree_id
from spike.git.objects import ObjectStore
from spike.judge.facts import Facts
from spike.judge.verdict import Verdict
from spike.model import limits
from spike.model.ignored import IGNORED, UsedIgnoredFiles
from spike.model.masking import Masker
from spike.model.serialization import encode
from spike.model.text import listing
from spike.room.workbench import Workbench
from spike.system.templates import compiled

_SCANNED_DIFF_BYTES = 16 * limits.MIB
_NAMED_IGNORED_FILES = 30


def write_evidence(
    folder: Path, facts: Facts, verdict: Verdict, files: Mapping[str, bytes | None], bench: Workbench, masker: Masker
) -> list[str]:
    """Write all of a bundle but its base and signature, and return notes for the user.

    `files` are written byte for byte: the pin, the log, the baseline and any others.
    """
    ignored = used_by_the_verdict(facts, bench)
    bench.progress("Writing the evidence")
    write_files(folder, {**files, "verdict.json": encode(verdict), IGNORED: encode(ignored) if ignored else None})
    write_facts(folder, facts, bench.store)
    _write_derived_files(folder, facts, verdict, bench.store)
    write_files(folder, GIT_FILES)
    write_sums(folder)

    notes = _notes_on_ignored_files(ignored) if ignored else []
    if left_out := [name for name, content in facts.artifacts.items() if content is None]:
        notes.append(f"Artifacts left out as links, too large or holding a secret: {listing(left_out)}.")
    with open(folder / "code.diff", "rb") as diff:
        if masker.holds_secret(diff.read(_SCANNED_DIFF_BYTES)):
            notes.append("code.diff holds what looks like a secret, and a diff is never altered. Check before sharing.")
    return notes


def load_report_meanwhile(test_file: str) -> None:
    """Start loading the report's libraries. That takes a fifth of a second, which can be spent waiting for tests."""

    def load() -> None:
        from pygments.lexers import get_lexer_for_filename

        compiled("report.html")
        with suppress(ValueError):
            get_lexer_for_filename(test_file)

    threading.Thread(target=load).start()


def _write_derived_files(folder: Path, facts: Facts, verdict: Verdict, store: ObjectStore) -> None:
    """Write the files that only restate the raw records, for people and for tools."""
    from spike.evidence.report.pages import html_report  # see load_report_meanwhile

    evidence = Evidence(folder)
    # These are at hand, and need not be worked out from the files again.
    evidence.facts = facts
    evidence.verdict = verdict
    derived = {
        "verdict.txt": verdict.verdict + "\n",
        "loop.log": loop_text(evidence.pin, evidence.chain),
        "statement.json": json.dumps(statement(evidence, tree_id(evidence, store)), indent=1) + "\n",
        "report.html": html_report(evidence),
    }
    write_files(folder, {name: text.encode() for name, text in derived.items()})


def _notes_on_ignored_files(ignored: UsedIgnoredFiles) -> list[str]:
    notes = []
    if ignored.files:
        named = listing(ignored.files, most=_NAMED_IGNORED_FILES)
        rest = f", which {IGNORED} names" if len(ignored.files) > _NAMED_IGNORED_FILES else ""
        notes.append(f"The evidence holds the ignored files that the tests used: {named}{rest}. Check before sharing.")
    if not ignored.is_complete:
        notes.append(
            "The tests need more ignored files than spike could single out, so a replay may fail without them. "
            "Commit them, or make them with --build."
        )
    return notes
