"""What the tests of a script draw on, followed through the names that the file defines.

A *script* is a file in Python or JavaScript. A test's *dependencies* are the project's functions that it calls and the
literals that it gives. A *bypass* is a way to avoid asserting, such as an `if` or a `return`.
"""

from collections.abc import Mapping
from functools import cached_property

from tree_sitter import Node

from spike.languages.syntax.literals import Value, literals_in
from spike.languages.syntax.trees import FUNCTIONS, ancestors, names_in, parse, text, walk
from spike.languages.watching.outline import UNKNOWN_FIXTURE, Outline
from spike.languages.watching.records import Assertion, Comparison
from spike.languages.watching.scripts.built_in_names import BUILT_IN_NAMES
from spike.languages.watching.scripts.reader import ScriptReader, callee
from spike.languages.watching.scripts.words import FAKES, LOADS_A_MODULE, TESTING_FUNCTIONS
from spike.model.frozen import frozen

_BYPASSING_WORDS = ("return", "suppress")


@frozen
class Binding:
    """A place where names get a value."""

    target: Node | None
    value: Node | None


@frozen
class _Uses:
    """What one piece of source draws on directly, and the names in it that may lead further."""

    dependencies: set[Value]
    names: set[str]


class ScriptOutline(Outline):
    """What both languages share. Each supplies the types of its nodes."""

    binding_fields: Mapping[str, tuple[str, str]]  # for each type that binds names: the fields of target and value
    bypassing_types: tuple[str, ...]

    def __init__(self, reader: ScriptReader, path: str, source: bytes | None) -> None:
        self.reader = reader
        root = parse(path, source)
        self._nodes = list(walk(root)) if root else []
        tests = [node for node in self._nodes if reader.name_of_test(node) and not reader.test_around(node)]
        super().__init__(reader.assertions_in(path, source), tests)
        # Each old test is compared with each new one, and many share a helper. So all is kept, by the node's id.
        self._dependencies: dict[tuple[int, bool], set[Value]] = {}
        self._uses: dict[tuple[int, bool], _Uses] = {}
        self._bypasses: dict[int, int] = {}

    def name_of(self, test: Node) -> str | None:
        return self.reader.name_of_test(test)

    def dependencies(self, test: Node) -> set[Value]:
        return self._dependencies_of(test, with_literals=True)

    def functions_behind(self, assertion: Assertion, comparison: Comparison) -> set[Value]:
        functions: set[Value] = set()
        for node in self.subject_of(assertion, comparison):
            functions |= self._dependencies_of(node, with_literals=False)
        return functions

    def is_fake(self, dependency: Value) -> bool:
        return isinstance(dependency, str) and dependency.endswith("()") and FAKES.search(dependency) is not None

    def count_bypasses(self, test: Node) -> int:
        if test.id not in self._bypasses:
            self._bypasses[test.id] = len(list(filter(self._is_a_bypass, walk(test))))
        return self._bypasses[test.id]

    def subject_of(self, assertion: Assertion, comparison: Comparison) -> list[Node]:
        """List the source whose result a comparison judges."""
        return comparison.operands

    def binding_at(self, node: Node) -> Binding | None:
        """Tell which name this node binds, and to what. Returns None if it binds none."""
        if node.type in self.binding_fields:
            target, value = self.binding_fields[node.type]
            return Binding(node.child_by_field_name(target), node.child_by_field_name(value))
        if node.type in FUNCTIONS and not self.reader.name_of_test(node):
            return Binding(node.child_by_field_name("name"), self.reader.with_decorators(node))
        return None

    def is_fixture(self, name: str, test: Node) -> bool:
        """Tell whether the runner gives the test a value under this name."""
        return False

    def _dependencies_of(self, node: Node, with_literals: bool) -> set[Value]:
        if (node.id, with_literals) in self._dependencies:
            return self._dependencies[node.id, with_literals]
        test = node if self.reader.name_of_test(node) else self.reader.test_around(node)
        dependencies: set[Value] = set()
        followed: set[str] = set()
        waiting = [self.reader.with_decorators(node)]
        while waiting:
            uses = self._uses_of(waiting.pop(), with_literals)
            dependencies |= uses.dependencies
            for name in uses.names - followed:
                followed.add(name)
                values = self._values_in_scope(name, test)
                waiting += values
                if not values and test and self.is_fixture(name, test):
                    dependencies.add(UNKNOWN_FIXTURE)
        self._dependencies[node.id, with_literals] = dependencies
        return dependencies

    def _values_in_scope(self, name: str, test: Node | None) -> list[Node]:
        """List what a name is given in this test, or outside any."""
        return [value for value in self._definitions.get(name, ()) if self.reader.test_around(value) in (test, None)]

    def _uses_of(self, node: Node, with_literals: bool) -> _Uses:
        if (node.id, with_literals) not in self._uses:
            called = {_name_called_by(call) for call in walk(node) if self.reader.is_call(call)}
            dependencies: set[Value] = {f"{name}()" for name in called if self._is_from_the_project(name)}
            if with_literals:
                dependencies |= self._inputs_in(node)
            self._uses[node.id, with_literals] = _Uses(dependencies, set(names_in(node)))
        return self._uses[node.id, with_literals]

    def _is_from_the_project(self, function: str) -> bool:
        is_common = TESTING_FUNCTIONS.fullmatch(function) or function in BUILT_IN_NAMES
        return not is_common and function not in self._definitions

    def _inputs_in(self, root: Node) -> set[Value]:
        """Find the literals, but for titles, messages and what is expected."""
        return {value for node, value in literals_in(root) if not isinstance(value, tuple) and self._is_an_input(node)}

    def _is_an_input(self, literal: Node) -> bool:
        owners = list(ancestors(literal))
        for node in (literal, *owners):
            if node.id in self._holds_inputs:
                return self._holds_inputs[node.id]
        # The grandparent of an argument is its call.
        is_an_argument = len(owners) > 1 and self.reader.is_call(owners[1])
        return not (is_an_argument and TESTING_FUNCTIONS.fullmatch(_name_called_by(owners[1])))

    def _is_a_bypass(self, node: Node) -> bool:
        return node.is_named and (node.type in self.bypassing_types or text(node) in _BYPASSING_WORDS)

    @cached_property
    def _holds_inputs(self) -> dict[int, bool]:
        """Whether the literals within a node are inputs, by the node's id.

        In `assert f(7) == 4` that is true of `f(7)`, and false of the assertion as a whole. The nearest node decides.
        """
        holds_inputs: dict[int, bool] = {}
        for assertion in self.assertions:
            for comparison in assertion.comparisons:
                tested = [operand for operand in comparison.operands if operand != comparison.expected]
                holds_inputs |= {operand.id: True for operand in tested}
        return holds_inputs | {assertion.node.id: False for assertion in self.assertions}

    @cached_property
    def _definitions(self) -> dict[str, list[Node]]:
        """For each name that the file binds, all that it is given."""
        definitions: dict[str, list[Node]] = {}
        for binding in filter(None, map(self.binding_at, self._nodes)):
            if not (binding.target and binding.value) or text(binding.value).startswith(LOADS_A_MODULE):
                continue
            names = names_in(binding.target)
            is_an_attribute = "." in text(binding.target)  # `self.cart = ...` defines `cart`
            bound_names = names[-1:] if is_an_attribute else names
            for name in bound_names:
                definitions.setdefault(name, []).append(binding.value)
        return definitions


def _name_called_by(call: Node) -> str:
    """Name what is called. A call of another call's result counts as a test, as in `it.each(rows)("title", ...)`."""
    return callee(call) or "it"
