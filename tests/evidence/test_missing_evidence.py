"""What missing evidence means for a replay, and how a reader is told of it."""

from dataclasses import replace

import pytest
from plain_facts import SHIPPING, altered, observing

from spike.checks.mutation.summary import Strength, Survivor
from spike.checks.nearby.record import Nearby, NearbyCase, Neighbour, Result
from spike.checks.nearby.replaying import deviations
from spike.evidence.replay import gaps
from spike.evidence.replay.deviations import deviations_of_verdicts
from spike.evidence.report.line_notes import line_notes
from spike.hooks.stop import _obstacles_in
from spike.judge import judge as judging
from spike.judge.finding import clear, fired, gate_shut, inconclusive
from spike.judge.inconclusive import inconclusive_rule
from spike.judge.observation import Inconclusive
from spike.judge.table import RULE_BY_ID, RULES_VERSION
from spike.judge.wording import causes, first_cause, in_a_sentence

GAP = Inconclusive("prices.py needs a database", "give --allow-host")
SHUT = {"no-red-test": gate_shut("nothing shows that prices.py is refactored", GAP)}
UNCHECKED = {"hard-coded": inconclusive(GAP)}
HARD_CODED = {"hard-coded": fired("it returns 1999")}
BROKEN = {"regression": fired("a test broke")}
NO_TEST = {"no-red-test": fired("the change has no test")}


def finding_in_the_facts(rule_id):
    return lambda facts: (facts.record(dict) or {}).get(rule_id, clear())


@pytest.fixture(autouse=True)
def _rules_that_find_what_they_are_told(monkeypatch):
    names = ("no-red-test", "regression", "hard-coded")
    rules = [replace(RULE_BY_ID[name], find=finding_in_the_facts(name), since=RULES_VERSION) for name in names]
    rules.append(inconclusive_rule(list(rules), checks=[]))
    monkeypatch.setattr(judging, "RULES", rules)
    monkeypatch.setattr(gaps, "RULES", rules)


def facts_with(findings, strict=False):
    return observing(altered(SHIPPING, {"strict": strict}), findings)


def judged(findings, strict=False):
    facts = facts_with(findings, strict)
    return gaps.Judgement.of(judging.judge(facts), facts)


@pytest.mark.parametrize(
    ("recorded", "here", "strict", "outcome"),
    [
        ({}, {}, False, "stands"),
        ({}, UNCHECKED, False, "stands in part"),
        (UNCHECKED, UNCHECKED, False, "stands"),
        ({}, UNCHECKED, True, "cannot run"),
        ({}, SHUT, False, "cannot run"),
        ({}, UNCHECKED | BROKEN, True, "disputed"),
        (UNCHECKED, HARD_CODED, False, "disputed"),
        (HARD_CODED, {}, False, "disputed"),
        (BROKEN, UNCHECKED, False, "disputed"),
        (HARD_CODED, UNCHECKED, False, "cannot run"),
        (HARD_CODED, UNCHECKED, True, "cannot run"),
        (BROKEN, UNCHECKED, True, "cannot run"),
        (NO_TEST, SHUT, False, "cannot run"),
        (HARD_CODED | BROKEN, UNCHECKED | BROKEN, False, "stands in part"),
        (SHUT, SHUT, False, "stands"),
        (SHUT, {}, False, "stands"),
        (UNCHECKED, {}, True, "stands"),
        (SHUT | BROKEN, {}, False, "disputed"),
    ],
)
def test_a_gap_neither_disputes_nor_confirms_in_silence(recorded, here, strict, outcome):
    pair = (judged(recorded, strict), judged(here, strict))
    said = gaps.gaps_that_decide(*pair)
    if said:
        assert outcome == "cannot run"
    elif gaps.is_disputed(*pair):
        assert outcome == "disputed"
    else:
        said = gaps.new_gaps(*pair)
        assert outcome == ("stands in part" if said else "stands")
    assert all(GAP.why in line and "--allow-host" in line for line in said)


