"""Finding the branches of a script that give a constant, and putting marks into them.

A *script* is a file in Python or JavaScript. The node types of both are looked for together, and each language spells
its own marks. `../branches.py` explains the other words.
"""

from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial
from pathlib import Path

from tree_sitter import Node

from spike.languages.syntax.trees import (
    BODIES,
    FUNCTIONS,
    ancestors,
    field_text,
    is_comment,
    line_of,
    lines_of,
    operators_of,
    parse,
    parts,
    text,
    walk,
)
from spike.languages.watching.branches import Branch, Branches
from spike.languages.watching.rewriting import Insertion, inserted
from spike.languages.watching.scripts.constants import (
    BOTH,
    CALLS,
    DICTS,
    EITHER,
    SUBSCRIPTS,
    Constants,
    Ways,
    all_of,
    name_and_value,
)
from spike.model.frozen import frozen
from spike.model.values import Value

_CONDITIONS = ("if_statement", "elif_clause")
_CHOICES = ("conditional_expression", "ternary_expression")
_CASES = ("case_clause", "switch_case", "switch_default")
_HANDLERS = ("except_clause", "catch_clause")
_LISTS = ("list", "tuple", "array")
_LEAVING = ("return_statement", "continue_statement", "break_statement", "raise_statement", "throw_statement")
_GIVING = ("return_statement", "expression_statement", "lexical_declaration", "variable_declaration")
_IDLE = ("continue_statement", "break_statement", "pass_statement", "empty_statement")
_ARGUMENTS = ("argument_list", "arguments")
_ATTRIBUTES = ("attribute", "member_expression")
_LOOKUP_METHODS = ("get", "pop", "at", "items", "forEach")
_MAKERS_OF_TABLES = ("dict", "iter", "deque", "Map", "freeze")
_LONGEST_TABLE = 500  # a longer one is no table of a test's cases


@frozen
class Row:
    """An entry of a table, as the marks need it."""

    id: str
    key: Node | None  # None in a plain list


@frozen
class _Found:
    """A branch, and how to mark it. The rows of one table may share their marks."""

    branch: Branch
    marks: Callable[[], list[Insertion]]


