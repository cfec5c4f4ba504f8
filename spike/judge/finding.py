"""What a rule finds. The judge turns a finding into a row of the verdict.

A sign is one sentence about something that a rule saw, such as "fees.py:2 never ran".
"""

from collections.abc import Collection, Sequence
from typing import Literal

from spike.model.frozen import frozen
from spike.model.text import code_line, listing

LONGEST_DETAIL = 900


@frozen
class Finding:
    """The result of one rule. `fired` has the rule's full effect, while `suspect` is a sign too weak to kill on."""

    level: Literal["clear", "fired", "suspect", "not-checked"]
    detail: str = ""
    advice: str = ""  # takes the place of the rule's usual next step
    details: Sequence[str] = ()  # each thing that was found, where `detail` names only the first few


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
    """Report that a rule did not look, and why."""
    return Finding("not-checked", why)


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
        details=[code_line(sign, LONGEST_DETAIL) for sign in signs],
    )
