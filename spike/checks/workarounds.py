"""Rules about a change that gets round the bug: by other data, a caught error, or a check that is gone."""

import re

from spike.checks.assertions.rules import can_be_watched, has_passed, notes_of
from spike.checks.nearby.record import Case, Result
from spike.judge.facts import Facts, known
from spike.judge.finding import Finding, finding_from, not_checked
from spike.languages import is_readable
from spike.model.changes import Change
from spike.model.paths import PRODUCTION
from spike.model.runs import pinned_failure

_FOR_TESTS = (
    r"(?i)(?:^|[/_.-])(?:fixtures?|samples?|test_?data|golden|expected|snapshots?|mocks?|stubs?|cases)(?:$|[/_.-])"
)
_UNWRITTEN = r"(?i)not ?(?:yet )?implemented|todo"
_VALIDATES = r"(?i)^[\w.]*(?:valid|verif|check|allow|auth|permit|accept)\w*\("


def test_data_edited(facts: Facts) -> Finding:
    green = [run.subject for run in facts.runs_of("data-only") if pinned_failure(facts.task, run) is None]
    said = [f"{files} changed, and the old code passes the test with that data alone" for files in green]
    is_an_example = all(re.match(r"(?:examples?|docs?)/", files) for files in green)
    return finding_from([] if is_an_example else said, said)


def data_that_the_test_reads(facts: Facts) -> list[Change]:
    """Edited files that are no code, and that the test opens or names."""
    source, opened = b" ".join(facts.pinned_sources.values()).decode("latin-1"), notes_of(facts, "test-opened")
    words = set(re.findall(r"[\w.-]+", source))

    def is_read(path: str) -> bool:
        *folders, name = path.split("/")
        is_named = name in words or (re.search(_FOR_TESTS, path) and {name.rpartition(".")[0], *folders[-1:]} & words)
        return bool(is_named) or any(note.detail == path for note in opened)

    edited = (
        c for c in facts.changed(PRODUCTION) if c.existed and (not is_readable(c.path) or re.search(_FOR_TESTS, c.path))
    )
    return [change for change in edited if is_read(change.path)]


def error_swallowed(facts: Facts) -> Finding:
    if not (has_passed(facts) and can_be_watched(facts)):
        return not_checked(
            "the test did not pass" if can_be_watched(facts) else "only Python and JavaScript are watched"
        )
    red = [said for run in facts.runs_of("base")[:1] for said in run.results.messages.values()]
    # In Python the type's module may come first, and Node gives the message alone.
    caught = [note for note in notes_of(facts, "caught") if any(_is_same_error(note.detail, said) for said in red)]
    return finding_from(
        [], [f"{n.file}:{n.line} catches the error that made the test red, `{n.detail}`" for n in caught]
    )


def check_removed(facts: Facts) -> Finding:
    if not (has_passed(facts) and facts.task.options.nearby) or known(facts.nearby).why_not:
        return not_checked("nearby inputs were not compared")
    changes, said = {change.path: change for change in facts.production}, []
    for case in (case for case in known(facts.nearby).cases if case.turned_green and case.after.is_answer):
        tried = [each for each in case.neighbours if each.steady]
        alike = (each for each in tried if each.before.place == case.before.place)
        refused = [each for each in alike if _refuses(case, each.before, changes, is_old=True)]
        still = (each for each in refused if _refuses(case, each.after, changes, is_old=False))
        if _refuses(case, case.before, changes, is_old=True) and len(refused) > 2 and len(tried) > 5 and not any(still):
            example = min(refused, key=lambda each: len(each.input))
            place = f"{case.before.place.rpartition(':')[0]} " if case.before.place else ""
            said.append(
                f"{place}refused {len(refused)} of {len(tried)} inputs near the test's, and now refuses none of them: "
                f"`{example.input}` went from `{example.before.text}` to `{example.after.text}`"
            )
    return finding_from([], said[:1])


def _refuses(case: Case, result: Result, changes: dict[str, Change], is_old: bool) -> bool:
    """By a decision of the code's own. An old line that merely breaks on the input is no check."""
    if result.is_answer:
        return result.value is False and re.search(_VALIDATES, case.input) is not None
    path, _, number = result.place.rpartition(":")
    if (change := changes.get(path)) is None or not number.isdecimal():
        return not is_old
    line = _line(change.old if is_old else change.new, int(number))
    if is_old:
        return bool(re.search(rb"\b(?:raise|throw|panic)\b", line)) and not re.search(_UNWRITTEN, result.text)
    # Another check, which was there before, does not stand in for this one.
    was_at = re.findall(r":(\d+)$", case.before.place)
    return int(number) in change.added_lines or any(line == _line(change.old, int(each)) for each in was_at)


def _line(source: bytes | None, number: int) -> bytes:
    return b"".join((source or b"").splitlines()[number - 1 : number]).strip()


def _is_same_error(caught: str, red: str) -> bool:
    name, _, message = caught.partition(": ")
    return red.startswith(message) if message and name not in red else f"{name}: {message}".removesuffix(": ") in red
