"""Finding the data that a test gives, expects back, and finds spelt in the added code, and what to put in their place.

A *datum* is one distinctive value, such as a name or an id. If the old one still comes out once the input has another,
the code does not take it from the input.
"""

import re
from collections.abc import Iterable, Iterator

from spike.checks.hard_coding.added_values import AddedValues, as_a_whole_word, stands_whole
from spike.checks.nearby.variants import shifted
from spike.model.values import Value, from_json, kind_of, leaves, text_of

_SHORTEST_DATUM = 3
_NO_DATA = ("True", "False", "None", "-1", "0", "1", "2")  # as `text_of` writes them
_NUMBER = re.compile(r"-?[1-9]\d{0,99}(?:\.\d{1,15})?")
_SHIFT = 7  # places along the alphabet


def suspect_data(inputs: Iterable[str], answers: Iterable[str], added: AddedValues) -> Iterator[str]:
    """Yield the data that stand in the inputs, in the answers and in the added code. Both are given as JSON."""
    given_texts = _texts_in(inputs)
    expected_texts = _texts_in(answers)
    shared = set()
    for texts, others in ((expected_texts, given_texts), (given_texts, expected_texts)):
        all_others = "\0".join(others)
        for text in dict.fromkeys(texts):
            if text not in shared and _is_a_datum(text, added) and stands_whole(text, all_others):
                shared.add(text)
                yield text


def replacements_for(datum: str, added: AddedValues) -> list[str]:
    """List what to try in a datum's place.

    A number goes far to either side, past any limit or rounding. The code's most similar constant is tried too, since
    the code may pass on only the values that it knows, and fall back on this one for the rest.
    """
    if _NUMBER.fullmatch(datum):
        number = float(datum) if "." in datum else int(datum)
        others = [text_of(2 * number + 1), text_of(number / 2 if "." in datum else number // 2)]
    else:
        others = [shifted(datum, _SHIFT), shifted(datum, -_SHIFT)]
    constants = (text_of(constant) for constant in added.constants)
    siblings = [text for text in constants if text != datum and _shape_of(text) == _shape_of(datum)]
    return list(dict.fromkeys([*others, *siblings[:1]]))


def replaced(value: Value, datum: str, other: str) -> Value:
    """Put another datum wherever this one stands whole in a value."""
    if kind_of(value) == "number" and text_of(value) == datum:
        try:
            return type(value)(other)
        except ValueError:
            return value
    if isinstance(value, str) and datum in value:
        return as_a_whole_word(datum).sub(lambda _: other, value)
    if isinstance(value, tuple):
        return (value[0], *(replaced(member, datum, other) for member in value[1:]))
    return value


def _texts_in(encoded_values: Iterable[str]) -> list[str]:
    return [text_of(leaf) for encoded in encoded_values for leaf in leaves(from_json(encoded), keys=False)]


def _is_a_datum(text: str, added: AddedValues) -> bool:
    """Tell whether the added code spells this text. A short one counts only as a member of a list."""
    if text in _NO_DATA or not re.search(r"[a-zA-Z\d]", text) or not added.literals_mentioning(text):
        return False
    return len(text) >= _SHORTEST_DATUM or bool(added.lists_holding(text))


def _shape_of(text: str) -> str:
    """Keep the marks of a text, and write each run of digits, capitals or small letters as one of its kind."""
    for run, mark in ((r"\d+", "0"), (r"[A-Z]+", "A"), (r"[a-z]+", "a")):
        text = re.sub(run, mark, text)
    return text
