"""Where the values in a script's tests come from, and where they go, followed through variables, helpers and fixtures.

A *script* is a file in Python or JavaScript. A *plain* function is one that only converts or loads data, such as
`sorted`, `Decimal` or `JSON.parse`. Any other function that the tests do not define may be the code under test.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import IntEnum
from functools import cached_property

from tree_sitter import Node

from spike.languages.syntax.literals import value_of
from spike.languages.syntax.trees import FUNCTIONS, ancestors, field_text, parts, text, walk
from spike.languages.watching.scripts.built_in_names import BUILT_IN_NAMES
from spike.languages.watching.scripts.excerpts import root_of
from spike.languages.watching.scripts.names import BindingForm, Bound, Names, name_at, name_of_function, object_of
from spike.languages.watching.scripts.reader import ScriptReader, callee
from spike.languages.watching.scripts.words import LOADS_CASES, PLAIN_LIBRARIES, PLAIN_METHODS
from spike.languages.watching.varied_tests import EXPECTED_NAME

_LONGEST_WAY = 60  # of steps from one value to the next; Python's own stack is not much deeper than ten times that


class Origin(IntEnum):
    """Where a value comes from. The higher it is, the more the code under test may have had to do with it."""

    WRITTEN = 0  # the test spells it: `4` or `Decimal("73.50")`
    OUTSIDE = 1  # it is a row of a table, a constant, or what a data file holds
    BUILT = 2  # a class made it from such values: `Money(5, "EUR")`
    PRODUCED = 3  # the code returned it, filled it in, or passed it to a callback


class Origins:
    """Answers for the nodes of some files: the tests' own, and their helpers."""

    def __init__(
        self, reader: ScriptReader, roots: Sequence[Node], forms: Mapping[str, BindingForm], tests: Collection[str]
    ) -> None:
        """`tests` are the names of those that are to run."""
        self._reader = reader
        self._files = {root: Names(root, forms) for root in roots}
        self._tests = tests
        self._known: dict[Node, Origin] = {}
        self._depth = 0

    # Where a value comes from

    def of(self, node: Node) -> Origin:
        """Tell where an expression's value comes from."""
        if self._depth > _LONGEST_WAY:
            return Origin.PRODUCED
        if node not in self._known:
            self._known[node] = Origin.WRITTEN  # for a value that is made from itself, as in `n = n + 1`
            self._depth += 1
            self._known[node] = self._work_out(node)
            self._depth -= 1
        return self._known[node]

    def is_assigned_nearby(self, variable: Node) -> bool:
        """Tell whether a variable is assigned in the test or function that reads it. A loop's variable is not."""
        functions = (owner for owner in ancestors(variable) if owner.type in FUNCTIONS)
        scope = self._reader.test_around(variable) or next(functions, variable)
        bindings = self._names_for(variable).bindings_of(self._named_part(variable))
        assigned = [bound.target for bound in bindings if bound.position is None and not _is_of_a_loop(bound)]
        return any(scope in ancestors(target) for target in assigned)

    def sources_of(self, expression: Node) -> set[Node]:
        """Find the expressions that are assigned to the variables in this one, and to those in them in turn."""
        names = self._names_for(expression)
        sources: set[Node] = set()
        waiting = [expression]
        while waiting:
            uses = filter(name_at, walk(waiting.pop()))
            values = {bound.value for use in uses for bound in names.bindings_of(use) if bound.value}
            waiting += values - sources
            sources |= values
        return sources

    def is_plain(self, call: Node) -> bool:
        """Tell whether a call is of a plain function."""
        function = _function_of(call)
        if object_of(function) and PLAIN_METHODS.fullmatch(callee(call)):
            return True
        first = self._named_part(function)
        name = name_at(first)
        is_known = name in BUILT_IN_NAMES or PLAIN_LIBRARIES.fullmatch(name) is not None
        values = [bound.value for bound in self._names_for(call).bindings_of(first)]
        return is_known and all(text(value).startswith("require(") for value in values)

    def _work_out(self, node: Node) -> Origin:
        if value_of(node) is not None:
            return Origin.WRITTEN
        if node.type in FUNCTIONS:
            return Origin.PRODUCED
        if self._reader.is_call(node):
            return self._of_call(node)
        if name_at(node):
            return self._of_variable(node)
        if owner := object_of(node):
            return self._of_member(owner)
        keyword = node.child_by_field_name("name") if node.type == "keyword_argument" else None
        return self._highest(part for part in parts(node) if part != keyword)

    def _of_member(self, owner: Node) -> Origin:
        """What an object holds is worked out by its class."""
        origin = self.of(owner)
        return Origin.PRODUCED if origin is Origin.BUILT else origin

    def _of_call(self, call: Node) -> Origin:
        arguments = [argument for argument in _arguments_of(call) if argument.type not in FUNCTIONS]
        if helpers := self._helpers_called_by(call):
            return self._of_results(helpers)
        if self.is_plain(call):
            callbacks = [argument for argument in _arguments_of(call) if argument.type in FUNCTIONS]
            owner = object_of(_function_of(call))
            is_a_library = owner is None or PLAIN_LIBRARIES.fullmatch(text(owner))
            of_the_owner = self._of_member(owner) if owner and not is_a_library else Origin.WRITTEN
            return max(self._highest(arguments), of_the_owner, *(self._of_results([each]) for each in callbacks))
        if callee(call)[:1].isupper():
            return max(Origin.BUILT, self._highest(arguments))
        return Origin.PRODUCED

    def _of_results(self, functions: Iterable[Node]) -> Origin:
        results = [result for function in functions for result in _results_of(function)]
        return self._highest(results) if results else Origin.PRODUCED

    def _of_variable(self, use: Node) -> Origin:
        name = name_at(use)
        bindings = self._names_for(use).bindings_of(use)
        if not bindings and self._functions_named(name):
            return Origin.PRODUCED
        return max((self._of_binding(name, bound) for bound in bindings), default=Origin.OUTSIDE)

    def _of_binding(self, name: str, bound: Bound) -> Origin:
        if bound.value is None and bound.position is None:
            return Origin.WRITTEN
        if bound.scope in self._scopes_that_declare_tests:
            return Origin.OUTSIDE  # it is there before any test runs, as a table of cases is
        if bound.value is None:
            return self._of_parameter(name, bound.scope, bound.position or 0)
        if _is_of_a_loop(bound) and LOADS_CASES.fullmatch(text(bound.value)):
            return Origin.OUTSIDE
        is_fixed = isinstance(value_of(bound.value), str | float | int | bytes) or _is_of_a_loop(bound)
        reads = self._names_for(bound.target).reads_of(name, bound)
        if not is_fixed and any(map(self._is_open_to_change, reads)):
            return Origin.PRODUCED
        return self.of(bound.value)

    def _of_parameter(self, name: str, function: Node, position: int) -> Origin:
        decorators = text(self._reader.with_decorators(function)).removesuffix(text(function))
        if self._is_a_test(function) or "fixture" in decorators:
            is_parametrized = re.search(rf"\b{re.escape(name)}\b", decorators)
            fixtures = [] if is_parametrized else list(filter(self._is_a_fixture, self._functions_named(name)))
            return max(Origin.OUTSIDE, self._of_results(fixtures)) if fixtures else Origin.OUTSIDE
        if call := _call_that_takes(function):
            return self._of_callback_of(call)
        calls = [call for call in self._calls.get(name_of_function(function), ()) if self.may_run(call)]
        if not calls:
            return Origin.PRODUCED  # the tests do not call it, so the code does
        return max(Origin.OUTSIDE, self._highest(each for call in calls for each in _passed(call, name, position)))

    def _of_callback_of(self, call: Node) -> Origin:
        """Tell where the values come from that this call passes to a function which it is given."""
        if self._reader.name_of_test(call):
            return Origin.OUTSIDE
        if not self.is_plain(call):
            return Origin.PRODUCED
        owner = object_of(_function_of(call))
        data = [argument for argument in _arguments_of(call) if argument.type not in FUNCTIONS]
        return max(Origin.OUTSIDE, self._highest(data), self._of_member(owner) if owner else Origin.OUTSIDE)

    def _is_open_to_change(self, read: Node) -> bool:
        """Tell whether what a variable holds is handed to the code here, or has one of its methods called."""
        for owner in ancestors(read):
            if owner.type.endswith("statement"):
                return False
            if self._reader.comparisons_of(owner) or callee(owner) == "expect":
                return False
            if self._reader.is_call(owner) and not (self.is_plain(owner) or self._helpers_called_by(owner)):
                return True
        return False

    def _highest(self, nodes: Iterable[Node]) -> Origin:
        return max(map(self.of, nodes), default=Origin.WRITTEN)

    # Where a value goes

    def ends_of(self, node: Node, operands: Collection[Node]) -> set[Node] | None:
        """Find those of these operands that a value ends up in. Returns None if it may serve anything else too."""
        ends: set[Node] = set()
        followed = {node}
        waiting = [node]
        while waiting:
            value = waiting.pop()
            if operand := next((owner for owner in (value, *ancestors(value)) if owner in operands), None):
                ends.add(operand)
                continue
            reads = self._next_reads_of(value)
            if not reads:
                return None
            waiting += [read for read in reads if read not in followed]
            followed.update(reads)
        return ends or None

    def _next_reads_of(self, value: Node) -> list[Node]:
        """List the reads of the variable or parameter that this value is put into, unless the code gets it first."""
        inner = value
        meets_the_code = False
        for owner in ancestors(value):
            names = self._names_for(owner)
            if owner.type in FUNCTIONS or owner.type.endswith("block"):
                return []
            if bindings := [(name, bound) for name, bound in names.bound_at(owner) if bound.value == inner]:
                # A call that makes an expected value may set something up as well, unless it is said to be just that.
                if meets_the_code and not re.search(EXPECTED_NAME, bindings[0][0]):
                    return []
                return [read for name, bound in bindings for read in names.reads_of(name, bound)]
            if self._reader.is_call(owner):
                if not meets_the_code and (helpers := self._helpers_called_by(owner)):
                    return [read for helper in helpers for read in self._reads_in(helper, owner, value)]
                meets_the_code = meets_the_code or not (self.is_plain(owner) or callee(owner)[:1].isupper())
            inner = owner
        return []

    def _reads_in(self, helper: Node, call: Node, value: Node) -> list[Node]:
        """List a helper's reads of the parameters in which this call gives it a value."""
        names = self._names_for(helper)
        around = {value, *ancestors(value)}
        reads = []
        for name, bound in names.bound_at(helper):
            if not around.isdisjoint(_passed(call, name, bound.position or 0)):
                reads += names.reads_of(name, bound)
        return reads

    # The tests' own functions

    def may_run(self, node: Node) -> bool:
        """Tell whether a node lies in one of the tests that are to run, or in no test at all."""
        test = self._reader.test_around(node)
        return test is None or self._reader.name_of_test(test) in self._tests

    def _helpers_called_by(self, call: Node) -> list[Node]:
        name = name_at(_function_of(call)).removeprefix(".")
        functions = self._functions_named(name)
        is_a_method = name_at(_function_of(call)).startswith(".")
        return [function for function in functions if _is_a_method(function) == is_a_method]

    def _functions_named(self, name: str) -> list[Node]:
        return [function for names in self._files.values() for function in names.functions.get(name, ())]

    @cached_property
    def _calls(self) -> dict[str, list[Node]]:
        """The calls of the tests' own functions, by their names."""
        calls: dict[str, list[Node]] = {}
        for root in self._files:
            for call in filter(self._reader.is_call, walk(root)):
                if self._helpers_called_by(call):
                    calls.setdefault(callee(call), []).append(call)
        return calls

    def _is_a_test(self, function: Node) -> bool:
        return bool(self._reader.name_of_test(function)) or field_text(function, "name") in self._tests

    def _is_a_fixture(self, function: Node) -> bool:
        return "fixture" in text(self._reader.with_decorators(function)).removesuffix(text(function))

    @cached_property
    def _scopes_that_declare_tests(self) -> set[Node]:
        """The files, and the functions that run to declare tests, as that of a `describe` does."""
        nodes = (node for root in self._files for node in walk(root, lambda node: not self._reader.name_of_test(node)))
        tests = filter(self._reader.name_of_test, nodes)
        return {*self._files, *(owner for test in tests for owner in ancestors(test))}

    def _names_for(self, node: Node) -> Names:
        return self._files[root_of(node)]

    def _named_part(self, expression: Node) -> Node:
        """Find the `a` of `a.b[c]`, or the `self.a` of `self.a.b`."""
        while not name_at(expression) and (owner := object_of(expression)):
            expression = owner
        return expression


