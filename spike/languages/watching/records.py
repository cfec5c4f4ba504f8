"""What is found in the source of a test: its assertions, what they compare, and its inputs.

A *watched* run records what each assertion compares. A *trace* records what one run of a test gave and saw.
"""

from functools import cached_property

from tree_sitter import Node

from spike.languages.syntax.literals import value_of
from spike.languages.syntax.trees import text, walk
from spike.model.frozen import frozen

# The operators that demand one value, weakest first. "loose" converts types or ignores order, and "like" ignores
# classes and undefined fields.
EQUALITIES = ("loose", "like", "==", "is")
RAISES = "raises"  # the operator that demands an error or a warning


@frozen
class Comparison:
    """One thing that an assertion demands, however it is spelt. `assert a == 1 and b` has two."""

    operator: str
    operands: list[Node]
    nested: bool = False  # it lies inside another, so its result need not be the assertion's

    @cached_property
    def expected(self) -> Node | None:
        """The operand that the test expects: the second, unless the first is a literal or is sought in the second."""
        if len(self.operands) < 2:
            return None
        if value_of(self.operands[0]) is not None or self.operator == "in":
            return self.operands[0]
        return self.operands[1]

    @property
    def skeleton(self) -> list[str]:
        """The tokens of its operands, with all names of variables made alike."""
        leaves = [node for operand in self.operands for node in walk(operand) if not node.child_count]
        return [leaf.type if leaf.type == "identifier" else text(leaf) for leaf in leaves]


@frozen
class Assertion:
    """One assertion. A watched run knows it by its position among those of its file."""

    node: Node  # an `assert`, a call, or the item of a `with` that expects an error
    comparisons: list[Comparison]
    test: Node | None  # None in a helper

    @property
    def expects_error(self) -> bool:
        """Whether it demands an error or a warning."""
        return any(comparison.operator.startswith(RAISES) for comparison in self.comparisons)


@frozen
class Operand:
    """Where a watched run reports an operand: the positions of its assertion, of its comparison and of itself."""

    assertion: int
    comparison: int
    side: int


@frozen
class Expectation:
    """A value that an assertion demands exactly, and that the test uses for nothing else."""

    test: Node
    assertion: Node
    literal: Node  # spells the value: in the assertion, in a variable that it reads, or in a row of its table
    is_always_checked: bool  # going by the source, the test cannot pass without this assertion holding
    is_in_a_table: bool = False  # so that the id of its case may spell it too
    observed: Operand | None = None  # what it is compared with, if the test can be watched


@frozen
class Site:
    """An expression whose value a test gives to the code."""

    node: Node
    is_set_up: bool = False  # it names a file or a setting, so another value would only break the test
    is_produced: bool = False  # the code made its value; it is only recorded, to see whether the test draws its inputs


def site_key(path: str, node: Node) -> str:
    """Name a site as the traces do."""
    return f"{path}:{node.start_byte}"
