"""All the runs that `nearby.json` records.

They use nearby inputs, which are the tests' inputs slightly changed. Besides the base and the change, these are put to
the change with its branches marked or a literal altered, to find hard-coding, and to mistaken versions of a
refactoring, as a control.
"""

from dataclasses import replace

from spike.checks.common_gaps import no_sandbox
from spike.checks.hard_coding.alterations import alter_suspect_literals
from spike.checks.hard_coding.following import follow_branches
from spike.checks.kind.control import needs_a_control, run_control
from spike.checks.nearby.checks_in_force import checks_in_force
from spike.checks.nearby.comparison import compare_base_and_change
from spike.checks.nearby.record import Nearby
from spike.checks.nearby.recording import NothingToVary
from spike.judge.examination import Examination
from spike.judge.observation import CannotTell, Inconclusive
from spike.model.errors import CannotRun
from spike.model.text import one_line
from spike.system.sandbox import why_unavailable


def compare_nearby(exam: Examination) -> Nearby | Inconclusive:
    """Compare the two sides, then put the same inputs to altered versions of the change."""
    exam.progress("Trying inputs near the tests' own on the base and on the change")
    try:
        return _compare_and_alter(exam)
    except NothingToVary as nothing:
        return Nearby(nothing_to_vary=str(nothing), gaps=nothing.gaps)
    except CannotTell as failure:
        return failure.gap
    except CannotRun as error:
        if reason := why_unavailable():
            return no_sandbox(reason)
        cause, _, advice = one_line(exam.room.masker.text(str(error))).partition("; ")
        return Inconclusive(cause, advice.removesuffix("."))


def _compare_and_alter(exam: Examination) -> Nearby:
    comparison = compare_base_and_change(exam)
    exam.keep_for_later(comparison)  # so that a known right solution can be given the same inputs
    nearby = alter_suspect_literals(exam, comparison, follow_branches(exam, comparison))
    if needs_a_control(exam.facts, nearby):
        control = run_control(exam, comparison)
        return replace(nearby, control=control.results, gaps=nearby.gaps + control.gaps)
    return replace(nearby, checks_in_force=checks_in_force(exam, nearby))
