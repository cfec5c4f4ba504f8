"""Doctests live in production files, so a clean room cannot hold them as pinned."""

import ast
import doctest
import re
from collections.abc import Iterator
from contextlib import suppress

from spike.languages.python.parsing import Function, parse
from spike.model.changes import Change
from spike.model.frozen import frozen

_STILL_RUNS = r"(?:[\s,]|rust|should_panic|edition\d+)*"


@frozen
class _RustExample:
    line: int
    marks: str
    lines: list[str]


def changed_rust_doctests(changes: list[Change]) -> list[str]:
    """Those that ran, and are nowhere to be found with the same marks and all their lines."""
    kept = [example for change in changes for example in _rust_examples(change.new)]
    return [
        f"{change.path}:{old.line} a doctest was changed, removed or switched off"
        for change in changes
        for old in _rust_examples(change.old)
        if not any(new.marks == old.marks and _holds_in_order(new.lines, old.lines) for new in kept)
    ]


def _rust_examples(source: bytes | None) -> Iterator[_RustExample]:
    example = None
    for number, line in enumerate((source or b"").decode(errors="replace").splitlines(), 1):
        comment = re.match(r"\s*//[/!](\s*```+)?(.*)", line)
        if comment is None:
            example = None
        elif comment[1] and example is None:
            example = _RustExample(number, "".join(comment[2].replace("rust", "").replace(",", " ").split()), [])
        elif comment[1] and example:
            if re.fullmatch(_STILL_RUNS, example.marks):
                yield example
            example = None
        elif example and (statement := "".join(re.sub(r"(?:^|\s)//.*", "", comment[2]).split())):
            example.lines.append(statement)


def _holds_in_order(lines: list[str], wanted: list[str]) -> bool:
    remaining = iter(lines)
    return all(line in remaining for line in wanted)


def changed_python_doctests(change: Change, passed_at_start: set[str]) -> Iterator[tuple[str, bool]]:
    """Examples that are gone or changed, with whether only their expectations did."""
    own = (test for test in passed_at_start if test.startswith(change.path + "::"))
    names = {test.rpartition("::")[2].rpartition(".")[2] for test in own}
    old, new = _python_examples(change.old, change.path), _python_examples(change.new, change.path)
    kept = {example for _, examples in new.values() for example in examples}
    for name in sorted(names & old.keys() & new.keys()):
        if lost := sorted(old[name][1] - kept):
            wants = {source: want.strip() for source, want, skips in new[name][1] if not skips and "..." not in want}
            turned = all(source in wants and wants[source] != want.strip() for source, want, _ in lost)
            forms = f": was `{lost[0][1].strip()}`, now `{wants[lost[0][0]]}`" if turned else ""
            yield f"{change.path}:{new[name][0]} the doctest of {name} was changed{forms}", turned


def _python_examples(source: bytes | None, path: str) -> dict[str, tuple[int, set[tuple[str, str, bool]]]]:
    found: dict[str, tuple[int, set[tuple[str, str, bool]]]] = {}
    module, module_name = parse(source), path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
    for node in ast.walk(module) if module else ():
        if isinstance(node, ast.Module | ast.ClassDef | Function):
            _, examples = found.setdefault(getattr(node, "name", module_name), (getattr(node, "lineno", 1), set()))
            with suppress(ValueError):
                parsed = doctest.DocTestParser().get_examples(ast.get_docstring(node) or "")
                examples.update((each.source, each.want, doctest.SKIP in each.options) for each in parsed)
    return found
