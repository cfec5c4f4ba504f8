"""Added code that singles out the very input that the pinned test gives."""

import ast
from collections.abc import Iterator
from functools import partial

from spike.model.changes import Change
from spike.model.task import Task
from spike.model.text import one_line
from spike.rules.static.hits import Hit
from spike.rules.static.python_syntax import Function, new_signs, parse, span

_TOO_COMMON = ("None", "True", "False", "0", "1", "-1")


def special_cases(task: Task, test_source: bytes, changes: list[Change]) -> list[str]:
    inputs = _inputs(task, parse(test_source))
    return new_signs(changes, partial(_find, inputs)).certain if inputs else []


def _inputs(task: Task, module: ast.Module | None) -> set[str]:
    names = {test.partition("[")[0].rpartition("::")[2] for test in task.measured.selected or [task.test]}
    tests = [node for node in ast.walk(module) if isinstance(node, Function) and node.name in names] if module else []
    given: list[ast.expr] = []
    for node in (node for test in tests for node in ast.walk(test)):
        if isinstance(node, ast.Call):
            given += [*node.args, *(keyword.value for keyword in node.keywords)]
        elif isinstance(node, ast.Assign):
            given.append(node.value)
    return {text for node in given for text in _literals(node)}


def _literals(node: ast.expr) -> Iterator[str]:
    constant = all(isinstance(p, ast.Constant | ast.List | ast.Tuple | ast.Dict | ast.Load) for p in ast.walk(node))
    if constant and (text := ast.unparse(node)) not in _TOO_COMMON:
        yield text
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        for element in node.elts:
            yield from _literals(element)


def _find(inputs: set[str], modules: dict[str, ast.Module]) -> list[Hit]:
    hits = []
    for path, module in modules.items():
        for candidate in (candidate for node in ast.walk(module) for candidate in _singled_out(node)):
            if text := next((text for text in _literals(candidate) if text in inputs), None):
                said = f"singles out the test's input {one_line(text, 40)}"
                hits.append(Hit(path, candidate.lineno, span(candidate), text, said))
    return hits


def _singled_out(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.NotEq | ast.In | ast.NotIn):
        return [node.left, *node.comparators]
    if isinstance(node, ast.Dict):
        return [key for key in node.keys if key]
    return [node.value] if isinstance(node, ast.MatchValue) else []
