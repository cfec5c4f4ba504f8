"""Views of the diff that several checks share. This is no check itself."""

import re

from spike.checks.red_green.record import RedGreenRuns
from spike.judge.facts import Facts, once
from spike.judge.finding import Finding, not_checked
from spike.languages.syntax.statements import newly_written
from spike.model.changes import OWN, Change
from spike.model.masking import REPO
from spike.model.paths import DOCS, PRODUCTION


def authored_changes(facts: Facts) -> list[Change]:
    """List the changed files, without those that `spike hooks install` wrote."""
    return [change for change in facts.changes if change.kind != OWN]


def unless_nothing_changed(facts: Facts, finding: Finding) -> Finding:
    """Keep a rule from being clear only because there was nothing to look at."""
    if finding.level == "clear" and not authored_changes(facts):
        return not_checked("nothing changed")
    return finding


@once
def production_changes(facts: Facts) -> list[Change]:
    """List the changed code, with the docs that turn out to be part of it.

    A doc is part of the code if the test loads it, if the added code names it, or if nothing else changed.
    """
    code = facts.changed(PRODUCTION)
    docs = facts.changed(DOCS)
    if not (code and docs):
        return code + docs
    loaded = {path for run in RedGreenRuns.of(facts).on_change for path in run.results.modules.values()}
    added_code = " ".join(change.added_text for change in code)
    return code + [doc for doc in docs if f"{REPO}/{doc.path}" in loaded or _is_named_in(added_code, doc.path)]


@once
def new_code(facts: Facts) -> list[Change]:
    """List the changed code, in which a line counts as added only if it is new, and not just moved or reformatted."""
    return newly_written(facts.changed(PRODUCTION), facts.task.layout.generated)


def _is_named_in(code: str, path: str) -> bool:
    """Tell whether the code names `docs/prompt.md` as `"prompt.md"`, as `docs/prompt` or as `docs.prompt`."""
    folder, _, name = path.rpartition("/")
    if re.search(rf"""["'/]{re.escape(name)}["']""", code):
        return True
    if not folder:
        return False
    parent = folder.rpartition("/")[2]
    stem = name.partition(".")[0]
    return re.search(rf"{re.escape(parent)}[./]{re.escape(stem)}\b", code) is not None
