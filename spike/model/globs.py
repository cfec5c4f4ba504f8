"""Gitignore-style globs. A glob matches a path or any folder above it; one with a slash is anchored at the root."""

import re
from collections.abc import Iterable

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class _WithExceptions:
    """pathspec takes longer to import than a hook may run, so it serves only where a glob begins with `!`."""

    def __init__(self, globs: list[str]) -> None:
        from pathspec import PathSpec

        try:
            self.match = PathSpec.from_lines("gitignore", globs, backend="simple").match_file
        except ValueError as error:
            from spike.model.errors import Usage

            raise Usage(f"{error}; write it as in a .gitignore file.") from None


def compile_globs(patterns: Iterable[str]) -> re.Pattern[str] | _WithExceptions:
    globs = list(patterns)
    if any(glob.startswith("!") for glob in globs):
        return _WithExceptions(globs)
    anywhere, anchored = [], []
    for glob in globs:
        body = "".join(map(_translate, re.findall(r"\\.|\*\*/?|\[!?[^]/]+\]|.", glob.strip("/"), re.DOTALL)))
        pattern = body + ("/" if glob.endswith("/") else r"(?:/|\Z)")
        if "/" in glob.rstrip("/"):
            anchored.append(pattern)
        else:
            anywhere.append(pattern)
    if anywhere:
        anchored.append(f"(?:.*/)?(?:{'|'.join(anywhere)})")
    return re.compile("|".join(anchored) or "(?!)", re.DOTALL)


def literal(path: str) -> str:
    """A glob for exactly this path."""
    return "/" + re.sub(r"([*?[\\])", r"\\\1", path)


def _translate(token: str) -> str:
    if token in _WILDCARDS:
        return _WILDCARDS[token]
    if len(token) > 2:
        negated = token[1] in "!^" and len(token) > 3
        members = re.findall(r".-.|.", token[1 + negated : -1], re.DOTALL)
        ranges = "".join("-".join(map(re.escape, sorted(member[::2]))) for member in members)
        return f"[{'^/' * negated}{ranges}]"
    return re.escape(token[-1])
