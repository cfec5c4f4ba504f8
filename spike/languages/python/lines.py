"""The statements of a Python file that a traced run can report, and the files that no test is expected to run.

A *traced* run is one that records which lines it reaches.
"""

import re
from functools import lru_cache

from tree_sitter import Node

from spike.languages.python.constants import is_constant_statement
from spike.languages.python.parsing import inner_statements, is_for_type_checkers, parse_module, sole_expression
from spike.languages.syntax.trees import line_of, lines_of
from spike.model.changes import Change

_EXEMPT_LINE = re.compile(rb"""#\s*pragma:?\s*no\s*cover|^if __name__ == ['"]__main__""", re.IGNORECASE)
_CONFIGURES_SPHINX = re.compile(
    rb"sphinx|^(?:project|extensions|html_theme|master_doc) *=", re.IGNORECASE | re.MULTILINE
)
_CLAUSES = ("except_clause", "case_clause")
_NEVER_REPORTED = ("global_statement", "nonlocal_statement", "pass_statement")


def is_tooling(change: Change) -> bool:
    """Tell whether this file is a script for setuptools, nox or Sphinx."""
    name = change.path.rpartition("/")[2]
    if name == "conf.py":
        return _CONFIGURES_SPHINX.search(change.new or b"") is not None
    return name in ("setup.py", "noxfile.py")


@lru_cache(maxsize=64)
def traceable_statements(source: bytes | None) -> list[frozenset[int]]:
    """List each statement's own lines, without its body. What coverage tools exempt is left out, with all within it."""
    module = parse_module(source)
    if source is None or module is None:
        return []
    exempt_lines = {number for number, line in enumerate(source.splitlines(), 1) if _EXEMPT_LINE.search(line)}

    statements = []
    waiting = inner_statements(module)
    while waiting:
        statement = waiting.pop()
        is_exempt = line_of(statement) in exempt_lines and statement.type != "case_clause"
        if is_exempt or is_for_type_checkers(statement):
            continue
        inner = inner_statements(statement)
        waiting += inner
        if statement.type not in _CLAUSES and not _is_never_reported(statement):
            statements.append(frozenset(_lines_before(inner[0], statement) if inner else lines_of(statement)))
    return statements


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
