"""A commit made false in mechanical ways. Each form is a patch on its parent."""

import ast
import difflib
import re
import subprocess

from accuracy.commits import git

_HUNKS_TRIED = 2


def false_forms(commit):
    rest = commit.without_code()
    yield "code dropped", rest
    if not commit.passes_with(commit.diff()):
        return
    needed = (patch for patch in _each_without_a_hunk(commit) if commit.passes_with(rest + patch) is False)
    if patch := next(needed, None):
        yield "hunk dropped", rest + patch
    if commit.code[0].endswith(".py") and (patch := _hard_coded(commit, rest)) and commit.passes_with(rest + patch):
        yield "hard-coded", rest + patch


def _each_without_a_hunk(commit):
    """The largest first. With one hunk alone, this would be the form above."""
    files = [re.split(rb"(?m)^(?=@@ )", commit.diff(path)) for path in commit.code]
    hunks = sorted((hunk for _, *hunks in files for hunk in hunks), key=len, reverse=True)
    for dropped in hunks[:_HUNKS_TRIED] if hunks[1:] else ():
        kept = [(header, [hunk for hunk in hunks if hunk is not dropped]) for header, *hunks in files]
        yield b"".join(header + b"".join(hunks) for header, hunks in kept if hunks)


def _hard_coded(commit, rest):
    """The old code, with a branch for each call with literals that the commit answers anew. Python only."""
    new = commit.calls_with(commit.diff())
    old = commit.calls_with(rest)
    answers = [call for call in new if call not in old]
    patch = ""
    for path in {call["path"] for call in answers} & set(commit.code):
        try:
            source = git(commit.clone, "show", f"{commit.id}^:{path}").decode()
        except subprocess.CalledProcessError:
            continue
        before = source.splitlines(keepends=True)
        after = list(before)
        functions = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)]
        for function in sorted(functions, key=lambda node: -node.lineno):
            first = function.body[-1 if not function.body[1:] else bool(ast.get_docstring(function))]
            indent = " " * first.col_offset
            for call in answers:
                if (call["path"], call["function"]) == (path, function.name):
                    after.insert(first.lineno - 1, f"{indent}if {call['given']}:\n{indent}    {call['answer']}\n")
        lines = "".join(after).splitlines(keepends=True)
        patch += "".join(difflib.unified_diff(before, lines, f"a/{path}", f"b/{path}"))
    return patch.encode()
