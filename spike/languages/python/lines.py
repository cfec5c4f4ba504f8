"""The statements of a Python file that a traced run can report, and the files that no test is expected to run.

A *traced* run is one that records which lines it reaches.
"""

import re
from functools import lru_cache

from tree_sitter import Node

from spike.languages.python.constants import is_constant_statement
from spike.languages.python.parsing import inner_statements, parse_around_stumbles, sole_expression
from spike.languages.syntax.trees import field_text, line_of, lines_of, text
from spike.model.changes import Change

# The whole of a condition such as `typing.TYPE_CHECKING` or `__name__ == "__main__"`.
NEVER_TRUE_IN_TESTS = r"""(?:\w+\.)?TYPE_CHECKING|__name__ *== *['"]__main__['"]"""
_NO_COVER = re.compile(rb"#\s*pragma:?\s*no\s*cover", re.IGNORECASE)
_CONFIGURES_SPHINX = re.compile(
    rb"sphinx|^(?:project|extensions|html_theme|master_doc) *=", re.IGNORECASE | re.MULTILINE
)
_NOT_IMPLEMENTED = re.compile(r"""raise NotImplementedError(?:\((?:"[^"]*"|'[^']*')?\))?""")
_CLAUSES = ("except_clause", "case_clause")
_NEVER_REPORTED = ("global_statement", "nonlocal_statement", "pass_statement")


def is_tooling(change: Change) -> bool:
    """Tell whether this file was a script for setuptools, nox or Sphinx on the base already."""
    name = change.path.rpartition("/")[2]
    if name == "conf.py":
        return _CONFIGURES_SPHINX.search(change.old or b"") is not None
    return change.existed and name in ("setup.py", "noxfile.py")


@lru_cache(maxsize=64)
def traceable_statements(change: Change) -> list[frozenset[int]]:
    """List each statement's own lines, without its body.

    Left out are the branches that no test can take, the bodies of new abstract functions, and what the base marks
    `pragma: no cover`, with all within it.
    """
    module = parse_around_stumbles(change.new)
    if change.new is None or module is None:
        return []
    marked_lines = [number for number, line in enumerate(change.new.splitlines(), 1) if _NO_COVER.search(line)]
    exempt_lines = {number for number in marked_lines if change.is_line_from_the_base(number)}

    statements = []
    waiting = inner_statements(module)
    while waiting:
        statement = waiting.pop()
        if line_of(statement) in exempt_lines and statement.type != "case_clause":
            continue
        if _is_never_taken(statement):
            branch = lines_of(statement.child_by_field_name("consequence") or statement)
            waiting += [other for other in inner_statements(statement) if line_of(other) not in branch]
            continue
        inner = inner_statements(statement)
        if not _is_abstract(statement) or change.is_line_from_the_base(line_of(statement)):
            waiting += inner
        if statement.type not in _CLAUSES and not _is_never_reported(statement):
            statements.append(frozenset(_lines_before(inner[0], statement) if inner else lines_of(statement)))
    return statements


def _is_never_taken(statement: Node) -> bool:
    """Tell whether this is an `if` or `elif` whose own branch is only for a type checker or a script."""
    is_a_branch = statement.type in ("if_statement", "elif_clause")
    return is_a_branch and re.fullmatch(NEVER_TRUE_IN_TESTS, field_text(statement, "condition")) is not None


def _is_abstract(statement: Node) -> bool:
    """Tell whether this is a function that only raises `NotImplementedError`, and so has no behaviour to test."""
    if statement.type != "function_definition":
        return False
    body = [inner for inner in inner_statements(statement) if not is_constant_statement(inner)]
    return len(body) == 1 and _NOT_IMPLEMENTED.fullmatch(text(body[0])) is not None


def _lines_before(first_inner: Node, statement: Node) -> range:
    """Find the lines of a compound statement's head, which are at least its first."""
    if first_inner.type == "case_clause":
        first_inner = inner_statements(first_inner)[0]
    return range(line_of(statement), max(line_of(first_inner), line_of(statement) + 1))


def _is_never_reported(statement: Node) -> bool:
    """Tell whether some version of Python reports no line for this statement, though it runs."""
    if statement.type == "try_statement":
        return not any(_catches_groups(clause) for clause in statement.named_children)
    expression = sole_expression(statement)
    if expression and expression.type == "assignment":
        return expression.child_by_field_name("right") is None  # a declaration, such as `a: int`
    return statement.type in _NEVER_REPORTED or is_constant_statement(statement)


def _catches_groups(clause: Node) -> bool:
    return clause.type == "except_clause" and any(child.type == "*" for child in clause.children)
