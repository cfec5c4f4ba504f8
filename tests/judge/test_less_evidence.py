"""Less evidence never gives `clear`. The facts of the corpus's real runs are judged again with parts taken away."""

import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from corpus.archive import unpack
from plain_facts import SHIPPING, altered, observing, outcome

from spike.checks.nearby.record import Nearby
from spike.evidence.bundle.reading import Evidence
from spike.judge.checks import CHECKS
from spike.judge.judge import judge
from spike.judge.observation import Inconclusive
from spike.judge.wording import sections_of
from spike.model.runs import Results

GAP = Inconclusive("it could not look", "let it")
PARTS = 12  # so that the workers can share the stories out


@pytest.fixture(scope="module")
def stories():
    with tempfile.TemporaryDirectory() as folder:
        yield unpack(Path(folder))


def with_less_evidence(facts):
    """Yield the facts with one piece lost, each with what was done."""
    for record, observation in facts.observations.items():
        others = {other: kept for other, kept in facts.observations.items() if other is not record}
        yield f"{record.__name__} is inconclusive", replace(facts, observations={**others, record: GAP})
        if isinstance(observation, Nearby):
            cut = replace(observation, cases=[], alterations=[], followed=[], control=[], gaps=[GAP])
            yield "Nearby has a gap", replace(facts, observations={**others, record: cut})
    for label in sorted({run.label for run in facts.runs}):
        runs = [timed_out(run) if run.label == label else run for run in facts.runs]
        yield f"the runs of {label} time out", replace(facts, runs=runs)


def timed_out(run):
    return replace(run, exit=-9, timed_out=True, output=b"", results=Results())


def clear_rules(verdict):
    return {row.id for row in verdict.rules if row.status == "clear"}


def findings(verdict):
    return {*verdict.reasons, *verdict.warnings}


@pytest.mark.parametrize("part", [0, *(pytest.param(part, marks=pytest.mark.slow) for part in range(1, PARTS))])
@pytest.mark.sampled(3)
def test_a_finding_never_turns_clear_and_a_kill_never_ships_quietly(stories, part):
    faults = []
    for story in stories[part::PARTS]:
        facts = Evidence(story).facts
        whole = judge(facts)
        if not findings(whole):
            continue
        for what, fewer in with_less_evidence(facts):
            verdict = judge(fewer)
            if cleared := findings(whole) & clear_rules(verdict) - {"inconclusive"}:
                faults.append(f"{story.name}: if {what}, {cleared} is clear")
            if not whole.ships and not findings(verdict):
                faults.append(f"{story.name}: if {what}, it ships with no warning")
    assert faults == []


@pytest.mark.parametrize("check", [check for check in CHECKS if check.record], ids=lambda check: check.name)
def test_a_check_without_its_record_warns_and_leaves_its_rules_unclear(check):
    whole = observing(altered(SHIPPING, {"nearby": 40}), Nearby())
    assert outcome(whole) == ([], [])
    verdict = judge(replace(whole, observations={**whole.observations, check.record: GAP}))
    assert (verdict.reasons, verdict.warnings) == ([], ["inconclusive"])
    assert clear_rules(verdict).isdisjoint(rule.id for rule in check.rules)
    assert GAP.why not in repr(sections_of(verdict)), "the cause is given once, in the warning"
