"""The check that tries the tests on mutants of the change, and the rule `weak-test`.

A mutant is the change with one small mistake put in. If no test fails on it, it is a survivor. The tests' strength is
the share of the mutants that they catch.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from spike.checks.mutation.gaps import gaps_in_the_score
from spike.checks.mutation.record import MutantResults
from spike.checks.mutation.section import strength_in_a_replay, strength_section
from spike.checks.mutation.summary import strength_of
from spike.checks.red_green.record import WITH_A_RED_TEST, has_passed
from spike.judge.check import Check
from spike.judge.facts import Facts, MissingFact
from spike.judge.finding import Finding, clear, fired, gate_shut, not_checked
from spike.judge.observation import NOT_APPLICABLE, Inconclusive, NotApplicable
from spike.judge.rule import rule
from spike.judge.section import ReplayLine, Section
from spike.judge.verdict import Verdict
from spike.model.text import counted, listing

if TYPE_CHECKING:
    from spike.judge.examination import Examination


@rule(
    "weak-test",
    effect="kill",
    rank=230,
    holds="The tests were tried on wrong versions of the change",
    fault="the tests are not shown to catch enough wrong versions",
    advice="Add a test that fails on each of these wrong versions.",
    applies=WITH_A_RED_TEST,
    since=6,
)
def weak_test(facts: Facts) -> Finding:
    """Fire if the tests catch a smaller share of the mutants than --min-strength asks for, or may do so."""
    least = facts.task.options.min_strength
    results = facts.observation(MutantResults)
    if isinstance(results, NotApplicable):
        if least is not None:
            raise MissingFact("no mutants were tried")
        return not_checked("no mutants were tried" if facts.task.options.mutants else "no --mutants were asked for")

    strength = strength_of(results)
    if least and strength.score is not None and strength.score < least:
        survivors = [f"{survivor.file}:{survivor.line} `{survivor.after}`" for survivor in strength.survivors]
        return fired(f"{strength.said}, below {least:.0%}; these pass: {listing(survivors, separator='; ')}")

    gaps = gaps_in_the_score(facts, results)
    if least and gaps:
        causes = listing([gap.why for gap in gaps], separator="; ")
        return gate_shut(f"--min-strength cannot be met, since {causes}", *gaps)
    finding = not_checked(strength.said) if strength.score is None else clear(strength.said)
    return finding.lacking(*gaps)


class MutationCheck(Check[MutantResults]):
    """Makes mutants of the added code, and notes which of them the tests catch."""

    name = "mutants"
    rules = (weak_test,)
    record = MutantResults
    summary_key = "strength"

    def before_the_change(self, exam: "Examination") -> None:
        """Start on the mutants in further copies of the project, while the other checks make their runs in this one."""
        options = exam.task.options
        # A score that decides the verdict is measured in one room, with nothing else running.
        if options.mutants and exam.task.selectors and options.min_strength is None and not exam.submission.preview:
            from spike.checks.mutation.parallel_rooms import MutantQueue

            exam.keep_for_later(MutantQueue(exam)).start()

    def observe(self, exam: "Examination") -> MutantResults | NotApplicable | Inconclusive:
        if not (exam.task.options.mutants and exam.task.selectors and has_passed(exam.facts)):
            return NOT_APPLICABLE
        from spike.checks.mutation.parallel_rooms import MutantQueue

        if exam.task.options.min_strength is not None:
            return MutantQueue(exam).finish()
        queue = exam.kept_for_later(MutantQueue)
        return queue.finish() if queue else NOT_APPLICABLE

    def summarise(self, facts: Facts, verdict: Verdict) -> Verdict:
        results = facts.observation(MutantResults)
        return verdict if isinstance(results, NotApplicable) else replace(verdict, strength=strength_of(results))

    def doubt(self, verdict: Verdict) -> str | None:
        strength = verdict.strength
        if strength is None:
            return None
        doubts = []
        if strength.unneeded:
            doubts.append(f"no test needs {len(strength.unneeded)} of its edits")
        if strength.survived:
            doubts.append(f"the tests also pass on {counted(strength.survived, 'wrong version')} of the change")
        return ", and ".join(doubts) or None

    def section(self, verdict: Verdict) -> Section | None:
        strength = verdict.strength
        if strength is None or (strength.why_not and verdict.reports_as_missing(strength.why_not)):
            return None
        return strength_section(strength)

    def replay_line(self, reproduced: Verdict, recorded: Verdict) -> ReplayLine | None:
        if not (reproduced.strength or recorded.strength):
            return None
        return strength_in_a_replay(reproduced.strength, recorded.strength)


CHECK = MutationCheck()
