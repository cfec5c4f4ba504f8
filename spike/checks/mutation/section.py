"""What the reports show of the mutants, each of which is the change with one small mistake put in."""

from spike.checks.mutation.summary import Strength
from spike.judge.section import Block, MarkedLine, MarkedLines, Quoted, ReplayLine, Section, Sentence
from spike.model.text import capitalised

_WHAT_A_MUTANT_IS = "A mutant is the change with one small mistake put in."
_ADVICE = "Add a test that depends on this code, or remove the code."


def strength_section(strength: Strength) -> Section:
    """Give the edits that no test needs, the score, the mutants that survived, and how much was mutated.

    Such edits and survivors are what a maintainer reads, so with either the section stands right under the verdict.
    """
    blocks: list[Block] = [_unneeded_edits(strength), _score(strength), _survivors(strength)]
    if strength.coverage:
        blocks.append(Sentence([Quoted(strength.coverage)], is_aside=True))
    if strength.unneeded or strength.survivors:
        return Section("Strength", blocks, priority=1)
    return Section("Strength", blocks, introduces_the_diff=True)


def strength_in_a_replay(reproduced: Strength | None, recorded: Strength | None) -> ReplayLine:
    """Give a replay's score, and say whether it is the recorded one."""
    score_now = reproduced.said if reproduced else "none"
    score_then = recorded.said if recorded else "none"
    if reproduced and recorded and score_now == score_then and reproduced.survivors == recorded.survivors:
        return ReplayLine("strength", f"{score_now}, as recorded")
    return ReplayLine("strength", f"{score_now}; recorded: {score_then}")


def _score(strength: Strength) -> Sentence:
    score = capitalised(strength.said)
    # Why mutants could not be tried may be in a runner's words.
    return Sentence([Quoted(score) if strength.why_not else score, "."], _WHAT_A_MUTANT_IS)


def _survivors(strength: Strength) -> MarkedLines:
    return MarkedLines(
        name="survivor",
        lines=[MarkedLine(mutant.file, mutant.line, mutant.before, mutant.after) for mutant in strength.survivors],
        lead="They still pass with these wrong edits:",
        note="No test notices this change:",
        fault="the tests still pass when this line is made wrong",
        advice=_ADVICE,
    )


def _unneeded_edits(strength: Strength) -> MarkedLines:
    return MarkedLines(
        name="unneeded",
        lines=[MarkedLine(hunk.file, hunk.line) for hunk in strength.unneeded],
        lead="The tests still pass if the edit at any one of these lines is taken back:",
        note="No test notices if this edit is taken back.",
        fault="the tests still pass when this part of the change is undone",
        advice=_ADVICE,
    )
