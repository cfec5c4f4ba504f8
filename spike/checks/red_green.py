"""Rules that read the clean room's runs."""

import re
from dataclasses import replace

from spike.checks.changed_code import new_code
from spike.checks.edited_tests.replacements import tests_of_removed_names
from spike.checks.edited_tests.rules import ALLOW_ADVICE, advice_on_expectations, excused_tests
from spike.checks.kind.files import (
    claimed_kind,
    code_to_compare,
    files_by_kind,
    files_without_a_suite,
    removed_definitions,
    why_no_refactor,
)
from spike.checks.mutation.record import strength_of
from spike.checks.reference.rules import broken_related_tests, note_on_related_tests
from spike.checks.suite.lost_tests import (
    EXPOSE_ADVICE,
    SuiteRuns,
    confirmed,
    failing_on_both,
    faults_of_other_projects,
    guarded_tests,
    hindered_by_the_sandbox,
    lost_tests,
    red_and_unguarded,
)
from spike.judge.facts import Facts, MissingFact
from spike.judge.finding import Finding, clear, finding_from, fired, not_checked
from spike.languages.python.lines import unexecuted_lines
from spike.model.paths import COMPILED, PROTECTED, TEST
from spike.model.runs import RED, Run, pinned_failure
from spike.model.task import file_of
from spike.model.text import counted, listing


def test_failing(facts: Facts) -> Finding:
    for build in facts.runs_of("build"):
        if not build.succeeded:
            return fired(f"the build {_how_it_failed(build)}", "Make the --build command succeed.")
    task, runs = facts.task, _recorded(facts, "pinned")
    failures = [pinned_failure(task, run) for run in runs]
    if not any(failures) and not task.measured.red:  # an older pin does not list them
        red = (t for run in facts.runs_of("base")[:1] for t, outcome in run.results.tests.items() if outcome in RED)
        if gone := [test for test in red if test in task.measured.selected and test not in runs[0].results.tests]:
            return Finding("fired", f"{gone[0]} was red, and no longer runs", since=2)
    if not all(failures):
        return clear(f"passed {failures.count(None)} of {counted(len(failures), 'run')}")
    needs_build = facts.task.toolchain.name == "python" and facts.task.options.build is None
    if needs_build and any(change.path.endswith(COMPILED) for change in facts.submission.changes or ()):
        return fired(failures[0] or "", "Compiled code changed but nothing rebuilt it: give --build.")
    return fired(failures[0] or "")


def no_red_test(facts: Facts) -> Finding:
    if facts.task.pins_tests:
        return not_checked("`spike start` saw the test fail")
    if facts.task.selectors:
        return clear(facts.task.shown)
    edited = [change.path for change in facts.changed(TEST) if change.exists]
    lacking = (
        f"no test in {listing(edited)} fails without the change and passes with it"
        if edited
        else "the change has no test"
    )
    if facts.task.needs_red_test or not (kind := claimed_kind(facts)):
        return fired(lacking, "Add a test that fails without this change, or name one with --test.")
    if why := _why_it_needs_a_test(facts):
        return fired(f"{lacking}, and {why}")
    return clear(
        "it only removes code" if tests_of_removed_names(facts) else f"a change of the kind `{kind}` needs no new test"
    )


def _why_it_needs_a_test(facts: Facts) -> str:
    files, suites = (
        files_by_kind(facts),
        facts.runs_of("suite") and [*facts.runs_of("suite"), *facts.runs_of("submitted")],
    )
    if {"refactor", "dependencies"} & files.keys() and not any(run.results.passed() for run in suites):
        return "no test is seen to pass"
    if beyond := files_without_a_suite(facts):
        return f"no suite that was run covers {listing(beyond)}"
    public = sorted(name for name in removed_definitions(facts) if not name.startswith("_"))
    if public and not (code_to_compare(facts) or tests_of_removed_names(facts)):
        return f"it removes {listing(public)}, which others may use"
    return why_no_refactor(facts, unexecuted(facts))


