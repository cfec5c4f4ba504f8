"""Giving the reference the same inputs as the change: the nearby ones, and the calls that the tests make.

The reference is a solution that is known to be right, and that the change's author must not see. A nearby input is one
of a test's inputs, slightly changed, and a variant is a test with such inputs.
"""

from collections.abc import Iterator
from dataclasses import replace

from spike.checks.changed_code import production_changes
from spike.checks.common_gaps import no_sandbox, out_of_time
from spike.checks.nearby import gaps
from spike.checks.nearby.cases import TreeTraces, is_passing_trace
from spike.checks.nearby.comparison import NearbyComparison, variants_of
from spike.checks.nearby.naming import by_name
from spike.checks.nearby.record import NOT_GIVEN, Result
from spike.checks.nearby.results import for_the_record, result_of_error, result_of_value, shortened, steady_result
from spike.checks.reference.call_recorder import CallRecorder
from spike.checks.reference.record import Answers, ReferenceResults, worth_showing
from spike.checks.reference.trees import reference_trees
from spike.checks.suite.record import suite_seconds
from spike.judge.examination import Examination
from spike.languages import language_of_runner
from spike.languages.runners.base import Selection
from spike.languages.syntax import syntax_or_default
from spike.languages.toolchains import toolchains_of
from spike.languages.watching import watching_of
from spike.languages.watching.notation import Notation
from spike.model.text import one_line
from spike.model.traces import AS_WRITTEN, Call, Error, Return, Trace, Variant
from spike.model.values import from_json, kind_of
from spike.room.loader import BuildFailed
from spike.room.request import RunRequest
from spike.system.sandbox import why_unavailable

_TIMES_THE_MEASURED = 5
_MORE_SECONDS = 30
_LONGEST_CALL = 200
_RUNS_UNDER_OTHER_SEEDS = 4


class _OutOfTime(Exception):
    """A run that records calls was ended by its time limit."""


def compare_nearby_inputs(exam: Examination) -> ReferenceResults:
    """Run the variants that the base and the change were compared on, if any were, on the reference too."""
    comparison = exam.kept_for_later(NearbyComparison)
    if comparison is None:
        return ReferenceResults()
    variants = variants_of(comparison.plan)
    ending = comparison.ending(variants)
    reference = reference_trees(exam).with_the_tasks_tests
    try:
        traces = comparison.tests.run_all_to_their_end(reference, ending, times=2)
        # What hangs on the change is wrong if the reference ends, but needs no second try if that hangs too.
        traces += comparison.tests.run_all(reference, [variant for variant in variants if variant not in ending], 2)
    except BuildFailed:
        return ReferenceResults()  # the tests use something that the change alone has
    on_reference = TreeTraces(comparison.tests.source, traces)
    # A test that does not pass on the reference is about something that the change alone has.
    passing = {trace.test for trace in traces if trace.variant == AS_WRITTEN and is_passing_trace(trace)}
    lacking = [variant for variant in on_reference.lacking(variants) if variant.test in passing or not traces]
    differing = [
        variant
        for variant in ending
        if variant.test in passing and on_reference.has_ended(variant)
        if on_reference.differences(comparison.on_change, variant, comparison.assertions)
    ]
    traces += _under_other_seeds(comparison, reference, differing)
    # A clock that spike cannot stop has moved on since the change ran.
    on_change_again = comparison.results_on(exam.change_with_tests, differing)
    return ReferenceResults(
        inputs=list(_answers(exam, comparison, TreeTraces(comparison.tests.source, traces), on_change_again, passing)),
        gaps=[gaps.not_run(comparison.tests.shown_name(variant.test), " on the reference") for variant in lacking[:1]],
    )


def _under_other_seeds(comparison: NearbyComparison, tree: str, variants: list[Variant]) -> list[Trace]:
    """Learn which parts of these results are left to chance. Two right solutions need not draw them alike."""
    tests = comparison.tests
    usual = tests.circumstances
    tests.circumstances = replace(usual, seeds="by-run")
    try:
        return tests.run_all_to_their_end(tree, variants, _RUNS_UNDER_OTHER_SEEDS)
    finally:
        tests.circumstances = usual


def _answers(
    exam: Examination,
    comparison: NearbyComparison,
    on_reference: TreeTraces,
    on_change_again: TreeTraces,
    passing: set[str],
) -> Iterator[Answers]:
    watching = watching_of(exam.task.test_file)
    telling = {neighbour.variant for _, case in comparison.compared for neighbour in case.neighbours}

    for assertion, case in comparison.with_the_idle:
        if assertion.test not in passing:
            continue
        for neighbour in case.neighbours:
            if not neighbour.steady or watching.has_arbitrary_result(neighbour.input):
                continue
            result = on_reference.steady_result(assertion, neighbour.variant)
            runs = [side.results(assertion, neighbour.variant) for side in (comparison.on_change, on_change_again)]
            on_change = steady_result(watching.notation, runs[0] + runs[1])
            if result and on_change and result != NOT_GIVEN and not (result.is_opaque and on_change.is_opaque):
                if neighbour.variant not in telling and not result.differs_from(on_change):
                    continue
                result, on_change = for_the_record(watching.notation, result, on_change)
                yield Answers(
                    test=case.test,
                    input=neighbour.input,
                    base=neighbour.before,
                    reference=_without_its_source(result),
                    change=on_change,
                    near=case.input if neighbour.edit == "near" else "",
                )