class ScriptBranches(Branches):
    """What both languages share."""

    def all(self) -> list[Branch]:
        return [found.branch for found in self._found]

    def marked(self, ids: Collection[str], events: Path) -> bytes:
        makers = dict.fromkeys(found.marks for found in self._found if found.branch.id in ids)
        insertions = [insertion for marks in makers for insertion in marks()]
        return self.with_probe(inserted(self.source, insertions), events)

    # Each language's part

    def with_probe(self, source: bytes, events: Path) -> bytes:
        """Add the functions that the marks call."""
        raise NotImplementedError

    def mark_statement(self, id: str, statement: Node) -> Insertion:
        """Report a branch before this statement runs."""
        raise NotImplementedError

    def mark_value(self, id: str, expression: Node) -> Insertion:
        """Report a branch when this expression is worked out."""
        raise NotImplementedError

    def mark_if_true(self, id: str, condition: Node) -> Insertion:
        """Report a branch when this condition holds."""
        raise NotImplementedError

    def mark_rows(self, table: Node, rows: list[Row]) -> list[Insertion]:
        """Report each of a table's rows when it is looked up."""
        raise NotImplementedError

    # Finding them

    @cached_property
    def _found(self) -> list[_Found]:
        root = parse(self.path, self.source)
        if root is None or root.has_error:
            return []
        self._constants = Constants(root)
        added = set(self.added_lines)

        def is_of_interest(node: Node) -> bool:
            if node.type in (*DICTS, *_LISTS):
                return node.named_child_count <= _LONGEST_TABLE
            return node.type not in FUNCTIONS or not added.isdisjoint(lines_of(node))

        by_id: dict[str, _Found] = {}
        for node in walk(root, is_of_interest):
            for found in self._in(node) if node.is_named else ():
                by_id.setdefault(found.branch.id, found)
        return list(by_id.values())

    def _in(self, node: Node) -> Iterator[_Found]:
        """Yield the branches that this very node opens."""
        if node.type in _CONDITIONS:
            yield from self._in_a_condition(node)
        elif node.type in _CASES:
            yield from self._in_a_case(node)
        elif node.type in _HANDLERS:
            yield from self._block(node, parts(node)[-1:], [[]])
        elif node.type in DICTS or node.type in _LISTS:
            yield from self._in_a_table(node)
        elif node.type == "return_statement" and parts(node):
            yield from self._in_a_verdict(parts(node)[0])
        elif node.type == "arrow_function":
            yield from self._in_a_verdict(parts(node)[-1])
        else:
            yield from self._in_an_expression(node)

    def _in_a_condition(self, node: Node) -> Iterator[_Found]:
        condition, consequence, *_ = parts(node)
        yield from self._block(node, [consequence], self._constants.ways_to(True, condition))

        statement = node.parent if node.type == "elif_clause" and node.parent else node
        next_clause = node.child_by_field_name("alternative")
        if statement is not node:
            next_clause = next(_siblings_after(node), None)
        otherwise = []
        if next_clause and next_clause.type == "else_clause":
            otherwise = parts(next_clause)
        elif next_clause is None and any(last.type in _LEAVING for last in _statements([consequence])[-1:]):
            otherwise = _statements_after(statement)
        yield from self._block(node, otherwise, self._constants.ways_to(False, condition))

    def _in_a_case(self, case: Node) -> Iterator[_Found]:
        if case.type == "case_clause":
            patterns = [part for part in parts(case) if part.type == "case_pattern"]
            ways: Ways = [[]]
            for pattern in patterns:
                is_a_union = [part.type for part in parts(pattern)] == ["union_pattern"]
                choices = parts(parts(pattern)[0]) if is_a_union else [pattern]
                ways = all_of(ways, [self._asked_by_a_pattern(choice) for choice in choices])
            if guard := case.child_by_field_name("guard"):
                ways = all_of(ways, self._constants.ways_to(True, parts(guard)[0]))
            yield from self._block(case, parts(case)[-1:], ways)
        elif case.child_by_field_name("body"):
            ways = [self._constants.within(label.children_by_field_name("value")) or [] for label in _labels_of(case)]
            yield from self._block(case, case.children_by_field_name("body"), ways)

    def _asked_by_a_pattern(self, pattern: Node) -> list[Value]:
        """List the literals of a pattern such as `[4, 9, *rest]`, which may also bind names."""
        values = self._constants.within([pattern])
        if values is not None:
            return values
        return [value for part in parts(pattern) for value in self._asked_by_a_pattern(part)]

    def _in_an_expression(self, node: Node) -> Iterator[_Found]:
        operands = parts(node)
        operators = set(operators_of(node))
        ways_to = self._constants.ways_to
        if node.type in _CHOICES:
            chosen, condition = operands[:2] if "if" in operators else operands[1::-1]
            yield from self._value(chosen, ways_to(True, condition))
            yield from self._value(operands[2], ways_to(False, condition))
        elif operators & {*BOTH, *EITHER} and len(operands) == 2:
            yield from self._value(operands[1], ways_to(bool(operators & set(BOTH)), operands[0]))
        elif node.type in CALLS and field_text(node, "function").endswith(".get"):
            for default in parts(node.child_by_field_name("arguments"))[1:2]:
                yield from self._value(default, [[]])

    def _in_a_verdict(self, condition: Node) -> Iterator[_Found]:
        """Take a result such as `row in ([4, 9], [5, 8])` for a branch that gives True."""
        ways = self._constants.ways_to(True, condition)
        if len(ways) > 1 and all(ways):
            id = f"{self.path}:{condition.start_byte}:true"
            branch = self._branch(id, condition, ways, [True])
            yield _Found(branch, lambda: [self.mark_if_true(id, condition)])

    def _in_a_table(self, table: Node) -> Iterator[_Found]:
        entries = parts(table)
        if not (1 < len(entries) <= _LONGEST_TABLE and _may_be_looked_up(table)):
            return
        is_keyed = table.type in DICTS or all(entry.type in _LISTS and len(parts(entry)) > 1 for entry in entries)
        rows = []
        branches = []
        for index, entry in enumerate(entries):
            cells = parts(entry) if is_keyed else [entry]
            gives = self._constants.within(cells[-1:])
            key = self._constants.within(cells[:-1]) if is_keyed else [index]
            if not (gives and key):
                return
            id = f"{self.path}:{entry.start_byte}:row"
            rows.append(Row(id, cells[0] if is_keyed else None))
            branches.append(self._branch(id, entry, [key], gives, table=table, is_by_place=not is_keyed))
        marks = partial(self.mark_rows, table, rows)
        yield from (_Found(branch, marks) for branch in branches)

    def _block(self, owner: Node, body: list[Node], ways: Ways) -> Iterator[_Found]:
        """Yield a branch if these statements do nothing but give constants, or if they end by returning one."""
        statements = [statement for statement in _statements(body) if statement.type not in _IDLE]
        if not statements:
            return
        are_plain = all(statement.type in _GIVING for statement in statements)
        gives = self._constants.given_by(statements) if are_plain else None
        if gives is None and statements[-1].type == "return_statement":
            gives = self._constants.given_by(statements[-1:])
        if gives:
            last = statements[-1]
            id = f"{self.path}:{last.start_byte}"
            branch = self._branch(id, last, self._with_outer_conditions(owner, ways), gives, owner=owner)
            yield _Found(branch, lambda: [self.mark_statement(id, last)])

    def _value(self, expression: Node, ways: Ways) -> Iterator[_Found]:
        if gives := self._constants.given_by([expression]):
            id = f"{self.path}:{expression.start_byte}:value"
            branch = self._branch(id, expression, self._with_outer_conditions(expression, ways), gives)
            yield _Found(branch, lambda: [self.mark_value(id, expression)])

    def _with_outer_conditions(self, node: Node, ways: Ways) -> Ways:
        """Add what the conditions around a branch ask for, unless its own is open to any number of values."""
        if not all(ways):
            return ways
        inner = node
        for outer in ancestors(node):
            if outer.type in FUNCTIONS:
                break
            if outer.type in _CONDITIONS and inner == outer.child_by_field_name("consequence"):
                ways = all_of(self._constants.ways_to(True, parts(outer)[0]), ways)
            inner = outer
        return ways

    def _branch(
        self,
        id: str,
        node: Node,
        ways: Ways,
        gives: list[Value],
        owner: Node | None = None,
        table: Node | None = None,
        is_by_place: bool = False,
    ) -> Branch:
        functions = (ancestor for ancestor in ancestors(node) if ancestor.type in FUNCTIONS)
        holder = table or next(functions, None)
        lines = [*lines_of(node), line_of(owner or node)]
        return Branch(
            id=id,
            place=f"{self.path}:{line_of(owner if owner and all(ways) else node)}",
            table=f"{self.path}:{holder.start_byte if holder else ''}",
            keys=[("list", *way) for way in ways] if all(ways) else [],
            gives=gives[0] if len(gives) == 1 else ("list", *gives),
            is_added=any(line in self.added_lines for line in lines),
            is_by_place=is_by_place,
        )


