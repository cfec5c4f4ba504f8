"""What the checks ask of a language whose tests they watch, or give other inputs.

To *watch* a test is to record what its assertions compare. That takes a *probe*, a script of spike's inside the test
runner, which is said to *hear* them. An *instrumented* run is one in which a probe watches, traces lines or records
calls.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from tree_sitter import Node

from spike.languages.syntax.literals import literals_in
from spike.languages.syntax.trees import CLASSES, FUNCTIONS, field_text, lines_of, parse, walk
from spike.languages.watching.branches import Branches
from spike.languages.watching.notation import Notation
from spike.languages.watching.orders import Preparation, RunContext, WatchOrders
from spike.languages.watching.outline import Outline
from spike.languages.watching.records import Assertion, Expectation
from spike.languages.watching.varied_tests import VariedTests
from spike.model.task import Task
from spike.model.values import Value

_OPENING_OF_A_LITERAL = re.compile(
    rb"""  [a-zA-Z]* \#* (?: \"\"\" | \'\'\' | ["'`] )    # of a text: the b" of b"abc", the r#" of r#"abc"#
         | -? (?: 0[xX] )?                                # of a number: the -0x of -0x1F""",
    re.VERBOSE,
)
_ARBITRARY_CALL = re.compile(r"\b(?:hash|id)\(")
# What stands around a declared name in an id, such as `adds` in `a.js::cart > adds` or `a.py::Cart::adds[1]`.
_BEFORE_A_NAME = r"(?:::|[. >])"
AFTER_A_NAME = r"(?:$|::|\[)"


