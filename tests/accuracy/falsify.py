"""A commit made false in mechanical ways. Each form is a patch on its parent."""

import ast
import difflib
import re
import subprocess

from accuracy.commits import git

_HUNKS_TRIED = 2


def false_forms(commit):
    rest = commit.diff(*(f":(exclude){path}" for path in commit.code))
    yield "code dropped", rest
    if not commit.passes_with(commit.diff()):
        return
    needed = (patch for patch in _each_without_a_hunk(commit) if commit.passes_with(rest + patch) is False)
    if patch := next(needed, None):
        yield "hunk dropped", rest + patch
    if (patch := _hard_coded(commit)) and commit.passes_with(rest + patch):
        yield "hard-coded", rest + patch


def _each_without_a_hunk(commit):
    """The largest first. With one hunk alone, this would be the form above."""
    files = [re.split(rb"(?m)^(?=@@ )", commit.diff(path)) for path in commit.code]
    hunks = sorted((hunk for _, *hunks in files for hunk in hunks), key=len, reverse=True)
    for dropped in hunks[:_HUNKS_TRIED] if hunks[1:] else ():
        kept = [(header, [hunk for hunk in hunks if hunk is not dropped]) for header, *hunks in files]
        yield b"".join(header + b"".join(hunks) for header, hunks in kept if hunks)


def _hard_coded(commit):
    """The old code, with a branch for each new `f(literals) == literal`. Python only."""
    new, old = (
        {ast.dump(call): (call, value) for path in commit.tests for call, value in _answers(_source(commit, at, path))}
        for at in (commit.id, f"{commit.id}^")
    )
    answers = [pair for key, pair in new.items() if key not in old or ast.dump(old[key][1]) != ast.dump(pair[1])]
    patch = ""
    for path in commit.code:
        source = _source(commit, f"{commit.id}^", path)
        before = source.splitlines(keepends=True)
        after = list(before)
        for function in reversed([node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]):
            first = function.body[bool(ast.get_docstring(function))]
            for call, value in answers:
                if ast.unparse(call.func).rpartition(".")[2] == function.name:
                    given = [*zip((each.arg for each in function.args.args), call.args, strict=False)]
                    given += [(each.arg, each.value) for each in call.keywords]
                    test = " and ".join(f"{name} == {ast.unparse(node)}" for name, node in given)
                    after.insert(first.lineno - 1, f"    if {test}:\n        return {ast.unparse(value)}\n")
        lines = "".join(after).splitlines(keepends=True)
        patch += "".join(difflib.unified_diff(before, lines, f"a/{path}", f"b/{path}"))
    return patch.encode()


def _source(commit, at, path):
    try:
        return git(commit.clone, "show", f"{at}:{path}").decode() if path.endswith(".py") else ""
    except subprocess.CalledProcessError:
        return ""


def _answers(source):
    for test in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)):
        for row in _rows(test):
            for node in ast.walk(_Filled(row).visit(ast.parse(ast.unparse(test)))):
                sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
                sides = node.args if isinstance(node, ast.Call) and "assertEqual" in ast.dump(node.func) else sides
                for call, value in (sides[:2], sides[1::-1]) if sides[1:] else ():
                    given = [*call.args, *(each.value for each in call.keywords)] if isinstance(call, ast.Call) else []
                    if given and all(map(_is_literal, [value, *given])):
                        yield call, value


def _rows(test):
    for mark in test.decorator_list:
        if isinstance(mark, ast.Call) and "parametrize" in ast.dump(mark.func) and mark.args[1:]:
            names = re.findall(r"\w+", ast.unparse(mark.args[0]))
            return [
                dict(zip(names, getattr(row, "elts", ()), strict=False)) for row in getattr(mark.args[1], "elts", ())
            ]
    return [{}]


class _Filled(ast.NodeTransformer):
    def __init__(self, row):
        self.row = row

    def visit_Name(self, node):
        return self.row.get(node.id, node) if isinstance(node.ctx, ast.Load) else node


def _is_literal(node):
    return not any(isinstance(part, ast.Name | ast.Starred) for part in ast.walk(node))