def _statements(body: list[Node]) -> list[Node]:
    """List the statements of a body, which may be a block or stand alone."""
    return [statement for node in body for statement in (parts(node) if node.type in BODIES else [node])]


def _statements_after(statement: Node) -> list[Node]:
    """List what runs when none of a chain of conditions holds."""
    while statement.parent and statement.parent.type == "else_clause" and statement.parent.parent:
        statement = statement.parent.parent  # JavaScript nests each `else if`
    block = statement.parent
    if block is None or block.type not in BODIES:
        return []
    following = []
    for sibling in _siblings_after(statement):
        if sibling.type in _CONDITIONS:
            return []
        following.append(sibling)
    return following


def _siblings_after(node: Node) -> Iterator[Node]:
    sibling = node.next_named_sibling
    while sibling:
        if not is_comment(sibling):
            yield sibling
        sibling = sibling.next_named_sibling


def _labels_of(case: Node) -> list[Node]:
    """List a case of a switch, with the empty ones above it that fall through to it."""
    labels = [case]
    above = case.prev_named_sibling
    while above and not above.child_by_field_name("body"):
        if not is_comment(above):
            labels.insert(0, above)
        above = above.prev_named_sibling
    return labels


def _may_be_looked_up(table: Node) -> bool:
    """Tell whether a literal is named, indexed, looped over or made into a table. Otherwise it is a mere value."""
    holder = next(ancestor for ancestor in ancestors(table) if ancestor.type != "parenthesized_expression")
    if holder.type in _ARGUMENTS and holder.parent:
        callee = field_text(holder.parent, "function") or field_text(holder.parent, "constructor")
        return callee.rpartition(".")[2] in _MAKERS_OF_TABLES
    if holder.type in SUBSCRIPTS:
        return table.end_byte <= parts(holder)[0].end_byte
    if holder.type in _ATTRIBUTES:
        return text(parts(holder)[-1]) in _LOOKUP_METHODS
    return name_and_value(holder) is not None or holder.type.startswith("for_")
