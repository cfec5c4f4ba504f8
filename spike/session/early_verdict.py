"""Which rules would kill right now, as far as can be told without a clean room."""

from spike.model.chain import unseal
from spike.model.changes import Delta, protected_sections
from spike.model.paths import DOCS, PRODUCTION
from spike.model.records import End, Record
from spike.session.state import Spike

_DIFF_RULES = ("empty-diff", "hypothesis-missing", "tests-only", "test-edited", "tests-weakened", "out-of-scope")
_LARGEST_READ = 512 * 1024  # of changed source, in all; its syntax trees take a hundred times that
_SOURCE_RULES = ("test-aware", "always-equal")


def would_kill(spike: Spike, end: End, deltas: list[Delta]) -> list[str]:
    """After this step. Reads only the log's head, so that it costs the same after any number of steps."""
    task, counted = spike.task, spike.log.head.counted
    reasons = {"test-failing"} if end.result in ("red", "broken") and not end.stopped else set()
    if not counted:
        reasons.add("no-verify")
    if end.result == "other" and end.tree not in counted:
        reasons.add("selector-changed")
    if spike.faults:
        reasons.add("log-tampered")
    if not deltas:
        reasons.add("empty-diff")
    # Most steps are red and change only production code. Reading that can wait for green, so no rule is loaded.
    kinds = task.path_kinds()
    plain = all(kinds.of(delta.path) == PRODUCTION and not protected_sections(task, delta.path) for delta in deltas)
    if deltas and (end.result == "green" or task.options.scope or not plain):
        reasons.update(_fired(spike, end.tree, _DIFF_RULES + _SOURCE_RULES if end.result == "green" else _DIFF_RULES))
        if end.result == "green" and any(kinds.of(delta.path) == DOCS for delta in deltas):
            reasons.discard("tests-only")
    return sorted(reasons - set(task.options.allow))


def _fired(spike: Spike, tree: str, wanted: tuple[str, ...]) -> list[str]:
    from spike.bundle.sources import read_changes, submission_of
    from spike.model.facts import Facts
    from spike.rules.judge import apply_rule
    from spike.rules.static import is_readable
    from spike.rules.table import RULES

    task = spike.task
    listed, sources = read_changes(spike.store, task, tree, _LARGEST_READ)
    if any(
        entry and entry.blob not in sources for d in listed.deltas for entry in (d.old, d.new) if is_readable(d.path)
    ):
        wanted = tuple(rule for rule in wanted if rule != "tests-weakened")  # it would take unread tests for deleted
    facts = Facts(task, submission_of(task, spike.pin_id, tree, listed, sources, _installs(spike)))
    rows = (apply_rule(rule, facts) for rule in RULES if rule.id in wanted)
    return [row.id for row in rows if row and row.status == "kill"]


def _installs(spike: Spike) -> list[Record]:
    if not spike.log.head.installs:
        return []
    lines = (line for line in spike.log.path.read_bytes().splitlines() if b'"kind":"installed"' in line)
    return [record for record in map(unseal, lines) if record]
