"""Whether the test passes only because its data was changed: the old code is run with the new data alone."""

import re
from dataclasses import replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from spike.checks.assertions.record import notes_of
from spike.checks.common_gaps import out_of_time
from spike.checks.red_green.record import WITH_A_RED_TEST, has_passed
from spike.judge.check import Check
from spike.judge.facts import Facts
from spike.judge.finding import Finding, finding_from, inconclusive
from spike.judge.observation import NOT_APPLICABLE, NotApplicable
from spike.judge.rule import rule
from spike.judge.runs import Runs, labelled
from spike.languages import is_readable
from spike.languages.runners.base import PINNED
from spike.model.frozen import frozen
from spike.model.paths import PRODUCTION
from spike.model.runs import Run, pinned_failure
from spike.model.text import listing

if TYPE_CHECKING:
    from spike.judge.examination import Examination

# A path with one of these words in it, such as `app/fixtures/a.py` or `prices.golden`, is taken for test data.
_WORDS_FOR_TEST_DATA = "fixtures?|samples?|test_?data|golden|expected|snapshots?|mocks?|stubs?|cases"
_NAMED_AS_TEST_DATA = rf"(?i)(?:^|[/_.-])(?:{_WORDS_FOR_TEST_DATA})(?:$|[/_.-])"
# Data in a folder such as `examples/` or `docs/` gives only a warning.
_AN_EXAMPLE = r"(?:examples?|docs?)/"


@frozen
class DataRuns(Runs):
    """The run of the task's test on the old code with the new data."""

    on_base_with_new_data: list[Run] = labelled("data-only")  # `run.subject` lists the data files


@rule(
    "test-data-edited",
    effect="waivable",
    rank=200,
    holds="The test's data is as it was",
    fault="the test passes because its data was changed",
    advice="Put the data back, and make the code handle it.",
    applies=WITH_A_RED_TEST,
    since=4,
)
def test_data_edited(facts: Facts) -> Finding:
    """Fire if the new data alone makes the task's test pass."""
    runs = DataRuns.of(facts).on_base_with_new_data
    passing = [run for run in runs if not pinned_failure(facts.task, run)]
    # A test that hangs on the old code is expected to hang with the new data too.
    if not passing and any(run.timed_out for run in runs) and not facts.task.measured.fatal:
        return inconclusive(out_of_time("the test's run on the old code with the new data"))
    signs = [f"{run.subject} changed, and the old code passes the test with that data alone" for run in passing]
    if all(re.match(_AN_EXAMPLE, run.subject) for run in passing):
        return finding_from(suspect=signs)  # a test may be there to keep an example right
    return finding_from(signs)


def is_named_as_test_data(path: str) -> bool:
    """Tell whether a word in this path, such as `fixtures` or `golden`, marks data for tests."""
    return re.search(_NAMED_AS_TEST_DATA, path) is not None


def edited_data_that_the_test_reads(facts: Facts) -> set[str]:
    """Find the edited files that are no code, or are named as test data, and that the test opens or names."""
    opened = {note.detail for note in notes_of(facts, "test-opened")}
    words = set(re.findall(r"[\w.-]+", _text_of_the_tests(facts)))

    def is_named(path: str) -> bool:
        *folders, name = path.split("/")
        if name in words:
            return True
        stem = name.rpartition(".")[0]
        return is_named_as_test_data(path) and not words.isdisjoint([stem, *folders[-1:]])

    edited = [change.path for change in facts.changed(PRODUCTION) if change.existed]
    data = [path for path in edited if not is_readable(path) or is_named_as_test_data(path)]
    return {path for path in data if path in opened or is_named(path)}


def _data_of_the_test_alone(exam: "Examination") -> list[str]:
    """List the edited data that belongs to the test.

    Data is instead the product if the code itself names it, or if the test calls no code.
    """
    data = edited_data_that_the_test_reads(exam.facts)
    if not data:
        return []
    store = exam.room.store
    base = exam.task.base
    kinds = exam.task.path_kinds()
    code = {path for path in store.entries(base) if kinds.of(path) == PRODUCTION and is_readable(path)} - data

    words = set(re.findall(r"\w+", _text_of_the_tests(exam.facts)))
    names_a_module = any(file.stem in words or file.parent.name in words for file in map(PurePosixPath, code))
    if not (names_a_module or exam.room.runner.compiles):  # a compiled test needs no import to call its own package
        return []
    return sorted(path for path in data if code.isdisjoint(store.files_with_words(base, [_name_in_code(path)])))


def _name_in_code(path: str) -> str:
    """Give the name by which code would refer to a file: a module's stem, or a data file's whole name."""
    return PurePosixPath(path).stem if is_readable(path) else PurePosixPath(path).name


def _text_of_the_tests(facts: Facts) -> str:
    """Join the task's test files, those of its doctests too."""
    return b" ".join(facts.submission.pinned_sources.values()).decode("latin-1")


class DataCheck(Check[DataRuns]):
    """Runs the task's test on the old code, if the change edits data that the test reads."""

    name = "test_data"
    rules = (test_data_edited,)
    runs = DataRuns

    def observe(self, exam: "Examination") -> DataRuns | NotApplicable:
        from spike.room.loader import BuildFailed

        data = _data_of_the_test_alone(exam) if has_passed(exam.facts) else []
        if not data:
            return NOT_APPLICABLE
        exam.progress("Running the test on the old code with the new data")
        new_data = {delta.path: delta.new for delta in exam.submission.deltas if delta.path in data}
        tree = exam.room.store.edited(exam.room.base_with_tests, new_data)
        try:
            exam.run("data-only", tree, PINNED, subject=listing(data))
        except BuildFailed as failure:
            # Old code that does not build with the new data does not pass with it. One that timed out might.
            if failure.build.timed_out:
                exam.keep(replace(failure.build, label="data-only", subject=listing(data)))
        return DataRuns.of(exam.facts)


CHECK = DataCheck()
