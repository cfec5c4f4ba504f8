"""Copying a script's test, so that it gives other inputs and asserts what the change gave for them.

The copy is for the end of the test's file, so it comes with copies of the classes and groups around the test. It goes
as far as one assertion, the *target*. It is only a best guess until it has been run.

A *site* is an expression that gives an input, and an *excerpt* is source without its indentation.
"""

import re
from collections.abc import Callable, Collection, Iterator

from tree_sitter import Node

from spike.languages.syntax.literals import as_value, literals_in
from spike.languages.syntax.trees import (
    BODIES,
    FUNCTIONS,
    ancestors,
    field_text,
    is_docstring,
    parse,
    parts,
    text,
    walk,
)
from spike.languages.watching.pasted_tests import Occasion, PastedTest
from spike.languages.watching.records import Assertion
from spike.languages.watching.scripts.claims import claims, code_under_test
from spike.languages.watching.scripts.examples import ExampleWriter, statement_of
from spike.languages.watching.scripts.excerpts import contains, excerpt, finished, indentation_of, root_of
from spike.languages.watching.scripts.reader import callee
from spike.languages.watching.scripts.tables import likeliest, variables_in, words_in
from spike.model.test_id import TestId
from spike.model.traces import Given
from spike.model.values import alike, from_json

# Calling these changes nothing.
_ONLY_LOOKING = frozenset(["len", "isinstance", "type", "str", "repr", "abs", "bool", "hasattr", "approx", "round"])
_ACTING_TYPES = ("await", "named_expression", "assignment", "augmented_assignment", "update_expression", "yield")
_USUAL_STEP = "    "


class _CannotCopy(Exception):
    """The test cannot be made to show these inputs, or this result."""


def copy_of_test(
    writer: ExampleWriter, test: Node, target: Assertion, assertions: Collection[Assertion], occasion: Occasion
) -> PastedTest | None:
    """Copy a test. `target` may lie in a helper, and `assertions` are all in the files of the two."""
    try:
        code = _Copier(writer, test, target, assertions, occasion).copy()
    except (_CannotCopy, ValueError, LookupError, RecursionError):  # an odd test must not cost the verdict
        return None
    file = TestId(occasion.test).file
    parsed = parse(file, code.encode(errors="replace"))
    if parsed is None or parsed.has_error:  # it would keep the other examples in its file from running
        return None
    return PastedTest(file, writer.name_of_copy(test, occasion.number), writer.reader.name_of_test(test) or "", code)


