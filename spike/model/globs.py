"""Globs as in `.gitignore`, matched by pathspec.

A glob matches a path or any folder above it, `!` negates one, and the last that matches decides. spike reads a little
more than git does: `src/*` takes in `src/a/b.py`, and `**` may stand within a name.
"""

import re
from collections.abc import Iterable

_MOST_LINES = 64  # each `**` within a name doubles the lines that a glob stands for
_NOTHING = "(?!)"  # a regular expression that never matches
_TOKEN = r"""(?sx)
      \\.            # an escaped character
    | \*\*/?         # ** or **/
    | \[ !? [^]/]+ \]  # a set of characters, such as [a-c] or [!a]
    | .
"""
_RANGE_IN_A_SET = r"(?<=.)(.)-([^]])"  # the `a-c` of `[a-c]`


def compile_globs(globs: Iterable[str]) -> re.Pattern[str]:
    """Compile the globs into a pattern whose `match` takes a relative path."""
    return re.compile(regex_of(globs))


def regex_of(globs: Iterable[str], verbatim: bool = False) -> str:
    """Turn the globs into one regular expression, which a hook can use without importing pathspec.

    With `verbatim`, each glob is read as one line of a `.gitignore`, without spike's additions.
    """
    from pathspec import lookup_pattern

    lines = []
    for glob in globs:
        lines += [glob] if verbatim else _gitignore_lines(glob)
    regex = _NOTHING
    for line in lines:
        pattern = lookup_pattern("gitignore")(line)
        compiled = getattr(pattern, "regex", None)
        if not compiled:
            continue  # a blank line or a comment
        line_regex = compiled.pattern if compiled.pattern.startswith("^") else f".*{compiled.pattern}"
        # Each line goes in front of those before it, and so overrules them.
        regex = f"{line_regex}|{regex}" if pattern.include else f"(?!{line_regex})(?:{regex})"
    return f"(?s){regex}"


def literal(path: str) -> str:
    """Write a glob for exactly this path."""
    return "/" + re.sub(r"([*?[\\])", r"\\\1", path)


def _gitignore_lines(glob: str) -> list[str]:
    """Write a glob of spike's as lines of a `.gitignore` that together match the same."""
    negation = "!" if glob.startswith("!") else ""
    body = glob.removeprefix("!")
    if not body.strip("/"):
        return []
    only_folders = body.endswith("/")
    lines = []
    for spelling in _spellings(body):
        lines.append(f"{negation}{spelling}/" if only_folders else negation + spelling)
        if spelling.endswith("/*"):
            lines.append(f"{negation}{spelling}/")  # which takes in all that lies deeper
    return lines


def _spellings(body: str) -> list[str]:
    """List the gitignore patterns, each starting from the root, that together match what a glob does.

    Only `**` within a name needs several: `a**b` amounts to `/**/a*b` and `/**/a*/**/*b`.
    """
    is_anchored = "/" in body.rstrip("/")
    spellings = ["/" if is_anchored else "/**/"]
    for token in re.findall(_TOKEN, body.strip("/")):
        longer = []
        for start in spellings[:_MOST_LINES]:
            longer += [start + form for form in _forms_of(token, begins_a_name=start.endswith("/"))]
        spellings = longer
    return spellings


def _forms_of(token: str, begins_a_name: bool) -> list[str]:
    """List the pieces of gitignore syntax that together mean what the token does."""
    if token == "**/":
        return ["**/"] if begins_a_name else ["", "*/**/"]
    if token == "**":
        return ["**/*"] if begins_a_name else ["*", "*/**/*"]
    is_a_set = len(token) > 2
    if is_a_set:  # `re` refuses a range that runs backwards
        return [re.sub(_RANGE_IN_A_SET, lambda ends: "-".join(sorted(ends.groups())), token)]
    character = token[-1]
    if character.isspace():  # pathspec strips it from the end of a line
        return [f"[{character}]"]
    if token in ("*", "?", "/", "\\/"):
        return [character]
    return ["\\" + character]
