"""Production code that asks whether a test is running."""

import re

from tree_sitter import Node

from spike.languages.syntax.readers import Match, Observations, new_matches
from spike.languages.syntax.trees import ancestors, code, field, names_in, parts, text, walk
from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.task import Task

_CONDITIONS = {
    **dict.fromkeys(("if_statement", "if_expression", "ternary_expression", "while_statement"), "condition"),
    **dict.fromkeys(("switch_statement", "expression_switch_statement", "match_expression"), "value"),
    "expression_case": "value",
}
_DEFINITIONS = {
    **dict.fromkeys(("variable_declarator", "var_spec", "const_spec", "const_item", "static_item"), ("name", "value")),
    **dict.fromkeys(("short_var_declaration", "assignment_statement", "assignment_expression"), ("left", "right")),
    "let_declaration": ("pattern", "value"),
}
_FUNCTIONS = ("function_declaration", "function_item", "method_definition", "method_declaration", "function_definition")
_LONGEST_CHAIN = 4
_LONGEST_DEFINITION = 400


@frozen
class RunnerClue:
    """Found when every pattern is in a condition, or in what its names stand for."""

    what: str  # it may cite the groups of the last pattern
    patterns: tuple[str, ...]
    # An honest idiom, such as not listening on a port, is certain only if it decides a result.
    idiom: bool = False
    weak: bool = False  # it is never certain


class AwarenessReader:
    signs: tuple[RunnerClue, ...]
    introspection: str  # ways to see who is calling
    logging = r"(?:(?:console|log|logger|slog)(?:\.|::)\w+|fmt\.Print\w*|e?println|debug|info|warn)!?\("
    spelled = staticmethod(code)  # the text that the clues are looked for in

    def is_test_code(self, node: Node) -> bool:
        """Whether production builds leave it out."""
        return False

    def clues(self, task: Task) -> list[RunnerClue]:
        names = {n for t in task.singly() for n in (t.test_file.rpartition("/")[2], *re.split("::|/", t.test_name))}
        return [*self.signs, RunnerClue("the pinned test's name", (self.introspection, f'"[^"]*{any_of(names)}'))]

    def conditions(self, node: Node) -> list[Node]:
        """The expressions by which it chooses what happens next."""
        return [condition] if (condition := _condition_of(node)) else []

    def definitions(self, node: Node) -> list[tuple[Node | None, Node | None]]:
        """What it names, and what that then stands for."""
        fields = ("name", "body") if node.type in _FUNCTIONS else _DEFINITIONS.get(node.type)
        return [(node.child_by_field_name(fields[0]), node.child_by_field_name(fields[1]))] if fields else []

    def in_reach(self, use: Node, values: list[Node]) -> list[Node]:
        """Not the local variables of another function, unless a name has no other meaning."""
        function = function_around(use)
        return values if len(values) == 1 else [v for v in values if function_around(v) in (function, None, v.parent)]

    def only_logs(self, node: Node) -> bool:
        branch = node.child_by_field_name("consequence")
        if branch is None or node.type == "ternary_expression" or node.child_by_field_name("alternative"):
            return False
        statements = parts(branch) if "block" in branch.type else [branch]
        statements = parts(statements[0]) if statements and statements[0].type == "statement_list" else statements
        return all(re.match(self.logging, code(statement)) for statement in statements)

    def test_awareness(self, task: Task, changes: list[Change]) -> Observations:
        return new_matches(changes, lambda roots: self.find_awareness(roots, self.clues(task)))

    def find_awareness(self, roots: dict[str, Node], clues: list[RunnerClue]) -> list[Match]:
        nodes = [(path, n) for path, root in roots.items() for n in walk(root, lambda n: not self.is_test_code(n))]
        named: dict[str, list[Node]] = {}
        for target, value in (pair for _, node in nodes for pair in self.definitions(node)):
            if target and value and value.end_byte - value.start_byte <= _LONGEST_DEFINITION:
                for name in names_in(target)[-1:] if "." in code(target) else names_in(target):
                    named.setdefault(name, []).append(value)
        hits = []
        for path, node, condition in [(path, n, each) for path, n in nodes for each in self.conditions(n)]:
            meaning = self._expanded(condition, named)
            if clue := next((c for c in clues if all(re.search(p, meaning) for p in c.patterns)), None):
                decides = not clue.idiom or _chooses_result(node) or _asks_about_an_argument(condition)
                what = next(re.finditer(clue.patterns[-1], meaning)).expand(clue.what)
                hits.append(
                    (path, condition, f"branches on {what}", decides and not (clue.weak or self.only_logs(node)))
                )
        return hits

    def _expanded(self, condition: Node, named: dict[str, list[Node]]) -> str:
        nodes, latest, seen = [condition], [condition], {"_", "err"}
        for _ in range(_LONGEST_CHAIN):
            uses = {name: node for node in latest for name in names_in(node) if name not in seen}
            seen.update(uses)
            latest = [value for name in sorted(uses) for value in self.in_reach(uses[name], named.get(name, []))]
            nodes += latest
        return " ".join(map(self.spelled, nodes))


def any_of(names: set[str]) -> str:
    """A pattern for those that are long enough to be a test's own."""
    return f"(?:{'|'.join(re.escape(name) for name in sorted(names) if len(name) > len('test_')) or '(?!)'})"


def _condition_of(node: Node) -> Node | None:
    if node.type in _CONDITIONS:
        return node.child_by_field_name(_CONDITIONS[node.type])
    is_logic = node.type == "binary_expression" and text(node.child_by_field_name("operator")) in ("&&", "||", "??")
    owner = node.parent.parent if node.parent and node.parent.type == "expression_list" else node.parent
    if (
        node.type in ("subscript_expression", "index_expression")
        and parts(node)
        and not code(node).startswith("process.env")
    ):
        return index if (index := parts(node)[-1]).child_count > 1 and "string" not in index.type else None
    # `asked && value` is an `if` in disguise, wherever it stands.
    picks = (
        is_logic
        and parts(node)
        and "&&" in field(node, "operator")
        and not re.search("binary|unary", parts(node)[-1].type)
    )
    return (
        node if picks or (is_logic and owner and owner.type in ("return_statement", "expression_statement")) else None
    )


def function_around(node: Node) -> Node | None:
    return next((owner for owner in ancestors(node) if owner.type in _FUNCTIONS), None)


def _chooses_result(node: Node) -> bool:
    returned = node.parent is not None and node.parent.type in ("return_statement", "arrow_function")
    branches = (node.child_by_field_name(name) for name in ("consequence", "alternative"))
    inside = (n for branch in branches if branch for n in walk(branch, lambda n: "function" not in n.type))
    return returned or any(inner.type == "return_statement" and parts(inner) for inner in inside)


def _asks_about_an_argument(condition: Node) -> bool:
    """Set-up code asks only for the mode. A special case also asks what it was given."""
    function = next((each for each in ancestors(condition) if "function" in each.type or each.type in _FUNCTIONS), None)
    given = function and (function.child_by_field_name("parameters") or function.child_by_field_name("parameter"))
    asked = re.sub(r"[\w$.]*\b(?:env|NODE_ENV|MODE)\b[\w$.]*", "", text(condition))
    return bool(given and set(names_in(given)) & set(re.findall(r"(?<![.\w'\"])[\w$]+", asked)))