def with_named_examples(exam: Examination, results: ReferenceResults) -> ReferenceResults:
    """Fill in `by_name` for the differences that will be shown."""
    names = {
        answers.input: by_name(exam, exam.task.test_file, answers.input)
        for answers in worth_showing(results)
        if not answers.input.endswith("})")  # a recorded call ends in a dict of its keywords, which is no argument
    }
    return replace(
        results, inputs=[replace(answers, by_name=names.get(answers.input, "")) for answers in results.inputs]
    )


def compare_calls(exam: Examination) -> ReferenceResults:
    """Compare what the changed functions return to the calls that any test in the task's files makes."""
    task = exam.task
    functions = {}
    for change in production_changes(exam.facts):
        names = syntax_or_default(change.path).changed_functions(change)
        if names:
            functions[change.path] = names
    if not (functions and task.test_files and toolchains_of(task.runner).starts_probes):
        return ReferenceResults()
    if reason := why_unavailable():
        return ReferenceResults(gaps=[no_sandbox(reason)])

    exam.progress("Comparing what the changed functions return with the reference")
    try:
        return _compare_calls(exam, CallRecorder(functions))
    except _OutOfTime:
        return ReferenceResults(gaps=[out_of_time("the confined run that records the tests' calls")])


def _compare_calls(exam: Examination, recorder: CallRecorder) -> ReferenceResults:
    reference = reference_trees(exam).with_the_tasks_tests
    on_change = _calls_on(exam, exam.change_with_tests, recorder)
    on_reference = _calls_on(exam, reference, recorder)
    on_both = [call for call in on_change if call in on_reference]
    differing = [call for call in on_both if on_change[call].differs_from(on_reference[call])]
    alike = len(on_both) - len(differing)

    # A difference counts only in a part that each side gives a second time.
    for tree, results in ((reference, on_reference), (exam.change_with_tests, on_change)):
        again = _calls_on(exam, tree, recorder) if differing else {}
        twice = {
            call: steady_result(_notation(exam), [results[call], again[call]]) for call in differing if call in again
        }
        steady = {call: result for call, result in twice.items() if result}
        results.update(steady)
        differing = [call for call in steady if on_change[call].differs_from(on_reference[call])]
    on_base = _calls_on(exam, exam.room.base_with_tests, recorder) if differing else {}
    answers = []
    for call in differing:
        by_reference, by_change = for_the_record(_notation(exam), on_reference[call], on_change[call])
        by_base = shortened(on_base.get(call, NOT_GIVEN))
        answers.append(Answers(call.test, _shown(call, _notation(exam)), by_base, by_reference, by_change))
    return ReferenceResults(answers, alike)


def _calls_on(exam: Examination, tree: str, recorder: CallRecorder) -> dict[Call, Result]:
    """Run the task's test files on a tree, and give the result of each recorded call that can be compared."""
    # A bug that hangs keeps the base from ending. What the base answers only words the finding, so it may be cut short.
    is_the_base = tree == exam.room.base_with_tests
    request = RunRequest(
        label="calls",
        tree=tree,
        tests=Selection.of_files(exam.task.test_files),
        instruments=[recorder],
        limit=_limit(exam),
        confined=True,
    )
    try:
        run = exam.room.run_tests(request)
    except BuildFailed:
        return {}
    if run.timed_out and not is_the_base:
        raise _OutOfTime
    results = {}
    for call, returned in run.results.calls.items():
        result = _result(returned, _notation(exam))
        if result:
            results[call] = result
    return results


def _limit(exam: Examination) -> float:
    """Allow the test files several times as long as the suite and the task's tests took together."""
    measured = suite_seconds(exam.facts) + exam.task.measured.test_seconds
    return exam.task.options.timeout or _TIMES_THE_MEASURED * measured + _MORE_SECONDS


def _notation(exam: Examination) -> Notation:
    """Find how values are spelt in the language whose probe records the calls."""
    return language_of_runner(exam.task.runner).watching.notation


def _result(returned: Return, notation: Notation) -> Result | None:
    """Turn what a call returned or raised into a result. Returns None for a value that cannot be compared."""
    if returned.error:
        return result_of_error(returned.error)
    value = from_json(returned.value)
    return None if kind_of(value) == "opaque" else result_of_value(notation, value)


def _shown(call: Call, notation: Notation) -> str:
    arguments = from_json(call.arguments)
    values = arguments[1:] if kind_of(arguments) == "tuple" else ["..."]
    listed = ", ".join(notation.write(value) for value in values)
    return one_line(f"{call.function}({listed})", _LONGEST_CALL)


def _without_its_source(result: Result) -> Result:
    """Drop the place and the words of an error, which would show the reference's source."""
    return result_of_error(Error(result.error)) if result.error else replace(result, place="")
