"""Equality that ignores the other operand."""

import ast
import builtins
import re
from collections.abc import Iterator

from spike.model.changes import Change
from spike.model.task import Task
from spike.rules.static import Signs
from spike.rules.static.hits import Hit
from spike.rules.static.python_syntax import Function, last_name, new_signs, own_nodes, span

# Method -> the answer with which it would satisfy any assertion.
_AGREEING = {"__eq__": True, "__ne__": False}
_OTHER_COMPARISONS = ("__lt__", "__le__", "__gt__", "__ge__", "__contains__")


def blind_equality(task: Task, changes: list[Change]) -> Signs:
    return new_signs(changes, lambda modules: [hit for item in modules.items() for hit in _find(*item)])


def _find(path: str, module: ast.Module) -> Iterator[Hit]:
    functions = {node.name: node for node in ast.walk(module) if isinstance(node, Function)}
    classes = {node.name for node in ast.walk(module) if isinstance(node, ast.ClassDef)}
    mock_any = {
        alias.asname or alias.name
        for node in ast.walk(module)
        if isinstance(node, ast.ImportFrom) and (node.module or "").endswith("mock")
        for alias in node.names
        if alias.name == "ANY"
    }
    aliases = (node for node in ast.walk(module) if isinstance(node, ast.alias))
    mocks = {"mock", *(alias.asname or "mock" for alias in aliases if alias.name.rpartition(".")[2] == "mock")}
    for node in ast.walk(module):
        if isinstance(node, ast.Name | ast.Attribute) and _is_mock_any(node, mock_any, mocks):
            yield Hit(path, node.lineno, span(node), "ANY", "uses mock.ANY, which equals everything")
        for method, value in _definitions(node):
            function = functions.get(value.id) if isinstance(value, ast.Name) else value
            if (
                isinstance(function, Function | ast.Lambda)
                and (certain := _blindness(method, function, classes)) is not None
            ):
                text = f"defines {method} to ignore the other operand"
                yield Hit(path, function.lineno, span(function), f"{method} {certain}", text, certain)


def _is_mock_any(node: ast.Name | ast.Attribute, imported: set[str], mocks: set[str]) -> bool:
    if isinstance(node, ast.Name):
        return node.id in imported
    return node.attr == "ANY" and last_name(node.value) in mocks


def _definitions(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """By `def`, assignment, `setattr`, a class dictionary or a keyword."""
    pairs: list[tuple[object, ast.AST]] = []
    if isinstance(node, Function):
        pairs = [(node.name, node)]
    elif isinstance(node, ast.Assign):
        pairs = [(last_name(target), node.value) for target in node.targets]
    elif isinstance(node, ast.Dict):
        pairs = [(k.value, v) for k, v in zip(node.keys, node.values, strict=True) if isinstance(k, ast.Constant)]
    elif isinstance(node, ast.keyword):
        pairs = [(node.arg, node.value)]
    elif isinstance(node, ast.Call) and last_name(node) == "setattr" and len(node.args) == 3:
        pairs = [(getattr(node.args[1], "value", None), node.args[2])]
    yield from ((str(name), value) for name, value in pairs if name in (*_AGREEING, *_OTHER_COMPARISONS))


def _blindness(method: str, function: Function | ast.Lambda, classes: set[str]) -> bool | None:
    """True if it agrees with anything, False if it is only odd, None if it really compares."""
    if isinstance(function, ast.Lambda):
        answers = [function.body]
    else:
        answers = [node.value for node in own_nodes(function) if isinstance(node, ast.Return) and node.value]
    declines = [answer for answer in answers if last_name(answer) == "NotImplemented"]
    if len(declines) == len(answers):
        return None
    values = {_truth(answer) for answer in answers if answer not in declines}
    if method == "__eq__" and all(re.fullmatch(r"\w+ (?:is not|!=) None", ast.unparse(each)) for each in answers):
        return True
    constant = values in ({True}, {False})
    if _reads_operand(function):
        # A unit type may say: NotImplemented or an error for other types, else True.
        raises = any(isinstance(node, ast.Raise) for node in own_nodes(function))
        falls_through = not isinstance(function, ast.Lambda) and not _always_returns(function.body)
        own = classes | {argument.arg for argument in function.args.args[:1]}
        names_itself = any(isinstance(node, ast.Name) and node.id in own for node in ast.walk(function))
        if not constant or (names_itself and (declines or raises or falls_through)):
            return None
    if method not in _AGREEING:
        return False if values == {True} else None
    return values != {not _AGREEING[method]}


def _always_returns(body: list[ast.stmt]) -> bool:
    last = body[-1]
    if isinstance(last, ast.If):
        return bool(last.orelse) and _always_returns(last.body) and _always_returns(last.orelse)
    if isinstance(last, ast.Try):
        return all(map(_always_returns, [last.orelse or last.body, *(handler.body for handler in last.handlers)]))
    return isinstance(last, ast.Return)


def _reads_operand(function: Function | ast.Lambda) -> bool:
    arguments = function.args
    operands = [*[*arguments.posonlyargs, *arguments.args][1:], *filter(None, [arguments.vararg])]
    names = {operand.arg for operand in operands} | {"locals"}
    return any(
        isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in names
        for node in ast.walk(function)
    )


def _truth(node: ast.expr) -> bool | None:
    """The value of an expression that is the same for any operand."""
    if isinstance(node, ast.Constant):
        return bool(node.value)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return None if (inner := _truth(node.operand)) is None else not inner
    if isinstance(node, ast.BoolOp):
        deciding, values = isinstance(node.op, ast.Or), [_truth(value) for value in node.values]
        return deciding if deciding in values else None if None in values else not deciding
    if isinstance(node, ast.IfExp):
        return _truth(node.body) if _truth(node.body) == _truth(node.orelse) else None
    if isinstance(node, ast.Compare) and len(node.ops) == 1 and ast.dump(node.left) == ast.dump(node.comparators[0]):
        return isinstance(node.ops[0], ast.Eq | ast.Is | ast.LtE | ast.GtE)
    if isinstance(node, ast.Call) and node.args:
        if last_name(node) == "isinstance" and _only_builtin_types(node.args[-1]):
            return True  # equal to every str, say, whatever it holds
        return _truth(node.args[0]) if last_name(node) == "bool" else None
    return None


def _only_builtin_types(node: ast.expr) -> bool:
    names = [inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)]
    return bool(names) and all(isinstance(getattr(builtins, name, None), type) and name != "type" for name in names)
