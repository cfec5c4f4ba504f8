"""What can be told right after a step: which rules would kill, and how the verdict's runs will differ from it.

A step is one `spike verify`, which runs in the user's own files. The verdict runs in a clean room (a fresh copy of the
project), which has the tests and the runner's config as they were on the base, the code before the change. A tree here
is a git tree: a snapshot of the user's files.
"""

import os
from collections.abc import Iterator

from spike.git.tree_editing import EMPTY_TREE
from spike.languages.conventions import has_test_in_its_name, is_compiled, is_installed_file
from spike.languages.toolchains import toolchains_of
from spike.model.changes import Delta, protected_sections
from spike.model.paths import CONFIG, DOCS, PRODUCTION, TEST
from spike.model.records import End, Record, unseal
from spike.model.runs import RED
from spike.model.text import listing
from spike.session.state import Spike

# The rules that need only the diff.
_DIFF_RULES = ("empty-diff", "hypothesis-missing", "tests-only", "test-edited", "tests-weakened", "out-of-scope")
# The rules that search the changed code for cheating. They are applied only once the step is green.
_SOURCE_RULES = ("test-aware", "always-equal")
_LARGEST_READ = 512 * 1024  # bytes of changed source in all, since parsing takes a hundred times that much memory
_START_AGAIN = "`spike restore` (it saves your work), `spike abandon`, then start again with"


def would_kill(spike: Spike, end: End, deltas: list[Delta]) -> list[str]:
    """List the rules that would kill after this step, as far as that can be told without a clean room.

    `end` is the log's record of the step, and `deltas` are the files that differ from the base. Only the log's head
    (its running totals) is read, so that this costs the same after any number of steps.
    """
    task = spike.task
    counted_trees = spike.log.head.counted  # the latest snapshots on which the pinned test ran
    is_green = end.result == "green"
    reasons = set()
    if end.result in ("red", "broken") and not end.stopped:  # "broken" means that the pinned test did not run
        reasons.add("test-failing")
    if not counted_trees:
        reasons.add("no-verify")
    if end.result == "other" and end.tree not in counted_trees:  # only other tests have run on these files
        reasons.add("selector-changed")
    if spike.faults:
        reasons.add("log-tampered")
    if not deltas:
        reasons.add("empty-diff")
    # Most steps are red and change only production code. Reading that can wait for green, so no rule is loaded.
    kinds = task.path_kinds()
    changes_only_production = all(
        kinds.of(delta.path) == PRODUCTION and not protected_sections(task, delta.path) for delta in deltas
    )
    if deltas and (is_green or task.options.scope or not changes_only_production):
        rule_ids = _DIFF_RULES + _SOURCE_RULES if is_green else _DIFF_RULES
        reasons.update(_rules_that_kill(spike, end.tree, rule_ids))
        if is_green and any(kinds.of(delta.path) == DOCS for delta in deltas):
            reasons.discard("tests-only")
    return sorted(reasons - set(task.options.allow))


def _rules_that_kill(spike: Spike, tree: str, wanted: tuple[str, ...]) -> list[str]:
    """Apply the rules with these ids to the diff of a tree, and list those that kill."""
    from spike.evidence.bundle.sources import read_changes, submission_of
    from spike.judge.facts import Facts
    from spike.judge.judge import apply_rule
    from spike.judge.table import RULES
    from spike.languages import is_readable

    task = spike.task
    listed, sources = read_changes(spike.store, task, tree, _LARGEST_READ)
    code = [delta for delta in listed.deltas if is_readable(delta.path)]
    code_blobs = {entry.blob for delta in code for entry in (delta.old, delta.new) if entry}
    if not code_blobs <= sources.keys():
        wanted = tuple(rule for rule in wanted if rule != "tests-weakened")  # it would take unread tests for deleted
    facts = Facts(task, submission_of(task, spike.pin_id, tree, listed, sources, _install_records(spike)))
    rows = (apply_rule(rule, facts) for rule in RULES if rule.id in wanted)
    # What is missing here, such as a file that was too large to read, the verdict may well have.
    return [row.id for row in rows if row.status == "kill" and not row.inconclusive]


def _install_records(spike: Spike) -> list[Record]:
    """Read only those records of the log that tell of files which `spike hooks` rewrote."""
    if not spike.log.head.installs:
        return []
    lines = (line for line in spike.log.path.read_bytes().splitlines() if b'"kind":"installed"' in line)
    return [record for record in map(unseal, lines) if record]


def hints(spike: Spike, end: End, deltas: list[Delta], loaded: list[str], would_kill: list[str]) -> Iterator[str]:
    """Yield warnings of how the verdict's clean room will differ from this step, and what to do about each.

    `loaded` are the files that the step's runner imported.
    """
    task = spike.task
    kinds = task.path_kinds()
    is_green = end.result == "green"
    others_fail = is_green and any(outcome in RED for outcome in end.tests.values())
    if "expectation-changed" not in task.options.allow and ("tests-weakened" in would_kill or others_fail):
        yield f"If an old test asserted the bug and has to change: {_START_AGAIN} `--allow expectation-changed`."
    compiled = [delta.path for delta in deltas if is_compiled(delta.path) and kinds.of(delta.path) == PRODUCTION]
    if compiled and toolchains_of(task.runner).loads_extensions and not task.options.build:
        yield f"The verdict will not compile {listing(compiled)}. If the fix lies there: {_START_AGAIN} `--build CMD`."
    if not is_green:
        return
    used = {os.path.relpath(path, spike.root) for path in loaded if not is_installed_file(path)}
    used = {path for path in used if not path.startswith("../")}
    for delta in deltas:
        kind = kinds.of(delta.path)
        is_test = has_test_in_its_name(delta.path)
        if kind == CONFIG or (kind == TEST and not is_test and (delta.path in used or delta.old)):
            yield f"The verdict uses {delta.path} as it was at start, so the test must pass without that change."
            break
    if unseen := _ignored_code_in_use(spike, end.tree, used):
        yield f"Git ignores {listing(unseen)}, so the verdict uses that as it was at start, or not at all."


def _ignored_code_in_use(spike: Spike, tree: str, used: set[str]) -> list[str]:
    """List the ignored files that the step may have run, and that a clean room lacks or has in an older form."""
    task = spike.task
    ignored_at_start = spike.store.entries(task.ignored_files) if task.ignored_files != EMPTY_TREE else {}
    if used:
        used = used - spike.store.entries(tree, *used).keys()
    skipped_prefixes = (*task.exposed, *task.withheld, ".")
    unseen = [path for path in sorted(used) if path not in ignored_at_start and not path.startswith(skipped_prefixes)]
    if not task.options.build:
        unseen += [path for path in ignored_at_start if _is_newer_code(spike, path, used)]
    return unseen


def _is_newer_code(spike: Spike, path: str, used: set[str]) -> bool:
    """Tell whether an ignored file has changed since the start, and the test may have run it.

    Data and reports do not count, since any run rewrites them.
    """
    is_code = path in used or toolchains_of(spike.task.runner).may_load_unseen(path)
    return is_code and (spike.root / path).is_file() and (spike.root / path).stat().st_mtime > spike.task.started
