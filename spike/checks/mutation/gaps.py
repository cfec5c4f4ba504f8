"""What keeps the mutants' score from speaking for the whole change.

A mutant is the change with one small mistake put in. A gap is a piece of missing evidence, with its cause and the way
out. A change that has nothing to mutate, such as one that only rewords a message, has no gap.
"""

from spike.checks.changed_code import gaps_for, new_code, unread_production_files
from spike.checks.mutation.record import MutantResults
from spike.judge.facts import Facts
from spike.judge.observation import Inconclusive
from spike.languages.syntax.other_languages import is_code_without_mutants
from spike.model.text import listing

_NONE_BUILDS = Inconclusive(
    "none of the mutants could be built", "ask for more with --mutants, or review the tests by hand"
)


def gaps_in_the_score(facts: Facts, results: MutantResults | Inconclusive) -> list[Inconclusive]:
    """List the reasons why there is no score, or why it leaves some of the added code out."""
    if isinstance(results, Inconclusive):
        return [results]
    paths = {change.path for change in new_code(facts)}
    gaps = gaps_for(facts, [file for file in unread_production_files(facts) if file.path in paths])
    if {result.fate for result in results.tried if result.kind == "mutant"} == {"unbuilt"}:
        gaps.append(_NONE_BUILDS)
    # A language that spike never mutates is worth no warning, but it cannot pass a gate.
    if facts.task.options.min_strength:
        gaps += _code_in_other_languages(facts)
    return gaps


def _code_in_other_languages(facts: Facts) -> list[Inconclusive]:
    changes = [change for change in new_code(facts) if is_code_without_mutants(change, facts.task.test_file)]
    if not changes:
        return []
    paths = listing([change.path for change in changes])
    return [Inconclusive(f"spike cannot mutate the language of {paths}", "judge this change without --min-strength")]
