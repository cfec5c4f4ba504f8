"""What a value is to a reader: a name, a round limit, or data that had to be worked out.

A value that is more than a plain number or text is a tuple with its kind first, as in `("list", 4, 9)`.
"""

import re
import unicodedata
from http import HTTPStatus

from spike.model.values import CONTAINERS, Value, alike, is_trivial, kind_of, text_of, tokens

# A text that code may honestly know by name.
_NAME = re.compile(
    r"""
      [-./@:#$<\[!]{0,3} [^\W\d] [\w+./:-]* [>\]\[]?   # a word, flag, path or media type: noon, --all, text/html
    | \W* [^\W\d]+ (?: \W+ [^\W\d]+ )+ \W*             # words with no digit: a sentence or an address
    | [:\d]+ (?: [.:/-] \d+ ){2,3}                     # a date, time, version or IP address: 2024-02-29, 127.0.0.1
    | \W{,3}                                           # a few marks: "", "*", "..."
    """,
    re.VERBOSE,
)
_CONTROL_CHARACTER = r"[\x00-\x08\x7f-\x9f]"  # as in a file's magic number or a terminal's escape
_EVERYDAY_LIMITS = (0, 1, 2, 3, 4, 12, 23, 24, 59, 60, 360)
_STATUSES = {str(status.value) for status in HTTPStatus}
_LONGEST_NAME = 1000
_MOST_DIGITS = 100


def is_a_name(value: Value) -> bool:
    """Tell whether a value is a label, which code may know, as against data, which it has to work with."""
    if isinstance(value, str) and len(value) > _LONGEST_NAME:
        return False
    if isinstance(value, str):
        return bool(_NAME.fullmatch(value.strip()) or re.search(_CONTROL_CHARACTER, value))
    return kind_of(value) in ("word", "bytes", "opaque")


def is_round(leaf: Value) -> bool:
    """Tell whether every number in a plain value stands for a limit or for "none", as 0, 24, 255 and 1000 do."""
    numbers = re.findall(r"\d+", text_of(leaf))
    return bool(numbers) and all(len(digits) < _MOST_DIGITS and _is_a_limit(int(digits)) for digits in numbers)


def is_a_status(value: Value) -> bool:
    """Tell whether a value is one of HTTP's status codes, which are names though they are numbers."""
    return text_of(value) in _STATUSES


def is_worked_out(answer: Value) -> bool:
    """Tell whether an answer is a number or some data, as against a label or an empty result."""
    if kind_of(answer) in CONTAINERS:
        has_several_members = len(answer) > 2  # the first is its kind
        return has_several_members or not is_trivial(answer)
    text = answer[1] if kind_of(answer) in ("repr", "bytes") else answer
    return not is_trivial(answer) and not is_a_name(text)


def is_respelt(given: Value, answer: Value) -> bool:
    """Tell whether an answer has an input's letters and digits, in another order or with other marks between them."""
    letters = _letters_and_digits(given)
    if len(letters) <= 2 or sorted(letters) != sorted(_letters_and_digits(answer)):
        return False
    may_be_an_alias = len(tokens(given)) == 1 and is_a_name(given)
    is_a_limit = kind_of(given) not in CONTAINERS and is_round(given)
    is_the_same = alike(given, answer) or text_of(given).casefold() == text_of(answer).casefold()
    return not (may_be_an_alias or is_a_limit or is_the_same)


def is_made_from(parts: list[Value], answer: Value) -> bool:
    """Tell whether all the letters and digits of an answer are among those of the input, or the other way round."""
    of_input = set(_letters_and_digits(("list", *parts)))
    of_answer = set(_letters_and_digits(answer))
    return len(of_input & of_answer) > 1 and (of_input <= of_answer or of_answer <= of_input)


def _is_a_limit(number: int) -> bool:
    if number in _EVERYDAY_LIMITS:
        return True
    return number >= 99 and (_is_a_power_of_two_or_ten(number) or _is_a_power_of_two_or_ten(number + 1))


def _is_a_power_of_two_or_ten(number: int) -> bool:
    """Tell whether a number is a one and then zeros, in decimal or in binary."""
    return any(re.fullmatch("10+", digits) for digits in (f"{number:d}", f"{number:b}"))


def _letters_and_digits(value: Value) -> str:
    """Join a value's letters and digits into one text, without case or accents."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", "".join(tokens(value))))
