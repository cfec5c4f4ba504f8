"""What a rule finds. The judge turns a finding into a row of the verdict.

A sign is one sentence about something that a rule saw, such as "fees.py:2 never ran". A gap is evidence that a rule
needed and did not get. The rule `inconclusive` reports the gaps of all the others.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Literal

from spike.judge.observation import Inconclusive
from spike.model.frozen import frozen
from spike.model.text import capitalised, listing, one_line

LONGEST_DETAIL = 900


@frozen
class Finding:
    """The result of one rule. `fired` has the rule's full effect, while `suspect` is a sign too weak to kill on."""

    level: Literal["clear", "fired", "suspect", "not-checked"]
    detail: str = ""
    advice: str = ""  # takes the place of the rule's usual next step
    details: Sequence[str] = ()  # each thing that was found, where `detail` names only the first few
    gaps: Sequence[Inconclusive] = ()

    def lacking(self, *gaps: Inconclusive) -> "Finding":
        """Note that some evidence was missing, if any was. The rule is then not clear, but a proof still stands."""
        if not gaps or self.level == "fired":
            return self
        if self.level == "suspect":
            return replace(self, gaps=(*self.gaps, *gaps))
        return inconclusive(*self.gaps, *gaps)


def clear(detail: str = "") -> Finding:
    """Report that a rule looked, and found nothing."""
    return Finding("clear", detail)


def fired(detail: str, advice: str = "") -> Finding:
    """Report that a rule found what it looks for. `advice` takes the place of the rule's usual advice."""
    return Finding("fired", detail, advice)


def suspect(detail: str, advice: str = "") -> Finding:
    """Report a sign that falls short of proof, which kills only under --strict."""
    return Finding("suspect", detail, advice)


def not_checked(why: str) -> Finding:
    """Report that a rule was turned off, or had nothing to look at. If it could not look, it is `inconclusive`."""
    return Finding("not-checked", why)


def inconclusive(*gaps: Inconclusive) -> Finding:
    """Report that a rule applies, and could not get its evidence."""
    causes = dict.fromkeys(gap.why for gap in gaps)
    return Finding("not-checked", listing(causes, separator="; "), gaps=gaps)


def gate_shut(detail: str, *gaps: Inconclusive) -> Finding:
    """Fire a rule that lets a change ship only on evidence, since that evidence could not be had."""
    return Finding("fired", detail, ways_out_of(gaps), gaps=gaps)


def ways_out_of(gaps: Iterable[Inconclusive]) -> str:
    """Say what the user can do about these gaps, in a sentence for each."""
    return " ".join(dict.fromkeys(f"{capitalised(gap.way_out)}." for gap in gaps if gap.way_out))


def finding_from(
    certain: Collection[str] = (), suspect: Collection[str] = (), otherwise: str = "", advice: str = ""
) -> Finding:
    """Fire on the certain signs, or else warn of the suspect ones. With neither, be clear and say `otherwise`."""
    signs = certain or suspect
    if not signs:
        return clear(otherwise)
    return Finding(
        level="fired" if certain else "suspect",
        detail=listing(signs, separator="; "),
        advice=advice,
        details=[one_line(sign, LONGEST_DETAIL) for sign in signs],
    )
