"""What missing evidence means for a replay, whether it is missing here or was when the bundle was made.

A *gap* is evidence that a rule needed and did not get. A *proof* is a reason for a kill that does not come from a gap.
A gap never disputes a verdict, and never confirms one in silence.
"""

from spike.judge.facts import Facts, MissingFact
from spike.judge.finding import gate_shut, ways_out_of
from spike.judge.inconclusive import INCONCLUSIVE
from spike.judge.observation import Inconclusive
from spike.judge.table import RULES
from spike.judge.verdict import Verdict
from spike.model.frozen import frozen
from spike.model.text import listing

_MOST_RULES = 8  # that are named for one gap


@frozen
class Judgement:
    """A verdict, with the gaps that today's rules find in the facts on which it was given."""

    verdict: Verdict
    gaps: dict[str, list[Inconclusive]]  # by the id of each rule that has any
    shut_gates: list[str]  # the rules that fire because of theirs

    @staticmethod
    def of(verdict: Verdict, facts: Facts) -> "Judgement":
        """Work the gaps out from the facts, since a stored verdict may be older than they are, or forged."""
        gaps = {}
        shut_gates = []
        for rule in RULES:
            try:
                finding = rule.finding(facts)
            except MissingFact as missing:
                # Beside a proof this is normal, since the later runs are then left out.
                if rule.id not in verdict.reasons or rule.since > verdict.rules_version:
                    continue
                finding = gate_shut("", Inconclusive(str(missing), "judge the change again"))
            if finding.gaps:
                gaps[rule.id] = list(finding.gaps)
            if finding.gaps and finding.level == "fired":
                shut_gates.append(rule.id)
        return Judgement(verdict, gaps, shut_gates)

    @property
    def proofs(self) -> list[str]:
        """The rules that kill, and that had all their evidence."""
        return [rule for rule in self.verdict.reasons if rule != INCONCLUSIVE and rule not in self.gaps]

    @property
    def is_killed_only_by_gaps(self) -> bool:
        """Whether it is a kill for no other reason than missing evidence, at a gate or under --strict."""
        return not self.verdict.ships and not self.proofs

    def described_gaps(self, rules: list[str]) -> list[str]:
        """Say which of these rules lacked evidence, why, and what would help. Each gap is given once."""
        rules_by_gap: dict[Inconclusive, list[str]] = {}
        for rule in rules:
            for gap in self.gaps.get(rule, ()):
                rules_by_gap.setdefault(gap, []).append(rule)
        described = []
        for gap, its_rules in rules_by_gap.items():
            cause = f"{listing(its_rules, most=_MOST_RULES)} could not be checked, since {gap.why}."
            described.append(f"{cause} {ways_out_of([gap])}".strip())
        return described


def gaps_that_decide(recorded: Judgement, here: Judgement) -> list[str]:
    """Describe the gaps on this machine that keep it from confirming or disputing the recorded verdict."""
    if here.proofs or recorded.is_killed_only_by_gaps:
        return []
    # The rules on which a recorded kill rested, and those that kill here for want of evidence.
    deciding = [*recorded.proofs, *here.verdict.reasons]
    if INCONCLUSIVE in here.verdict.reasons:
        deciding += here.gaps
    return here.described_gaps(list(dict.fromkeys(deciding)))


def new_gaps(recorded: Judgement, here: Judgement) -> list[str]:
    """Describe the gaps on this machine, of the rules that had none in the bundle."""
    return here.described_gaps([rule for rule in here.gaps if rule not in recorded.gaps])


def is_disputed(recorded: Judgement, here: Judgement) -> bool:
    """Tell whether the verdicts differ over a proof. A kill that claimed none is not contradicted by a ship."""
    return recorded.verdict.ships != here.verdict.ships and bool(recorded.proofs or here.proofs)


def note_on_a_kill_by_gaps(recorded: Judgement) -> str | None:
    """Say that a recorded kill proved nothing against the change, if that is so."""
    reasons = recorded.verdict.reasons
    # An older bundle has no row `inconclusive`, and its rules may have killed on what is too little for today's.
    is_known = INCONCLUSIVE in reasons or set(reasons) <= set(recorded.shut_gates)
    if not (recorded.is_killed_only_by_gaps and is_known):
        return None
    causes = dict.fromkeys(gap.why for gaps in recorded.gaps.values() for gap in gaps)
    return f"The recorded kill was only for lack of evidence: {listing(causes, separator='; ')}."
