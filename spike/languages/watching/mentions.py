"""The words by which a test's source gives away that it uses some code. They are guesses, alike for all languages."""

import re

_LINE_COMMENT = re.compile(r"#.*")
_MEMBER_OR_CALL = re.compile(r"(?<=\.)\w{5,}|\w{5,}(?=\()")  # `.total` or `total(`; a shorter name says too little
_CALLED_BY_EVERY_USER = ("init", "new", "call")  # any user of a class reaches these, so no word points to them


def names_used_in(code: str) -> list[str]:
    """List the longer names of the members and functions that this code uses."""
    return _MEMBER_OR_CALL.findall(_LINE_COMMENT.sub("", code))


def is_special_method(name: str) -> bool:
    """Tell whether the language calls this method by itself, so that no test spells its name."""
    return name.startswith("__")


def signs_of_special_method(name: str) -> list[str]:
    """List what a test of a special method may spell. `__hash__` is reached by `hash(x)`, in a `test_hash`."""
    word = name.strip("_")
    return [] if word in _CALLED_BY_EVERY_USER else [f"{word}(", f"test_{word}"]
