"""The tests that a JavaScript or TypeScript file declares with `test`, `it`, `describe` and `suite`.

A test's *skips* are all that can keep it from running, such as `.skip`, or an `.only` on another test.
"""

import re
from collections import deque
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.syntax.declared_tests import DeclaredTest, TestReader
from spike.languages.syntax.trees import ancestors, code, field_text, has_parent, parts, text, walk
from spike.model.frozen import frozen

_MAY_DECLARE = re.compile(rb"[xf]?(?:test|it|describe|suite)\b")
# A callee such as `it`, `xit`, `test.only` or `describe.skip.each([...])`.
_DECLARES = re.compile(
    r"""(?P<prefix>[xf]?)
    (?P<function>test|it|describe|suite)
    (?P<modifiers>(?:\.\w+)*)
    (?=$|[("])""",
    re.VERBOSE,
)
_DECLARES_NO_TEST = re.compile(r"\.(?:extend|before\w*|after\w*|use|step|setTimeout|configure|mock)\b")
_SKIPPING_MODIFIER = re.compile(r"\.(?:skip|todo|fails|failing|skipIf|runIf)\b")
_SKIPPING_OPTION = re.compile(r"(?:skip|todo|fails)(?!:false)")  # as in `test("a", { skip: true }, ...)`
_BACKSLASH_BEFORE_A_QUOTE = re.compile(r"""\\(?=['"])""")
_ANOTHER_IS_FOCUSED = "another test is .only"


@frozen
class _Declaration:
    """A call that declares a test or a group of tests."""

    call: Node
    callee: Node
    prefix: str  # `x` skips it, and `f` focuses on it
    is_group: bool
    modifiers: str  # such as `.skip.each`

    @property
    def is_focused(self) -> bool:
        return self.prefix == "f" or ".only" in self.modifiers

    @property
    def arguments(self) -> list[Node]:
        return parts(self.call.child_by_field_name("arguments"))

    @property
    def title(self) -> str:
        return _BACKSLASH_BEFORE_A_QUOTE.sub("", code(self.arguments[0]).strip('"'))

    @property
    def functions(self) -> list[Node]:
        """The arguments that are not its title, its options or its time limit."""
        return [argument for argument in self.arguments[1:] if argument.type not in ("object", "number")]


@frozen
class _Group:
    """A file, or the function of a `describe`."""

    node: Node
    name_prefix: str
    skips: frozenset[str]


class JavaScriptTests(TestReader):
    """The tests of `node --test`, jest and vitest."""

    addable = r"(?:await)?(?:expect|assert|t\.assert)\b|(?:const|let)"
    escape = r"\.(?:skip|todo)\(|(?:^|[{)])return|process\.exit"
    blocks = ("statement_block",)
    strings = ("string",)
    imports = ("import_statement", "import_alias")
    tables = ("array",)
    records = ("object",)
    loops = ("for_in_statement",)
    bindings = ("variable_declarator",)
    between_table_and_loop = ("as_expression", "arguments", "parenthesized_expression")
    between_table_and_expectation = ("arguments",)

    def tests_in(self, root: Node) -> Iterator[DeclaredTest]:
        """List the file's tests, then those of its groups, level by level."""
        has_focus = any(declaration.is_focused for declaration in map(_declaration, walk(root)) if declaration)
        groups = deque([_Group(root, "", frozenset([_ANOTHER_IS_FOCUSED] if has_focus else []))])
        while groups:
            group = groups.popleft()
            for declaration in _declarations_directly_in(group.node):
                name = group.name_prefix + declaration.title
                skips = _skips_of(declaration, group)
                if declaration.is_group:
                    groups.extend(_Group(function, f"{name} > ", skips) for function in declaration.functions)
                else:
                    yield DeclaredTest(name, declaration.call, _table_and_bodies(declaration), skips)

    def rows(self, table: Node) -> set[str]:
        """List a table's rows. Those of a template that is handed to `each` are its lines."""
        if table.type != "template_string":
            return super().rows(table)
        if not _is_handed_to_each(table):
            return set()
        lines = text(table).strip("`").replace("'", '"').splitlines()
        return {"".join(line.split()) for line in lines if line.strip()}

    def is_looped_over_by_a_call(self, table: Node, owner: Node) -> bool:
        return _is_handed_to_each(table) or field_text(owner, "property") == "forEach"


def _declaration(node: Node) -> _Declaration | None:
    """Read a node as the declaration of a test or a group. Returns None if it is something else."""
    callee = node.child_by_field_name("function") if node.type == "call_expression" else None
    # `code` walks the whole callee, so a cheap pattern rules out nearly every call first.
    if callee is None or not _MAY_DECLARE.match(callee.text or b""):
        return None
    match = _DECLARES.match(code(callee))
    if match is None or _DECLARES_NO_TEST.match(match["modifiers"]):
        return None
    is_group = match["function"] in ("describe", "suite")
    return _Declaration(
        call=node, callee=callee, prefix=match["prefix"], is_group=is_group, modifiers=match["modifiers"]
    )


def _declarations_directly_in(group: Node) -> Iterator[_Declaration]:
    for node in walk(group, lambda node: _declaration(node) is None):
        declaration = _declaration(node)
        if declaration and declaration.arguments:
            yield declaration


def _skips_of(declaration: _Declaration, group: _Group) -> frozenset[str]:
    """List what can switch it off: its group's skips, its own marks and options, and the conditions around it."""
    skips = set(group.skips)
    if declaration.is_focused:
        skips.discard(_ANOTHER_IS_FOCUSED)
    if declaration.prefix == "x":
        skips.add("x")
    skips.update(_SKIPPING_MODIFIER.findall(declaration.modifiers))
    for argument in declaration.arguments:
        if argument.type == "object":
            skips.update(_SKIPPING_OPTION.findall(code(argument)))
    skips.update(_conditions_around(declaration.call, group.node))
    return frozenset(skips)


def _conditions_around(call: Node, group: Node) -> Iterator[str]:
    if call == group:
        return
    for owner in ancestors(call):
        if owner.type == "if_statement":
            yield code(owner.child_by_field_name("condition"))
        if owner == group:
            return


def _table_and_bodies(test: _Declaration) -> list[Node]:
    bodies = [function.child_by_field_name("body") or function for function in test.functions]
    table = test.callee.child_by_field_name("arguments")  # as in `test.each(table)(...)`
    return [table, *bodies] if table else bodies


def _is_handed_to_each(table: Node) -> bool:
    call = table.parent
    if call and has_parent(table, "arguments"):
        call = call.parent
    return call is not None and field_text(call, "function").endswith((".each", ".for"))