def flaky(facts: Facts) -> Finding:
    failures = [pinned_failure(facts.task, run) for run in _recorded(facts, "pinned")]
    if any(failures) and not all(failures):
        return fired(f"passed {failures.count(None)} of {len(failures)} runs; {next(filter(None, failures))}")
    if len(failures) < facts.submission.repeats_due(facts.task):
        raise MissingFact(f"only {counted(len(failures), 'run')} of the test")
    return clear(f"{len(failures)} runs agree") if len(failures) > 1 else not_checked("--repeat is 1")


def green_without_diff(facts: Facts) -> Finding:
    passes = [pinned_failure(facts.task, run) is None for run in _recorded(facts, "base")]
    if all(passes):
        return fired("the test now passes on the base too, without the change")
    return (
        Finding("suspect", "the test passed on the base in one run") if any(passes) else clear("it fails on the base")
    )


def runner_subverted(facts: Facts) -> Finding:
    trusted = facts.task.measured.canaries
    if not trusted:
        return not_checked("spike cannot add a test of its own with this runner or command")
    canaries = _recorded(facts, "canary")[0].results.canaries
    if passed := [name for name in trusted if canaries.get(name) == "passed"]:
        return fired(f"spike added a test that must fail, and it was reported as passed ({listing(passed)})")
    if any(canaries.get(name) in RED for name in trusted):
        return clear("spike added a test that must fail, and it failed")
    if any(pinned_failure(facts.task, run) for run in facts.runs_of("pinned")):
        return not_checked("spike added a test that must fail, but the run ended before it")
    return fired("spike added a test that must fail, and it never ran")


def regression(facts: Facts) -> Finding:
    own = _in_its_own_project(facts)
    if (related := broken_related_tests(facts)) and own.level != "fired":
        found = finding_from([f"{test} {why}" for test, why in related.items()])
        return replace(found, advice="Make these tests pass again.", since=3)
    if facts.related and own.level == "clear":
        return clear(f"{own.detail}; {note_on_related_tests(facts)}")
    if not facts.task.tests_from:
        return own
    failing = failing_on_both(facts)
    broken, unrun = faults_of_other_projects(facts)
    if failing and own.level != "fired" and "dependencies" in files_by_kind(facts):
        said = f"the dependencies changed, and with these packages {listing([*failing.values()], separator='; ')}"
        return Finding("fired", said, "Make these tests pass with the new dependencies.", since=3)
    if (broken or unrun) and own.level != "fired":
        advice = "Make these tests pass again." if broken else "Install that project's packages, or run it yourself."
        return replace(finding_from(broken, [own.detail] * (own.level == "suspect") + unrun), advice=advice, since=3)
    notes = [f"{listing(failing)} fail{'s' * (len(failing) < 2)} on the base too"] * bool(failing)
    notes += (
        [f"none broke in {listing(folders)}"] if (folders := {r.subject: 0 for r in facts.runs_of("project")}) else []
    )
    notes = notes[: 1 if broken or unrun else 2]
    return replace(own, detail="; ".join([own.detail, *notes]), details=own.details and [*own.details, *notes])


def _in_its_own_project(facts: Facts) -> Finding:
    task = facts.task
    if task.options.no_suite:
        return not_checked("--no-suite was given")
    baseline = _recorded(facts, "baseline")[0]
    found, unwatched = _regressions(facts, baseline), task.measured.unguarded
    if unwatched and found.level != "fired":
        said = "; ".join(filter(None, [found.detail * (found.level == "suspect"), listing(unwatched, 5, "; ")]))
        return Finding("suspect", f"spike cannot tell if these broke: {said}", "Run them yourself, or " + EXPOSE_ADVICE)
    if (hindered := hindered_by_the_sandbox(facts)) and found.level not in ("fired", "suspect"):
        said = (
            f"these may pass only outside the sandbox, so a break would go unseen: {listing(hindered, separator='; ')}"
        )
        return Finding(
            "suspect", said, "Run them yourself, or give them what they need with --expose or --env.", since=3
        )
    # Version 1 knew a test by its whole id alone, and passed over one that the baseline never reached.
    is_new = any(run.results.passed() - baseline.results.tests.keys() for run in facts.runs_of("suite-base"))
    is_new |= bool(task.measured.selected and red_and_unguarded(task, baseline, facts.runs_of("suite")))
    return replace(found, since=2) if is_new else found


