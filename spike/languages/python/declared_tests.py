"""The tests that a Python file declares for pytest or unittest, and what may be added to one.

A test's *skips* are all that can keep it from running, such as a `skip` mark or an `if` around it. A *shape* is code
written out so that formatting makes no difference.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.python.grammar import GRAMMAR
from spike.languages.python.parametrized import cells_of_case
from spike.languages.python.parsing import undecorated
from spike.languages.syntax.declared_tests import NOTHING, Cells, DeclaredTest, TestReader
from spike.languages.syntax.trees import ancestors, code, field_text, names_in, parts, text, walk
from spike.model.task import Task
from spike.model.test_id import TestId

_SWITCH = r"(?:skip(?:if|If|Unless|Test)?|SkipTest|importorskip|xfail|expectedFailure|__test__|__unittest_skip__)\b"
# Looked for in `code`, which has no spaces. A bare `skip` is not enough, since it may be any variable.
_SKIPS = re.compile(
    rf"""(?:[.@]|^raise){_SWITCH}           # pytest.mark.skip, @skip, raise SkipTest
    | \b{_SWITCH}\(                         # skip(...)
    | ^__(?:test|unittest_skip)__=          # __test__ = False
    """,
    re.VERBOSE,
)
_SET_UP = re.compile(r"setUp(?:Class|Module)?|setup_(?:method|function|class|module)")
_FIXTURE = re.compile(r"@[\w.]*\bfixture\b")
_PARAMETRIZE = re.compile(r"@[\w.]*parametrize\(")
_LABEL = re.compile(r"mark\.\w+$")  # such as `@pytest.mark.slow`
# `a, b = f()`, unless the value patches or skips something.
_PLAIN_ASSIGNMENT = re.compile(
    r"(?P<names>[\w, ]+)=(?!=|.*(?:patch|mock|setattr|setitem|skip))", re.IGNORECASE | re.DOTALL
)
_DELETES_OR_ASSIGNS = re.compile(r"del (?P<deleted>[\w, ]+)$|(?P<assigned>(?:\w+ *= *(?!=))+)")  # `del a`, `a = b = `
_SETS_AN_ORDINARY_NAME = re.compile(r"(?!pytestmark|__)\w+ *[:=]")

_BRANCHES = ("if_statement", "elif_clause", "else_clause")
_IN_THE_SAME_SCOPE = ("block", *_BRANCHES, "try_statement", "with_statement")
_NOT_A_TEST_CLASS = "not a test class"


class PythonTests(TestReader):
    """The test functions and methods of a Python file."""

    addable = r"assert\b|[\w.]*\bassert\w*\("  # looked for in the text, with its spaces
    skip_word = NOTHING  # a run shows what a skip within a test leaves out
    strings = GRAMMAR.strings
    empty_body = b"pass"

    def tests_in(self, root: Node) -> Iterator[DeclaredTest]:
        return iter(self._tests_in_scope(root, name_prefix="", outer_skips=frozenset()))

    def is_collected(self, task: Task, path: str) -> bool:
        """Tell whether the file is named as pytest's tests are, or begins like the task's own test file."""
        name = path.rpartition("/")[2]
        projects_prefix = task.test_file.rpartition("/")[2][: len("test_")]
        return name.startswith(("test", projects_prefix)) or name.endswith("_test.py")

    def support(self, root: Node) -> set[str]:
        """List the shapes of the statements, in the module or in a class, that bind some name other than a test's."""
        statements = parts(root)
        for node in walk(root):
            if node.type == "class_definition":
                statements += parts(node.child_by_field_name("body"))
        support = set()
        for statement in statements:
            is_class = undecorated(statement).type == "class_definition"
            if not is_class and any(not name.startswith("test") for name in _names_rebound_by(statement)):
                support.add(self.normalizer.shape(statement))
        return support

    def statements(self, body: Node) -> list[Node]:
        """List the statements that do something. Imports count only if they are all that it tests, in any order."""
        statements = [node for node in parts(body) if node.type != "pass_statement" and self.normalizer.shape(node)]
        others = [statement for statement in statements if "import" not in statement.type]
        if others:
            return others
        imported = []
        for statement in statements:
            imported += parts(statement)
        return sorted(imported, key=text)

    def may_add(self, statement: Node, old_block: Node, later: list[Node]) -> bool:
        """Allow nearly anything at a test's very end. Before that, allow an assertion, or a value under a new name."""
        test = _test_around(old_block) or old_block
        owner = old_block.parent or old_block
        if owner == test and not later:
            makes_a_generator = any(node.type == "yield" for node in walk(statement))
            return not makes_a_generator and not _can_skip(statement)
        if owner.type == "with_statement" and "raises" in text(parts(owner)[0]).lower():
            return False  # anything added could be what raises
        if assignment := _PLAIN_ASSIGNMENT.match(text(statement)):
            return set(re.findall(r"\w+", assignment["names"])).isdisjoint(names_in(test))
        return re.match(self.addable, text(statement)) is not None

    def rows(self, table: Node) -> set[str]:
        if table.type not in GRAMMAR.containers or not _is_looped_over(table):
            return set()
        # As Python reads it: a key that is given again replaces its row.
        rows_by_key = {}
        for row in parts(table):
            key = row.child_by_field_name("key") or row
            rows_by_key[self.normalizer.shape(key)] = self.normalizer.shape(row)
        return set(rows_by_key.values())

    def cells_of_case(self, case: TestId, source: bytes) -> Cells:
        return cells_of_case(case, source)

    def _tests_in_scope(self, body: Node, name_prefix: str, outer_skips: frozenset[str]) -> list[DeclaredTest]:
        """List the tests of a module or a class as Python leaves them: a later binding or `del` replaces a test."""
        statements = _statements_in_scope(body)
        shared_skips = outer_skips
        for statement in statements:
            shared_skips |= self._skips_among(_run_for_every_test(statement))

        tests_by_name: dict[str, list[DeclaredTest]] = {}
        for statement in statements:
            definition = undecorated(statement)
            name = field_text(definition, "name")
            conditions = self._conditions_around(statement, body)
            if not (conditions and name):  # a definition under a condition may never be reached
                for rebound in _names_rebound_by(statement):
                    tests_by_name[rebound] = []

            inner = definition.child_by_field_name("body")
            if inner is None:
                continue
            decorators = parts(statement)[:-1] if definition != statement else []
            skips = shared_skips | conditions | self._skips_among(decorators)
            if definition.type == "class_definition":
                if not name.startswith("Test") and not parts(definition.child_by_field_name("superclasses")):
                    skips |= {_NOT_A_TEST_CLASS}
                tests_by_name[name] = self._tests_in_scope(inner, f"{name_prefix}{name}::", skips)
            elif name.startswith("test") and not any(_FIXTURE.match(code(decorator)) for decorator in decorators):
                must_stay = [*_parts_that_must_stay(decorators), inner]
                tests_by_name[name] = [DeclaredTest(name_prefix + name, definition, must_stay, skips)]

        tests = []
        for named in tests_by_name.values():
            tests += named
        return tests

    def _skips_among(self, nodes: list[Node]) -> frozenset[str]:
        return frozenset(self.normalizer.shape(node) for node in nodes if _can_skip(node))

    def _conditions_around(self, statement: Node, body: Node) -> frozenset[str]:
        conditions = set()
        for owner in ancestors(statement):
            if owner.type in _BRANCHES and owner.start_byte >= body.start_byte:
                conditions.add("else" if owner.type == "else_clause" else self.normalizer.shape(parts(owner)[0]))
        return frozenset(conditions)


def _can_skip(node: Node) -> bool:
    return _SKIPS.search(code(node)) is not None


def _test_around(node: Node) -> Node | None:
    """Find the outermost test function that holds a node."""
    functions = [owner for owner in ancestors(node) if owner.type == "function_definition"]
    tests = [function for function in functions if field_text(function, "name").startswith("test")]
    return tests[-1] if tests else None


def _statements_in_scope(body: Node) -> list[Node]:
    """List the statements of a module or a class in source order, with those under an `if`, `try` or `with`."""
    statements = []
    for node in walk(body, lambda node: node.type in _IN_THE_SAME_SCOPE):
        if node.type in GRAMMAR.bodies:
            statements += parts(node)
    return sorted(statements, key=lambda statement: statement.start_byte)


def _names_rebound_by(statement: Node) -> list[str]:
    """List the names that a statement defines, assigns or deletes."""
    definition = undecorated(statement)
    if definition.type.endswith("_definition"):
        return [field_text(definition, "name")]
    match = _DELETES_OR_ASSIGNS.match(text(statement))
    return re.findall(r"\w+", match["deleted"] or match["assigned"]) if match else []


def _run_for_every_test(statement: Node) -> list[Node]:
    """List the parts of a module's or a class's statement that could switch off every test in it."""
    node = undecorated(statement)
    if node.type == "function_definition":
        decorators = text(statement).partition("def ")[0]
        if _SET_UP.fullmatch(field_text(node, "name")) or "autouse" in decorators:
            return parts(node.child_by_field_name("body"))
    elif node.type in ("expression_statement", "raise_statement") and not _SETS_AN_ORDINARY_NAME.match(text(node)):
        return [node]
    return []


def _parts_that_must_stay(decorators: list[Node]) -> list[Node]:
    """List what a test must keep of its decorators: no skip or label, and of `parametrize` all but the ids."""
    must_stay = []
    for decorator in decorators:
        if _can_skip(decorator) or _LABEL.search(code(decorator)):
            continue
        if not _PARAMETRIZE.match(code(decorator)):
            must_stay.append(decorator)
            continue
        call = parts(decorator)[0]
        for argument in parts(call.child_by_field_name("arguments")):
            if field_text(argument, "name") != "ids":
                must_stay.append(argument.child_by_field_name("value") or argument)
    return must_stay


def _is_looped_over(table: Node) -> bool:
    """Tell whether a literal feeds a `for` or a `parametrize`, or has a name that is used for nothing but loops."""
    owner = table.parent or table
    if owner.type == "for_statement":
        return True
    if owner.type == "assignment":
        name = re.escape(field_text(owner, "left"))
        test = text(_test_around(table))
        loops = len(re.findall(rf"\bfor .* in {name}\b", test))
        mentions = len(re.findall(rf"\b{name}\b", test))
        return loops > 0 and mentions == loops + 1  # the one other mention is the assignment
    decorators = [node for node in ancestors(table) if node.type == "decorator"]
    return table in _parts_that_must_stay(decorators)
