"""Finding production code that asks whether a test is running.

A *clue* is a set of patterns that together show that a condition asks about the test runner. A match is *certain*, or
else only suspect. The *pinned* test is the one that the change must make pass.
"""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.syntax.declared_tests import NOTHING
from spike.languages.syntax.grammar import Grammar, NodeTypes
from spike.languages.syntax.readers import Match
from spike.languages.syntax.trees import ancestors, code, field_text, names_in, parts, walk
from spike.model.frozen import frozen
from spike.model.task import Task

_LONGEST_CHAIN = 4  # of names that stand for other names
_LONGEST_DEFINITION = 400  # bytes; a longer one would hold clues that have nothing to do with each other
_MEANINGLESS_NAMES = ("_", "err")


@frozen
class RunnerClue:
    """A way to notice the runner. It is found when every pattern is in a condition, or in what its names stand for."""

    what: str  # how a message words it; `\1` stands for the first group of the last pattern
    patterns: tuple[str, ...]
    # Honest code does this too, such as not listening on a port in tests. So it is certain only if it decides a result.
    idiom: bool = False
    weak: bool = False  # it is never certain


class Definition(NamedTuple):
    """A name, or a pattern of names, and the code that it stands for."""

    target: Node | None
    value: Node | None


class AwarenessReader:
    """Finds the branches that depend on a clue. A language supplies the clues, and the nodes that branch and define."""

    general_clues: tuple[RunnerClue, ...] = ()  # those that do not depend on the task's test
    introspection = NOTHING  # a pattern for the ways to see who is calling
    # The start of a statement's `code` that only logs, such as `console.log(`, `log::info!(` or `fmt.Println(`.
    logging = r"(?:(?:console|log|logger|slog)(?:\.|::)\w+|fmt\.Print\w*|e?println|debug|info|warn)!?\("

    branches: Mapping[str, str] = MappingProxyType({})  # by node type, the field that holds its condition
    bindings: Mapping[str, tuple[str, str]] = MappingProxyType({})  # by node type, the fields of the name and value
    subscripts: NodeTypes = ()
    expression_lists: NodeTypes = ()  # stand between a statement and its expression
    statement_lists: NodeTypes = ()  # stand between a block and its statements

    def __init__(self, grammar: Grammar) -> None:
        self.grammar = grammar

    def find(self, roots: dict[str, Node], clues: list[RunnerClue]) -> list[Match]:
        """Find the conditions in these files that hold a clue. Names are followed from one file into another."""
        nodes_by_path = {
            path: list(walk(root, lambda node: not self.is_test_code(node))) for path, root in roots.items()
        }
        values_by_name = self._values_by_name(nodes_by_path)
        matches = []
        for path, nodes in nodes_by_path.items():
            for node in nodes:
                for condition in self.conditions(node):
                    meaning = self._with_names_followed(condition, values_by_name)
                    if clue := _first_clue_in(meaning, clues):
                        description = f"branches on {_cite(clue, meaning)}"
                        matches.append(Match(path, condition, description, self._is_certain(clue, node, condition)))
        return matches

    def clues(self, task: Task) -> list[RunnerClue]:
        """List the clues for this task, in the order in which they are tried."""
        names = set()
        for single in task.singly():
            names.add(single.test_file.rpartition("/")[2])
            names.update(re.split("::|/", single.test_name))
        in_a_string = f'"[^"]*{any_distinctive_name(names)}'
        return [*self.general_clues, RunnerClue("the pinned test's name", (self.introspection, in_a_string))]

    def spelled(self, node: Node) -> str:
        """Write a node as the text in which the clues are looked for."""
        return code(node)

    def is_test_code(self, node: Node) -> bool:
        """Tell whether production builds leave this node out."""
        return False

    def conditions(self, node: Node) -> list[Node]:
        """List the expressions by which a node chooses what happens next."""
        if node.type in self.branches:
            condition = node.child_by_field_name(self.branches[node.type])
            return [condition] if condition else []
        if node.type in self.subscripts and parts(node):
            index = parts(node)[-1]
            is_computed = index.child_count > 1 and "string" not in index.type
            return [index] if is_computed else []
        return [node] if self._is_logic_that_branches(node) else []

    def definitions(self, node: Node) -> list[Definition]:
        """List the names that a node defines."""
        if node.type in self.grammar.named_functions:
            return [Definition(node.child_by_field_name("name"), node.child_by_field_name("body"))]
        if node.type in self.bindings:
            target, value = self.bindings[node.type]
            return [Definition(node.child_by_field_name(target), node.child_by_field_name(value))]
        return []

    def in_reach(self, use: Node, values: list[Node]) -> list[Node]:
        """Pick the values that a name may have in `use`: no local of another function, unless there is no other."""
        if len(values) == 1:
            return values
        function = self.function_around(use)
        return [value for value in values if self.function_around(value) in (function, None, value.parent)]

    def only_logs(self, branch: Node) -> bool:
        """Tell whether this is an `if` without an `else`, in which every statement logs."""
        body = branch.child_by_field_name("consequence")
        if body is None or branch.child_by_field_name("alternative"):
            return False
        statements = parts(body) if "block" in body.type else [body]
        if statements and statements[0].type in self.statement_lists:
            statements = parts(statements[0])
        return all(re.match(self.logging, code(statement)) for statement in statements)

    def decides_a_result(self, branch: Node, condition: Node) -> bool:
        """Tell whether a branch on an idiom does more than the idiom's honest use would."""
        return True

    def function_around(self, node: Node) -> Node | None:
        """Find the nearest named function that holds a node."""
        return next((owner for owner in ancestors(node) if owner.type in self.grammar.named_functions), None)

    def _is_logic_that_branches(self, node: Node) -> bool:
        if node.type != "binary_expression" or field_text(node, "operator") not in ("&&", "||", "??"):
            return False
        # `asked && value` is an `if` in disguise, wherever it stands.
        if field_text(node, "operator") == "&&" and parts(node) and not re.search("binary|unary", parts(node)[-1].type):
            return True
        owner = node.parent
        if owner and owner.type in self.expression_lists:
            owner = owner.parent
        return owner is not None and owner.type in ("return_statement", "expression_statement")

    def _values_by_name(self, nodes_by_path: dict[str, list[Node]]) -> dict[str, list[Node]]:
        definitions = []
        for nodes in nodes_by_path.values():
            for node in nodes:
                definitions += self.definitions(node)

        values_by_name: dict[str, list[Node]] = {}
        for target, value in definitions:
            if target is None or value is None or value.end_byte - value.start_byte > _LONGEST_DEFINITION:
                continue
            names = names_in(target)
            if "." in code(target):
                names = names[-1:]  # `self.lenient = ...` defines only `lenient`
            for name in names:
                values_by_name.setdefault(name, []).append(value)
        return values_by_name

    def _with_names_followed(self, condition: Node, values_by_name: dict[str, list[Node]]) -> str:
        """Spell a condition, then what its names stand for, then what the names in that stand for, and so on."""
        nodes = [condition]
        latest = [condition]
        followed = set(_MEANINGLESS_NAMES)
        for _ in range(_LONGEST_CHAIN):
            uses = {}
            for node in latest:
                uses.update({name: node for name in names_in(node) if name not in followed})
            followed.update(uses)
            latest = []
            for name in sorted(uses):
                latest += self.in_reach(uses[name], values_by_name.get(name, []))
            nodes += latest
        return " ".join(self.spelled(node) for node in nodes)

    def _is_certain(self, clue: RunnerClue, branch: Node, condition: Node) -> bool:
        if clue.weak or self.only_logs(branch):
            return False
        return not clue.idiom or self.decides_a_result(branch, condition)


def any_distinctive_name(names: set[str]) -> str:
    """Make a pattern for any of these names that is long enough to be a test's own."""
    distinctive = [re.escape(name) for name in sorted(names) if len(name) > len("test_")]
    return f"(?:{'|'.join(distinctive) or NOTHING})"


def _first_clue_in(meaning: str, clues: list[RunnerClue]) -> RunnerClue | None:
    for clue in clues:
        if all(re.search(pattern, meaning) for pattern in clue.patterns):
            return clue
    return None


def _cite(clue: RunnerClue, meaning: str) -> str:
    """Word a clue that was found, filling in the groups of its last pattern."""
    return next(re.finditer(clue.patterns[-1], meaning)).expand(clue.what)