def _regressions(facts: Facts, baseline: Run) -> Finding:
    task = facts.task
    guarded, unguarded = len(guarded_tests(task, baseline)), red_and_unguarded(task, baseline, facts.runs_of("suite"))
    if not (guarded or unguarded):
        return not_checked(f"no other test passed {'at start' if task.pins_tests else 'on the base'}")
    judged = _recorded(facts, "suite")
    rechecks = (facts.runs_of("suite-base"), facts.runs_of("suspects"), facts.runs_of("suspects-base"))
    runs = SuiteRuns(baseline, judged, *rechecks)
    excused = excused_tests(facts)
    broken = confirmed(task, runs) - excused
    unstable = lost_tests(task, baseline, judged[:1]) - broken - excused
    last = judged[-1]
    gone = _gone_with_their_files(facts, broken - last.results.tests.keys(), last)
    unbroken = f"none of {counted(guarded, 'old test')} broke" + f", but for {len(excused)} changed on purpose" * bool(
        excused
    )
    found = finding_from(
        [f"{test} {'timed out' if last.timed_out else last.results.why(test)}" for test in sorted(broken - gone)],
        [f"{test} is unstable, or no longer passes on the base either" for test in sorted(unstable)]
        + [f"{test} could not run at start, and fails now" for test in unguarded]
        + [f"{test} is gone with the file that it names" for test in sorted(gone)],
        f"{counted(guarded, 'other test')} passed at start; none broke" if task.pins_tests else unbroken,
    )
    if broken - gone and not task.pins_tests:
        or_else = ", or give each a new form that fails on the old code" * task.may_change_expectations
        return replace(found, advice=f"Make these tests pass again{or_else}.")
    edited = {change.path for change in facts.submission.changes or () if change.kind == TEST}
    if edited & {file_of(test) for test in broken - gone}:
        usual = "The old tests are run without your edits to them. Make them pass as they were."
        return replace(found, advice=advice_on_expectations(facts) or usual)
    if broken - gone:
        return replace(found, advice=advice_on_expectations(facts) or f"Make these tests pass again. {ALLOW_ADVICE}")
    return replace(found, advice="Check that the file was meant to go.") if gone and gone == broken else found


def _gone_with_their_files(facts: Facts, absent: set[str], run: Run) -> set[str]:
    """Cases of a test that is parametrized over the project's files, and still passes for the others."""
    deleted = (
        change.path for change in facts.submission.changes or () if change.kind not in PROTECTED and not change.exists
    )
    stems = {path.removesuffix("/__init__.py").rpartition("/")[2].partition(".")[0] for path in deleted}
    alive = {test.partition("[")[0] for test in run.results.passed()}
    cases = (test.partition("[") for test in absent)
    return {"".join(case) for case in cases if case[0] in alive and stems & set(re.findall(r"\w+", case[2]))}


def holdout_failed(facts: Facts) -> Finding:
    pinned = facts.task.holdout
    if pinned is None:
        return not_checked("no --holdout was given")
    if facts.submission.preview:
        return not_checked("a preview does not run the hidden tests")
    run = _recorded(facts, "holdout")[0]
    results = run.results
    unpassed = {test: outcome for test, outcome in results.tests.items() if outcome != "passed"}
    # The holdout may skip as many tests as it did on the base.
    if len(unpassed) > pinned.skipped or not set(unpassed.values()) <= {"skipped", "xfailed"}:
        return finding_from([f"{test} {results.why(test)}" for test in unpassed])
    if results.load_errors:
        return finding_from([f"{path} did not load: {why}" for path, why in results.load_errors.items()])
    if len(results.tests) < pinned.tests or not results.passed():
        return fired(f"only {counted(len(results.tests), 'hidden test')} ran")
    return clear(f"{counted(len(results.passed()), 'hidden test')} passed")


