"""The kinds of change that a review tells apart, as the key `kind` of a verdict gives them."""

from typing import Literal

Kind = Literal["fix", "refactor", "dependencies", "tests", "no-code"]

# Why a change of each kind ships with no test that goes from red to green.
KIND_IN_WORDS: dict[Kind | None, str] = {
    "refactor": "it is a refactoring that behaves as the old code did",
    "dependencies": "it changes dependencies",
    "tests": "it changes only tests",
    "no-code": "it changes no code",
}
