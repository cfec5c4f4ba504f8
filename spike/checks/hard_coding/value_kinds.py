"""What a value is to a reader: a name, a round limit, or data that had to be worked out."""

import re
import unicodedata

from spike.model.values import CONTAINERS, Value, alike, is_trivial, kind_of, text_of, tokens

# A word, flag, path, media type, address, date, version or sentence: what code may honestly know by name.
_NAME = r"[-./@:#$<\[!]{0,3}[^\W\d][\w+./:-]*[>\]\[]?|\W*[^\W\d]+(?:\W+[^\W\d]+)+\W*|[:\d]+(?:[.:/-]\d+){2,3}|\W{,3}"


def is_a_name(value: Value) -> bool:
    if isinstance(value, str):
        return re.fullmatch(_NAME, value.strip()) is not None or any(c < "\t" or "\x7f" <= c < "\xa0" for c in value)
    return kind_of(value) in ("word", "bytes", "opaque")


def is_round(leaf: Value) -> bool:
    """Every number in it is one that stands for a limit or for "none": small, a power of 2 or 10, 24, 999 and so on."""
    numbers = [int(each) for each in re.findall(r"\d+", text_of(leaf))[:20] if len(each) < 100]
    return bool(numbers) and all(
        n in (0, 1, 2, 3, 4, 12, 23, 24, 59, 60, 360)
        or any(n > 98 and re.fullmatch("10+", form) for step in (0, 1) for form in (f"{n + step}", f"{n + step:b}"))
        for n in numbers
    )


def is_worked_out(answer: Value) -> bool:
    """A number or some data, as against a label."""
    if kind_of(answer) in CONTAINERS:
        return not is_trivial(answer) or len(answer) > 2
    return not is_trivial(answer) and not is_a_name(answer[1] if kind_of(answer) == "repr" else answer)


def is_respelt(given: Value, answer: Value) -> bool:
    """The same letters or digits, in another order or with other marks between them. A single word may be an alias."""
    ours, theirs = _signs(given), _signs(answer)
    is_a_word = len(tokens(given)) == 1 and is_a_name(given)
    is_a_limit = kind_of(given) not in CONTAINERS and is_round(given)
    is_recased = text_of(given).casefold() == text_of(answer).casefold()
    return (
        len(ours) > 2
        and sorted(ours) == sorted(theirs)
        and not (is_a_word or is_recased or alike(given, answer) or is_a_limit)
    )


def is_made_from(parts: list[Value], answer: Value) -> bool:
    """Most of its letters are the input's, or the other way round."""
    ours, theirs = set(_signs(("list", *parts))), set(_signs(answer))
    return len(ours & theirs) > 1 and (ours <= theirs or theirs <= ours)


def _signs(value: Value) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", "".join(tokens(value))))
