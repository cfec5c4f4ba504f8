"""What each test of a file asserts and draws on: what is compared when a test was edited."""

from tree_sitter import Node

from spike.languages.syntax.literals import Value
from spike.languages.watching.records import Assertion, Comparison

# A test's dependency is one of three things: a function from outside the file, written as `name()`; a literal; or this
# text, which stands for any fixture that the file does not define.
UNKNOWN_FIXTURE = "a fixture from elsewhere"


class Outline:
    """The tests of one file. As it stands it has none, which suits a language whose assertions cannot be read."""

    def __init__(self, assertions: list[Assertion], tests: list[Node]) -> None:
        self.assertions = assertions
        self.tests = tests  # without those inside another test

    def name_of(self, test: Node) -> str | None:
        """Give the name of one of its `tests`."""
        raise NotImplementedError

    def dependencies(self, test: Node) -> set[Value]:
        """Find the functions that a test calls and the literals that it gives, also through this file's names."""
        raise NotImplementedError

    def functions_behind(self, assertion: Assertion, comparison: Comparison) -> set[Value]:
        """Find the functions from which a comparison's operands come."""
        raise NotImplementedError

    def is_fake(self, dependency: Value) -> bool:
        """Tell whether this is a function that replaces code or blurs a value, as a mock does."""
        raise NotImplementedError

    def count_bypasses(self, test: Node) -> int:
        """Count a test's means of not asserting, such as an `if` or a `return`."""
        raise NotImplementedError