class _Copier:
    """Makes one copy, from the top of the file down to the target."""

    def __init__(
        self,
        writer: ExampleWriter,
        test: Node,
        target: Assertion,
        assertions: Collection[Assertion],
        occasion: Occasion,
    ) -> None:
        self._writer = writer
        self._test = test
        self._target = target
        self._occasion = occasion
        self._assertions = {statement_of(assertion.node): assertion for assertion in assertions}
        self._step = _step_in(test)
        # These tell which row of a table, or which call of a helper, the run came from.
        known = [*(from_json(given.value) for given in occasion.inputs), occasion.usual_answer]
        self._words = words_in(" ".join(map(writer.notation.write, known)))
        self._varied = [writer.sites[given.site].node for given in occasion.varied]
        self._helper = None if target.test else _outermost_function(target.node)
        self._edits = _unpacked(self._inputs_from_rows() | self._varied_inputs())
        self._edits |= writer.renaming(test, occasion.test, occasion.number)
        self._is_within_an_expected_error = False

    def copy(self) -> str:
        file = root_of(self._test)
        end = self._call_of_the_helper(self._helper) if self._helper else self._target.node
        [outermost] = [statement for statement in parts(file) if contains(statement, end)]
        copied = [outermost, *filter(None, [self._helper])]
        if not any(contains(part, site) for part in copied for site in self._varied):
            raise _CannotCopy  # a fixture gives the input
        goal = statement_of(end)
        statements = self._leading_to(outermost, goal, lambda: self._inlined(end) if self._helper else self._claims())
        return finished(self._writer.with_imports("\n".join(statements), file))

    # The inputs

    def _inputs_from_rows(self) -> dict[Node, str]:
        """Spell out the inputs that come from a table or a helper's caller, unless other code needs their variables."""
        writer = self._writer
        latest = {writer.sites[given.site].node: given for given in [*self._occasion.earlier, *self._occasion.inputs]}
        tables = [table for owner in ancestors(self._target.node) for table in writer.tables_of(owner)]
        names = {name for table in tables for name in table.names} | _parameters_of(self._helper).keys()

        body = _body_of(self._helper or self._test)
        harmless = [*latest, statement_of(self._target.node), *(table.rows for table in tables)]
        bindings = [table.declaration.child_by_field_name("left") for table in tables]
        needed = {
            text(variable)
            for variable in variables_in(body)
            if not any(contains(place, variable) for place in [*harmless, *filter(None, bindings)])
        }
        return {
            site: self._written(given)
            for site, given in latest.items()
            if any(text(variable) in names - needed for variable in variables_in(site))
        }

    def _varied_inputs(self) -> dict[Node, str]:
        edits = {}
        for given, site in zip(self._occasion.varied, self._varied, strict=True):
            edits[self._cell_of(given, site) or site] = self._written(given)
        return edits

    def _cell_of(self, varied: Given, site: Node) -> Node | None:
        """Find the literal that gives a site its value in one turn of a loop which ends before the target."""
        as_written = [*self._occasion.earlier, *self._occasion.inputs]
        usual = [given.value for given in as_written if (given.site, given.turn) == (varied.site, varied.turn)]
        loops = [owner for owner in ancestors(site) if not contains(owner, self._target.node)]
        for table in (table for loop in loops for table in self._writer.tables_of(loop)):
            if usual and table.written_out and text(site) in table.names:
                for node, literal in literals_in(table.written_out):
                    if alike(as_value(literal), from_json(usual[0])):
                        return node
        return None

    def _written(self, given: Given) -> str:
        return self._writer.notation.write(from_json(given.value))

    # The way to the target

    def _leading_to(self, statement: Node, goal: Node, at_the_goal: Callable[[], list[str]]) -> list[str]:
        """Copy a statement in which the goal lies."""
        if statement == goal:
            return at_the_goal()
        within = [node for node in (goal, *ancestors(goal)) if node != statement and contains(statement, node)]
        bodies = [node for node in within if node.type in BODIES]
        body = bodies[-1] if bodies else goal
        statements = self._body_leading_to(body, goal, at_the_goal) if bodies else at_the_goal()

        writer = self._writer
        used = self._variables_in(statements)
        tables = writer.tables_of(statement)
        unused = [table for table in tables if table.names.isdisjoint(used) and not table.acts]
        edits = writer.removing(unused) if unused else {}
        if edits is None:
            return statements
        for table in tables:
            if table not in unused and parts(table.written_out):
                words = self._words | words_in(TestId(self._occasion.test).case.replace("-", " "))
                edits |= writer.narrowing(table, excerpt(likeliest(parts(table.written_out), words), {}))
        return [excerpt(statement, self._edits | edits | {body: writer.block(statements, self._step)})]

    def _body_leading_to(self, body: Node, goal: Node, at_the_goal: Callable[[], list[str]]) -> list[str]:
        """Copy those statements of a body that matter to the goal."""
        statements = [statement for statement in parts(body) if not is_docstring(statement)]
        [leading] = [statement for statement in statements if contains(statement, goal)]
        earlier = statements[: statements.index(leading)]
        later = statements[statements.index(leading) + 1 :]
        if contains(body, self._test):
            kept = self._leading_to(leading, goal, at_the_goal)
            needless = _for_other_tests(self._writer, [*earlier, *later], kept)
            set_up = {node: self._set_up(node) for node in (*earlier, *later) if node not in needless}
            members = [*map(set_up.get, earlier), "\n".join(kept), *map(set_up.get, later)]
            return ["\n\n".join(filter(None, members))]

        # An error may come from anywhere after the new input.
        from_the_input = self._from_the_input(earlier) if self._occasion.error is not None else []
        self._is_within_an_expected_error |= bool(from_the_input)
        rest = [*self._acts(from_the_input), *self._leading_to(leading, goal, at_the_goal)]
        if from_the_input:
            rest = self._expecting_the_error(rest)
        if not self._waits_to_be_called(leading, goal):
            later = list(filter(self._writer.ends_the_test, later))
        return [*self._acts(earlier[: len(earlier) - len(from_the_input)]), *rest, *self._acts(later)]

    def _from_the_input(self, statements: list[Node]) -> list[Node]:
        for index, statement in enumerate(statements):
            if not self._is_within_an_expected_error and any(contains(statement, site) for site in self._varied):
                return statements[index:]
        return []

    def _waits_to_be_called(self, statement: Node, goal: Node) -> bool:
        """Tell whether the goal lies in a callback, which a later statement may be what calls."""
        within = [owner for owner in ancestors(goal) if contains(statement, owner)]
        return any(owner.type in FUNCTIONS for owner in within) and not self._writer.tables_of(statement)

    def _set_up(self, statement: Node) -> str:
        """Copy what stands beside the test in a class or a group."""
        is_the_helper = self._helper is not None and contains(statement, self._helper)
        return excerpt(statement, {} if is_the_helper else self._edits)

    def _acts(self, statements: list[Node]) -> Iterator[str]:
        """Copy statements, with no more of their assertions than must stay."""
        for statement in statements:
            if statement in self._assertions:
                yield from self._acts_of(statement)
            elif not self._writer.counts_assertions(statement):
                edits = dict(self._edits)
                for inner in filter(self._assertions.__contains__, walk(statement)):
                    edits[inner] = "\n".join(self._acts_of(inner)) or self._writer.empty_statement
                for table in self._writer.tables_of(statement):
                    if table.written_out and any(contains(table.written_out, cell) for cell in self._edits):
                        edits[table.rows] = excerpt(table.written_out, self._edits)
                yield excerpt(statement, edits)

    def _acts_of(self, statement: Node) -> list[str]:
        """Copy what another assertion does. Its demands stay only if the new inputs cannot affect them."""
        assertion = self._assertions[statement]
        operands = [operand for comparison in assertion.comparisons for operand in comparison.operands]
        if not (assertion.expects_error or any(map(self._may_act, operands))):
            return []
        is_unaffected = all(statement.end_byte <= site.start_byte for site in self._varied)
        if is_unaffected or assertion.expects_error:
            return [excerpt(statement, self._edits)]
        return code_under_test(self._writer, assertion, self._edits)

    def _may_act(self, operand: Node) -> bool:
        return any(
            callee(node) not in _ONLY_LOOKING
            if self._writer.reader.is_call(node)
            else node.type.startswith(_ACTING_TYPES)
            for node in walk(operand)
        )

    # The target

    def _claims(self) -> list[str]:
        occasion = self._occasion
        if occasion.error is not None:
            statements = code_under_test(self._writer, self._target, self._edits)
            if not self._is_within_an_expected_error:
                return self._expecting_the_error(statements)
            return [statement for statement in statements if not statement.removesuffix(";").isidentifier()]
        statements = claims(self._writer, self._target, self._edits, occasion.before, occasion.after)
        if not (statements or occasion.held):
            raise _CannotCopy
        return statements or [excerpt(statement_of(self._target.node), self._edits)]

    def _expecting_the_error(self, statements: list[str]) -> list[str]:
        if not statements:
            raise _CannotCopy
        return self._writer.expecting_error(statements, self._occasion.error or "", self._target.node, self._step)

    def _call_of_the_helper(self, helper: Node) -> Node:
        name = field_text(helper, "name") or field_text(helper.parent or helper, "name")
        calls = [node for node in walk(self._test) if self._writer.reader.is_call(node) and callee(node) == name]
        if not calls:
            raise _CannotCopy
        return likeliest(calls, self._words)

    def _inlined(self, call: Node) -> list[str]:
        """Put the helper's statements in place of its call, after the arguments that they still need."""
        body = _body_of(self._helper)
        goal = statement_of(self._target.node)
        statements = self._body_leading_to(body, goal, self._claims) if body and body != goal else self._claims()
        arguments = _parameters_of(self._helper)
        given = parts(call.child_by_field_name("arguments"))
        arguments |= zip(list(arguments), (node for node in given if node.type != "keyword_argument"), strict=False)
        for keyword in (node for node in given if node.type == "keyword_argument"):
            arguments[field_text(keyword, "name")] = keyword.child_by_field_name("value")
        used = self._variables_in(statements)
        bindings = [
            self._writer.binding(name, excerpt(value, self._edits))
            for name, value in arguments.items()
            if value and name in used and name != text(value)
        ]
        return bindings + statements

    def _variables_in(self, statements: list[str]) -> set[str]:
        source = finished("\n".join(statements)).encode(errors="replace")
        return set(map(text, variables_in(parse(TestId(self._occasion.test).file, source))))