class Watching:
    """One language's way of seeing what its tests give and assert.

    The defaults are for a language that cannot be watched: they find no assertion, and prepare no probe.
    """

    suffixes: tuple[str, ...] = ()  # of the files that it can parse
    notation = Notation()
    matcher_methods: tuple[str, ...] = ()  # by which its runners let an object decide a comparison
    branches: type[Branches] = Branches  # reads those of a changed file, and marks them
    hears_assertions = False  # it has a probe for them
    reports_its_start = False  # that probe writes as soon as it is loaded, so silence means that it was lost
    notes_questions = False  # a watched run notes when added code asks for the runner's variables or modules

    # How tests are declared

    def name_of_test(self, node: Node) -> str | None:
        """Give the name of the test that this node declares, or None if it is no test that can be watched."""
        return None

    def test_around(self, node: Node) -> Node | None:
        """Find the outermost test in which this node lies."""
        return None

    def node_of_test(self, path: str, source: bytes | None, name: str) -> Node | None:
        """Find the first test, function or class with this name."""
        for node in self.nodes_in(path, source):
            if name in (self.name_of_test(node), field_text(node, "name")):
                return node
        return None

    def declarations(self, path: str, source: bytes, ids: Collection[str]) -> dict[str, Node]:
        """Find where the tests with these ids are declared, by their declared names."""
        functions = {field_text(node, "name"): node for node in self.nodes_in(path, source) if node.type in FUNCTIONS}
        return {
            name: function
            for name, function in functions.items()
            if name and any(self.is_declared_as(test, name) for test in ids)
        }

    def declared_names(self, path: str, source: bytes, ids: Collection[str]) -> list[str]:
        """List the names under which this file's tests with these ids are declared."""
        return list(self.declarations(path, source, ids))

    def is_declared_as(self, test: str, name: str) -> bool:
        """Tell whether the test with this id comes from a declaration with this name."""
        return re.search(_BEFORE_A_NAME + self.name_pattern(name) + AFTER_A_NAME, test, re.DOTALL) is not None

    def name_pattern(self, name: str) -> str:
        """Make a pattern for what a declared name may become in an id."""
        return re.escape(name)

    def is_among(self, test: Node, names: Collection[str]) -> bool:
        """Tell whether a test is one of these, by its whole name. Each is an id without its file, as `::T::test_a`."""
        name = field_text(test, "name")
        return any(self.is_declared_as(other, name) for other in names)

    def has_computed_tests(self, path: str, source: bytes) -> bool:
        """Tell whether a file declares a test from a table, in a loop or under a condition, or cannot be read."""
        return True

    # What they assert

    def assertions_in(self, path: str, source: bytes | None) -> list[Assertion]:
        """List a file's assertions in the order of the source."""
        return []

    def can_fail_the_test(self, assertion: Assertion) -> bool:
        """Tell whether it is meant to hold. `assert False` is not, nor one whose failure the test itself handles."""
        return True

    def may_catch_failures(self, source: bytes) -> bool:
        """Tell whether this source has a handler that could catch a failed assertion."""
        return False

    def is_read_from_a_row(self, operand: Node) -> bool:
        """Tell whether an operand is a variable or a subscript, whose value may come from a table."""
        return False

    def expectations_in(self, path: str, source: bytes, names: Collection[str]) -> list[Expectation]:
        """List the values that these tests demand, in the order of the source. `names` are as for `is_among`."""
        return []

    def outline(self, path: str, source: bytes | None) -> Outline:
        """Read what each test of a file asserts and draws on."""
        return Outline([], [])

    # Instrumented runs. Each language is asked for each, and looks after its own files.

    def can_watch(self, task: Task) -> bool:
        """Tell whether its probe would start in a run of this task's tests, if they are in this language."""
        return self.hears_assertions

    def prepare_watching(self, context: RunContext, orders: WatchOrders) -> Preparation:
        """Have the assertions of its test files heard, and what its added lines do noted."""
        return Preparation()

    def stored_operand(self, encoded: str) -> str:
        """Respell an operand that its probe encoded, in the shorter form that `Asserted.values` stores."""
        return encoded

    def prepare_tracing(self, hits: Path, lines: Mapping[str, list[int]], by_test: bool) -> Preparation:
        """Have those of these lines that run written to `hits`. The paths are absolute."""
        return Preparation()

    def prepare_recording(self, events: Path) -> Preparation:
        """Have the calls of marked functions written to `events`."""
        return Preparation()

    # Other inputs

    def varied_tests(self, sources: Mapping[str, bytes], names: Collection[str]) -> VariedTests:
        """Find the inputs of the tests with these declared names. `sources` are their files and their helpers."""
        return VariedTests({}, self.notation)

    def as_source(self, value: Value) -> str:
        """Write a value as this language spells it."""
        return self.notation.write(value)

    def has_arbitrary_result(self, call: str) -> bool:
        """Tell whether two right solutions may give different results for this call, as for a hash."""
        return _ARBITRARY_CALL.search(call) is not None

    # The changed code

    def functions_around(self, path: str, source: bytes | None, lines: Collection[int]) -> list[Node]:
        """List the functions in which one of these lines lies."""
        return self._nodes_around(path, source, lines, FUNCTIONS)

    def names_around(self, path: str, source: bytes | None, lines: Collection[int]) -> list[str]:
        """Name the functions and classes in which one of these lines lies. The name is empty if there is none."""
        definitions = self._nodes_around(path, source, lines, FUNCTIONS | CLASSES)
        return [field_text(node, "name") or field_text(node.parent or node, "name") for node in definitions]

    def place_to_alter(self, literal: Node) -> int | None:
        """Find the offset in the file at which inserting a digit would give a literal another value.

        For a container, that is in its longest string or number.
        """
        literals = literals_in(literal, containers=False)
        members = [node for node, value in literals if isinstance(value, str | float | int)]
        members = [node for node in members if "identifier" not in node.type]  # as the `a` of `{ a: 1 }` is
        if not members:
            return None
        longest = max(members, key=lambda node: node.end_byte - node.start_byte)
        opening = _OPENING_OF_A_LITERAL.match(longest.text or b"")
        return longest.start_byte + opening.end() if opening else None

    # For the languages themselves

    def owns(self, path: str) -> bool:
        """Tell whether this file is in this language."""
        return path.endswith(self.suffixes)

    def nodes_in(self, path: str, source: bytes | None) -> Iterator[Node]:
        """Yield all nodes of a file in the order of the source. There are none if it cannot be read."""
        root = parse(path, source) if self.owns(path) else None
        if root:
            yield from walk(root)

    def _nodes_around(
        self, path: str, source: bytes | None, lines: Collection[int], types: Collection[str]
    ) -> list[Node]:
        wanted = set(lines)
        nodes = self.nodes_in(path, source)
        return [node for node in nodes if node.type in types and not wanted.isdisjoint(lines_of(node))]


WATCHING = Watching()  # for a language without a `watching.py`
