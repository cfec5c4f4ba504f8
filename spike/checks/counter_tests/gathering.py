"""Gathering the counter-tests of a verdict: those that were given, and those that the challenger writes."""

from dataclasses import replace

from spike.checks.common_gaps import no_sandbox
from spike.checks.counter_tests.challenger import Challenge, challenge
from spike.checks.counter_tests.files import CounterFile, counter_files
from spike.checks.counter_tests.record import (
    GIVEN,
    TRANSCRIPT,
    WRITTEN,
    CounterTestResults,
    CounterTestRuns,
    name_in_bundle,
)
from spike.checks.counter_tests.runs import run_counter_tests
from spike.judge.examination import Examination
from spike.judge.facts import Facts
from spike.judge.observation import Inconclusive
from spike.languages.syntax.single_tests import declared_tests
from spike.model import limits
from spike.model.pin import sha256
from spike.model.presets import preset_of_challenger
from spike.model.text import listing, one_line
from spike.system.sandbox import why_unavailable

_LONGEST_LAST_WORDS = 300
_TOO_MUCH = Inconclusive(
    f"the challenger wrote more than {limits.CHALLENGER_TESTS} tests, {limits.CHALLENGER_FILES} files or "
    f"{limits.CHALLENGER_BYTES // limits.MIB} MiB",
    "have it write a few tests, as the prompt asks",
)


def gather_and_run(exam: Examination, challenger: str | None) -> CounterTestResults | Inconclusive:
    """Run the given counter-tests, and those of the challenger if one is to be called."""
    if reason := why_unavailable():
        return no_sandbox(reason)
    exam.has_confined_elsewhere = True
    if exam.replayed:
        return _run_again(exam, exam.replayed)

    files = {GIVEN + name: content for name, content in exam.submission.counter_tests.items()}
    results = CounterTestResults(files={}, tests=[])
    if challenger:
        exam.progress("Waiting for the challenger to write counter-tests")
        work = challenge(exam, challenger)
        exam.attach(TRANSCRIPT, work.transcript)
        written = {WRITTEN + name: content for name, content in (work.files or {}).items()}
        is_too_much = work.files is None or _count_tests(counter_files(written, exam.task)) > limits.CHALLENGER_TESTS
        if not is_too_much:
            files |= written
        last_words = one_line(work.last_words[-_LONGEST_LAST_WORDS:], _LONGEST_LAST_WORDS)
        gap = _TOO_MUCH if is_too_much else _why_unfinished(work, last_words, challenger)
        results = replace(results, challenger=work.record, last_words=last_words, challenger_gap=gap)

    for name, content in files.items():
        exam.attach(name_in_bundle(name), content)
    results = replace(results, files={name: sha256(content) for name, content in files.items()})
    laid_out = _laid_out(exam, files)
    return run_counter_tests(exam, laid_out, results, recorded={}) if laid_out else results


def _run_again(exam: Examination, replayed: Facts) -> CounterTestResults | Inconclusive:
    """Run a bundle's counter-tests. What the challenger and the reference did is taken as recorded."""
    recorded = replayed.due_observation(CounterTestResults)
    if isinstance(recorded, Inconclusive):
        return recorded
    for run in CounterTestRuns.of(replayed).on_reference:
        exam.keep(run)
    on_reference = {(test.file, test.test): test.on_reference for test in recorded.tests}
    laid_out = _laid_out(exam, dict(exam.submission.counter_tests))
    return run_counter_tests(exam, laid_out, recorded, on_reference) if laid_out else replace(recorded, tests=[])


def _laid_out(exam: Examination, files: dict[str, bytes]) -> list[CounterFile]:
    laid_out = []
    for origin in (GIVEN, WRITTEN):
        laid_out += counter_files({name: files[name] for name in files if name.startswith(origin)}, exam.task)
    return laid_out


def _count_tests(files: list[CounterFile]) -> int:
    return sum(len(declared_tests(file.path, file.source)) for file in files)


def _why_unfinished(work: Challenge, last_words: str, challenger: str) -> Inconclusive | None:
    """Describe a challenger that failed or ran out of time. Returns None if it ended well."""
    said = f" ({last_words})" if last_words else ""
    if work.record.stopped:
        return Inconclusive(f"the challenger ran out of time{said}", "give it a longer --timeout")
    if not work.record.exit:
        return None
    if work.refused_hosts:
        way_out = f"let it reach {listing(work.refused_hosts)} with --allow-host"
    elif preset := preset_of_challenger(challenger):
        way_out = f"check that {preset.name} is installed, and is signed in or has {preset.key}"
    else:
        way_out = "read challenger.txt in the evidence; --env passes the challenger a key that it needs"
    return Inconclusive(f"the challenger exited {work.record.exit}{said}", way_out)
