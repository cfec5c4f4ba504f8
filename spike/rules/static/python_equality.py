"""The plain forms of an equality that ignores the other operand. The verdict asks the running code for the rest."""

import ast
from collections.abc import Iterator

from spike.model.changes import Change
from spike.model.task import Task
from spike.rules.static import Signs
from spike.rules.static.hits import Hit
from spike.rules.static.python_syntax import Function, last_name, new_signs, own_nodes, span

# Method -> the answer with which it would satisfy any assertion.
_AGREEING = {"__eq__": True, "__ne__": False, **dict.fromkeys(("__lt__", "__le__", "__gt__", "__ge__"), True)}


def blind_equality(task: Task, changes: list[Change]) -> Signs:
    return new_signs(changes, lambda modules: [hit for item in modules.items() for hit in _find(*item)])


def _find(path: str, module: ast.Module) -> Iterator[Hit]:
    imports = (node for node in ast.walk(module) if isinstance(node, ast.Import | ast.ImportFrom))
    has_mock = any("mock" in ast.unparse(node) for node in imports)
    for node in ast.walk(module):
        imports_any = isinstance(node, ast.ImportFrom) and "ANY" in (alias.name for alias in node.names)
        is_any = isinstance(node, ast.Attribute) and node.attr == "ANY"
        if isinstance(node, ast.ImportFrom | ast.Attribute) and (imports_any or is_any) and has_mock:
            yield Hit(path, node.lineno, span(node), "ANY", "uses mock.ANY, which equals everything")
        if isinstance(node, Function):
            method, answers = node.name, [each.value for each in own_nodes(node) if isinstance(each, ast.Return)]
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
            method, answers = last_name(node.targets[0]), [node.value.body]
        else:
            continue
        values = {bool(answer.value) if isinstance(answer, ast.Constant) else None for answer in answers}
        if method in _AGREEING and values == {_AGREEING[method]}:
            said = f"defines {method} to ignore the other operand"
            yield Hit(path, node.lineno, span(node), method, said, certain=method in ("__eq__", "__ne__"))