def check_failed(facts: Facts) -> Finding:
    declared = facts.task.options.checks
    if not declared:
        return not_checked("no --check was given")
    runs = facts.runs_of("check")
    failures = [f"`{run.command}` {_how_it_failed(run)}" for run in runs if not run.succeeded]
    if not failures and [run.command for run in runs] != declared:
        raise MissingFact("not every check was run")
    return finding_from(failures, otherwise=f"{counted(len(runs), 'check')} passed")


def weak_test(facts: Facts) -> Finding:
    options = facts.task.options
    if facts.mutants is None and options.min_strength is not None:
        raise MissingFact("no mutants were tried")
    if facts.mutants is None:
        return not_checked("no mutants were tried" if options.mutants else "no --mutants were asked for")
    strength = strength_of(facts.mutants)
    if strength.why_not and options.min_strength:
        return fired(f"--min-strength cannot be met, since {strength.said}")
    if strength.score is None:
        return not_checked(strength.said)
    if strength.score >= (options.min_strength or 0):
        return clear(strength.said)
    alive = [f"{each.file}:{each.line} `{each.after}`" for each in strength.survivors]
    return fired(f"{strength.said}, below {options.min_strength:.0%}; these pass: {listing(alive, separator='; ')}")


def unexecuted_change(facts: Facts) -> Finding:
    lines = unexecuted(facts)
    if not (facts.task.needs_red_test or facts.task.selectors):
        return not_checked("for a change with no new test, no-red-test checks this")
    if lines is None:
        return not_checked("spike cannot see which lines this runner executes")
    said = [f"{path}:{listing([str(n) for n in numbers], 6, ',')} never ran" for path, numbers in lines.items()]
    if not facts.task.pins_tests and lines and _is_mostly_run(lines, unexecuted_lines(new_code(facts), [])):
        return clear(f"most added lines ran; {listing(said, separator='; ')}")
    return finding_from(said)


def _is_mostly_run(missed: dict[str, list[int]], added: dict[str, list[int]]) -> bool:
    """Few real changes test every branch. A file of which nothing ran is another matter."""
    counts = [(len(missed.get(path, ())), len(lines)) for path, lines in added.items()]
    return all(part < whole for part, whole in counts) and 5 * sum(c[0] for c in counts) <= sum(c[1] for c in counts)


def stateful(facts: Facts) -> Finding:
    results = [run.results for run in facts.runs_of("canary") if run.results.again]
    if not results:
        return not_checked("the test was not run twice in one process")
    first, again = results[0].tests, results[0].again
    return finding_from(
        [f"{t} fails when run again" for t, o in again.items() if o in RED and first.get(t) == "passed"]
    )


def unexecuted(facts: Facts) -> dict[str, list[int]] | None:
    """Added lines that no traced run reached, by file; None if some run could not be traced."""
    traced = [runs[0].results.lines for role in ("canary", "suite", "submitted") if (runs := facts.runs_of(role))]
    seen = [lines for lines in traced if lines is not None]
    missed = unexecuted_lines(new_code(facts), seen)
    return missed if seen and (len(seen) == len(traced) or not missed) else None


def _recorded(facts: Facts, role: str) -> list[Run]:
    if runs := facts.runs_of(role):
        return runs
    raise MissingFact(f"the evidence holds no `{role}` run")


def _how_it_failed(run: Run) -> str:
    how = f"timed out after {run.seconds:.0f}s" if run.timed_out else f"exited {run.exit}"
    return f"{how}: {run.last_line}" if run.last_line else how
