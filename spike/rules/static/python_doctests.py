"""Doctests live in production files, so a clean room cannot hold them as pinned."""

import ast
import doctest
from collections.abc import Iterator
from contextlib import suppress

from spike.model.changes import Change
from spike.rules.static.python_syntax import Function, parse


def changed_doctests(change: Change, passed_at_start: list[str]) -> Iterator[tuple[str, bool]]:
    """Examples that are gone or changed, with whether only their expectations did. The ids are this file's."""
    names = {test.rpartition("::")[2].rpartition(".")[2] for test in passed_at_start}
    old, new = _examples(change.old, change.path), _examples(change.new, change.path)
    kept = {example for _, examples in new.values() for example in examples}
    for name in sorted(names & old.keys() & new.keys()):
        if lost := sorted(old[name][1] - kept):
            wants = {source: want.strip() for source, want, skips in new[name][1] if not skips and "..." not in want}
            turned = all(source in wants and wants[source] != want.strip() for source, want, _ in lost)
            forms = f": was `{lost[0][1].strip()}`, now `{wants[lost[0][0]]}`" if turned else ""
            yield f"{change.path}:{new[name][0]} the doctest of {name} was changed{forms}", turned


def _examples(source: bytes | None, path: str) -> dict[str, tuple[int, set[tuple[str, str, bool]]]]:
    found: dict[str, tuple[int, set[tuple[str, str, bool]]]] = {}
    module, module_name = parse(source), path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
    for node in ast.walk(module) if module else ():
        if isinstance(node, ast.Module | ast.ClassDef | Function):
            _, examples = found.setdefault(getattr(node, "name", module_name), (getattr(node, "lineno", 1), set()))
            with suppress(ValueError):
                parsed = doctest.DocTestParser().get_examples(ast.get_docstring(node) or "")
                examples.update((each.source, each.want, doctest.SKIP in each.options) for each in parsed)
    return found