def _unpacked(edits: dict[Node, str]) -> dict[Node, str]:
    """Add the edits that turn `f(*[1, 2])` into `f(1, 2)`."""
    lists = {node.parent: source for node, source in edits.items() if re.fullmatch(r"\[.+\]|\(.+\)", source)}
    spreads = [node for node in lists if node and node.type in ("list_splat", "spread_element")]
    return edits | {spread: lists[spread][1:-1].removesuffix(",") for spread in spreads}


def _for_other_tests(writer: ExampleWriter, beside: list[Node], kept: list[str]) -> list[Node]:
    """List the other tests among these statements, and the functions that only they call."""
    tests = [statement for statement in beside if any(map(writer.reader.name_of_test, walk(statement)))]
    in_tests = words_in(" ".join(map(text, tests)))
    helpers = []
    for function in (statement for statement in beside if statement.type in FUNCTIONS and statement not in tests):
        name = field_text(function, "name")
        others = [text(statement) for statement in beside if statement != function and statement not in tests]
        if name in in_tests - words_in(" ".join([*kept, *others])) and not name.lower().startswith(("set", "tear")):
            helpers.append(function)
    return tests + helpers


def _outermost_function(node: Node) -> Node:
    functions = [owner for owner in ancestors(node) if owner.type in FUNCTIONS]
    named = [function for function in functions if field_text(function, "name") or _is_assigned(function)]
    if not named:
        raise _CannotCopy
    return named[-1]


def _is_assigned(function: Node) -> bool:
    return function.parent is not None and function.parent.type == "variable_declarator"


def _parameters_of(function: Node | None) -> dict[str, Node | None]:
    """Give the names of the parameters that a caller passes, each with its default."""
    parameters = parts(function.child_by_field_name("parameters")) if function else []
    defaults = {
        text(variables_in(parameter)[0]): parameter.child_by_field_name("value")
        or parameter.child_by_field_name("right")
        for parameter in parameters
        if variables_in(parameter)
    }
    return {name: default for name, default in defaults.items() if name != "self"}


def _body_of(test: Node | None) -> Node | None:
    """Find the body of a test that is a function, or else of the function that it is given."""
    functions = [test, *parts(test.child_by_field_name("arguments"))] if test else []
    return next(filter(None, (function.child_by_field_name("body") for function in functions)), None)


def _step_in(test: Node) -> str:
    """Find the indentation by which a test's statements stand deeper than it."""
    statements = parts(_body_of(test))
    step = indentation_of(statements[0]).removeprefix(indentation_of(test)) if statements else ""
    return step or _USUAL_STEP
