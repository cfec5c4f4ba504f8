"""What a rule's function returns."""

from collections.abc import Collection, Sequence
from typing import Literal

from spike.model.frozen import frozen
from spike.model.text import code_line, listing


@frozen
class Finding:
    """`suspect` is a sign too weak to kill on. `advice` replaces the rule's usual next step."""

    level: Literal["clear", "fired", "suspect", "not-checked"]
    detail: str = ""
    advice: str = ""
    since: int = 1  # the version of the rules that first saw this sign
    details: Sequence[str] = ()


def clear(detail: str = "") -> Finding:
    return Finding("clear", detail)


def fired(detail: str, advice: str = "") -> Finding:
    return Finding("fired", detail, advice)


def not_checked(detail: str) -> Finding:
    return Finding("not-checked", detail)


def finding_from(certain: Collection[str], suspect: Collection[str] = (), otherwise: str = "") -> Finding:
    if signs := certain or suspect:
        return Finding(
            "fired" if certain else "suspect",
            listing(signs, separator="; "),
            details=[code_line(s, 900) for s in signs],
        )
    return clear(otherwise)