def _function_of(call: Node) -> Node:
    return call.child_by_field_name("function") or call.child_by_field_name("constructor") or call


def _arguments_of(call: Node) -> list[Node]:
    arguments = call.child_by_field_name("arguments")
    return [arguments] if arguments and arguments.type == "generator_expression" else parts(arguments)


def _passed(call: Node, name: str, position: int) -> list[Node]:
    """List the arguments that may be the parameter with this name and position."""
    arguments = _arguments_of(call)
    if any("splat" in argument.type or "spread" in argument.type for argument in arguments):
        return arguments
    by_position = [argument for argument in arguments if argument.type != "keyword_argument"]
    by_name = [each for each in arguments if each not in by_position and field_text(each, "name") == name]
    return by_name or by_position[position : position + 1]


def _call_that_takes(function: Node) -> Node | None:
    """Find the call that has this function as an argument."""
    arguments = function.parent
    return arguments.parent if arguments and arguments.type in ("arguments", "argument_list") else None


def _results_of(function: Node) -> list[Node]:
    """List what a function returns or yields."""
    body = function.child_by_field_name("body")
    if body is None or not body.type.endswith("block"):
        return [body] if body else []
    nodes = walk(body, lambda node: node.type not in FUNCTIONS)
    giving = [node for node in nodes if node.is_named and node.type in ("return_statement", "yield")]
    return [result for node in giving for result in parts(node)]


def _is_of_a_loop(bound: Bound) -> bool:
    return bound.target.parent is not None and bound.target.parent.type.startswith("for_")


def _is_a_method(function: Node) -> bool:
    owners = (owner for owner in ancestors(function) if owner.type in FUNCTIONS or "class" in owner.type)
    return "class" in next(owners, function).type
