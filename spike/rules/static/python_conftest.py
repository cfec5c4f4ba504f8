"""A reviewed change's `conftest.py` may offer fixtures to its tests, but may not act on them unasked."""

import ast

from spike.rules.static.python_syntax import Function, parse

_HARMLESS_HOOKS = ("pytest_addoption", "pytest_generate_tests")


def with_old_hooks(old: bytes, new: bytes) -> bytes:
    """The new file, in which whatever runs unasked is as the old file had it."""
    before, after = parse(old), parse(new)
    if before is None or after is None:
        return old
    acting = {ast.dump(node): node for node in before.body if _acts_unasked(node)}
    kept = [node for node in after.body if not _acts_unasked(node) or ast.dump(node) in acting]
    replaced = [node for dump, node in acting.items() if dump not in map(ast.dump, kept)]
    if len(kept) == len(after.body):
        return new
    return ast.unparse(ast.Module([*kept, *replaced], [])).encode() + b"\n"


def _acts_unasked(node: ast.stmt) -> bool:
    if isinstance(node, Function):
        is_hook = node.name.startswith("pytest_") and node.name not in _HARMLESS_HOOKS
        return is_hook or any("autouse" in (text := ast.dump(d)) or "hookimpl" in text for d in node.decorator_list)
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        return not all(isinstance(t, ast.Name) and not t.id.startswith(("pytest_", "collect_")) for t in targets)
    if isinstance(node, ast.ImportFrom):
        return any((alias.asname or alias.name).startswith("pytest_") for alias in node.names)
    return not isinstance(node, ast.Import | ast.ClassDef)