def test_an_older_kill_by_the_clock_is_kept_and_called_what_it_was():
    claimed = replace(judged(NO_TEST).verdict, rules_version=3)
    recorded = gaps.Judgement.of(claimed, facts_with(SHUT))
    facts = altered(facts_with({}), task=replace(SHIPPING.task, rules_version=3))
    here = gaps.Judgement.of(judging.judge(facts, claimed), facts)
    assert here.verdict.reasons == ["no-red-test"]
    assert not gaps.is_disputed(recorded, here) and not gaps.gaps_that_decide(recorded, here)
    assert GAP.why in gaps.note_on_a_kill_by_gaps(recorded)

    on_a_proof = replace(judged(HARD_CODED).verdict, rules_version=3)
    assert gaps.note_on_a_kill_by_gaps(gaps.Judgement.of(on_a_proof, facts_with(UNCHECKED))) is None


def test_a_shut_gate_is_one_cause_with_one_way_out():
    verdict = judged(SHUT).verdict
    [(leading, following)] = causes(verdict)
    assert (leading.id, [row.id for row in following]) == ("inconclusive", ["no-red-test"])
    assert "other reason" not in in_a_sentence(verdict)
    assert [note.rule for note in line_notes(SHIPPING, verdict)] == ["inconclusive"]


@pytest.mark.parametrize(
    ("findings", "proof"), [(SHUT | HARD_CODED, "hard-coded"), (UNCHECKED | NO_TEST, "no-red-test")]
)
def test_missing_evidence_hides_no_proof(findings, proof):
    verdict = judged(findings, strict=True).verdict
    assert first_cause(verdict) == proof
    assert [row.id for row, _ in causes(verdict)] == [proof, "inconclusive"]
    assert [line.partition(":")[0] for line in _obstacles_in(verdict).to_mend] == [proof]


def test_an_agent_is_not_sent_back_for_missing_evidence():
    obstacles = _obstacles_in(judged(SHUT).verdict)
    assert not obstacles.to_mend and "--allow-host" in obstacles.missing_evidence
    assert _obstacles_in(judged(UNCHECKED).verdict).missing_evidence is None


def test_a_ship_names_the_rules_that_it_does_not_vouch_for():
    assert "hard-coded" in in_a_sentence(judged(UNCHECKED).verdict).partition("does not vouch")[2]


def tried(answers, steady=True):
    """A record in which the base answered 0 for each input, and the change gave these answers."""
    zero = Result("0", "0")
    neighbours = [
        Neighbour(number, "near", "1", str(given), f"f({given})", zero, Result(str(answer), str(answer)), steady)
        for number, (given, answer) in enumerate(answers.items())
    ]
    return Nearby([NearbyCase("test", True, "f(1)", ["1"], "1", zero, zero, neighbours)])


@pytest.mark.parametrize(
    ("again", "said"),
    [
        (tried({2: 5, 3: 0}), []),
        (tried({4: 0, 2: 5}), []),
        (tried({2: 0, 3: 5}), ["2 of 2 inputs"]),
        (tried({2: 6, 3: 0}), ["`f(2)`"]),
        (tried({3: 0}), ["differently in the record"]),
        (tried({2: 6}, steady=False), ["differently in the record"]),
        (None, ["differently in the record"]),
        (tried({2: 5, 4: 1}), ["differently here"]),
    ],
)
def test_nearby_inputs_are_compared_one_by_one(again, said):
    found = deviations(tried({2: 5, 3: 0}), again)
    assert len(found) == len(said)
    assert all(words in line for words, line in zip(said, found, strict=True))


def test_summaries_and_details_are_compared_too():
    strength = Strength(1, 1, 0.5, [Survivor("prices.py", 2, "a", "b")], [])
    recorded = replace(judged(BROKEN).verdict, kind="refactor", strength=strength)
    assert deviations_of_verdicts(recorded, recorded) == []

    elsewhere = replace(strength, survivors=[Survivor("prices.py", 3, "a", "b")])
    here = replace(judged({"regression": fired("another broke")}).verdict, tests=[], strength=elsewhere)
    subjects = [line.partition(":")[0] for line in deviations_of_verdicts(recorded, here)]
    assert subjects == ["regression", "kind", "tests", "strength"]
