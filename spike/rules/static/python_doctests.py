"""Doctests live in production files, so a clean room cannot hold them as pinned."""

import ast
import doctest
from contextlib import suppress

from spike.model.changes import Change
from spike.rules.static.python_syntax import Function, parse


def changed_doctests(change: Change, passed_at_start: list[str]) -> list[str]:
    """Examples that are gone or now expect something else. `passed_at_start`: this file's test ids."""
    names = {test.rpartition("::")[2].rpartition(".")[2] for test in passed_at_start}
    old, new = _examples(change.old, change.path), _examples(change.new, change.path)
    kept = {example for _, examples in new.values() for example in examples}
    return [
        f"{change.path}:{new[name][0]} the doctest of {name} was changed"
        for name, (_, examples) in old.items()
        if name in names and name in new and not examples <= kept
    ]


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
