"""What a Python file loads, and what loading it does. See `spike.languages.visibility.imports`."""

import posixpath
import re
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.python.imports import Import, is_standard
from spike.languages.python.lines import NEVER_TRUE_IN_TESTS
from spike.languages.python.parsing import (
    code_parts,
    decorators_of,
    last_name,
    positional_arguments,
    sole_expression,
    targets_and_value,
)
from spike.languages.python.visibility.annotations import dotted_name
from spike.languages.python.visibility.libraries import is_harmless_to_import, registers_nothing
from spike.languages.python.visibility.module import Module, statements_of_scope
from spike.languages.python.visibility.program import Defined, Program
from spike.languages.syntax.trees import ancestors, field_text, line_of, lines_of, text, walk
from spike.languages.visibility.imports import Action, ImportGraph, Load

_MARKED_AS_NEEDED = re.compile(r"#.*(?:noqa(?!:)|F401|unused-import|reportUnusedImport|side.effect)", re.IGNORECASE)
_SEES_SUBCLASSES = re.compile(r"__init_subclass__|metaclass\s*=")
_MAKES_A_VALUE = re.compile(r"_*[A-Z]|get_?[lL]ogger")  # the name of a class, or of a way to get a logger
_ADDING = ("add", "append", "connect", "extend", "insert", "register", "setdefault", "update")
_MOST_DEPTH = 3  # of the project's own functions and bases that are followed


class PythonImports(ImportGraph):
    """The imports among the Python files of one tree."""

    def __init__(self, program: Program) -> None:
        super().__init__(program.tree)
        self._program = program
        self._loads: dict[str, list[Load]] = {}

    def loads_of(self, path: str) -> list[Load]:
        if path not in self._loads:
            module = self._program.module(path)
            self._loads[path] = list(self._find_loads(module)) if module else []
        return self._loads[path]

    def actions_of(self, path: str) -> list[Action]:
        module = self._program.module(path)
        return list(self._actions_within(module.root, module)) if module else [Action(1, "")]

    def possible_importers(self, path: str) -> list[str]:
        name = posixpath.basename(path.removesuffix(".py").removesuffix("/__init__"))
        return self.tree.mentioning(name, like=path)

    def loaded_before(self, path: str) -> list[Load]:
        """List the package that holds a module."""
        folder = posixpath.dirname(path.removesuffix("/__init__.py"))
        marker = f"{folder}/__init__.py"
        return [Load(folder, marker, is_for_a_name=True)] if marker in self.tree.paths else []

    def _find_loads(self, module: Module) -> Iterator[Load]:
        effects = [statement.start_byte for statement in code_parts(module.root) if _has_an_effect(statement)]
        lines = self.tree.text(module.path).split("\n")
        for entry, binding in module.imports:
            if not binding.place.is_evaluated or (is_standard(entry.dotted) and is_harmless_to_import(entry.dotted)):
                continue
            own_file = self._program.file_of(entry, module.path)
            is_a_member = bool(entry.module) and own_file != self._program.find(entry.dotted, module.path)
            if own_file is None:
                is_a_member = bool(entry.module) and entry.imported[0].isupper()
            name = entry.module if is_a_member or entry.name == "*" else entry.dotted
            is_marked = any(_MARKED_AS_NEEDED.search(line) for line in lines[_rows_of(binding.node)])
            is_for_a_name = _is_used(entry, module) or (
                not is_marked and (is_a_member or (own_file is None and self._is_a_library(entry)))
            )
            scope = dotted_name(list(binding.place.functions))
            actions_before = 0 if scope else sum(start < binding.node.start_byte for start in effects)
            yield Load(name, own_file or name, is_for_a_name, scope, actions_before)

    def _is_a_library(self, entry: Import) -> bool:
        """Tell whether an installed module is known to be harmless, or the program uses it for what it defines."""
        if is_harmless_to_import(entry.module or entry.dotted):
            return True
        for module in self._program.mentioning(entry.dotted.rpartition(".")[2]):
            for other, _ in module.imports:
                if entry.dotted in (other.dotted, other.module) and _is_used(other, module):
                    return True
        return False

    def _actions_within(self, owner: Node, module: Module) -> Iterator[Action]:
        for statement in statements_of_scope(owner):
            if _is_never_run_on_import(statement):
                continue
            for subject in self._subjects_of(statement, module):
                yield Action(line_of(statement), subject)
            if statement.type == "class_definition":
                yield from self._actions_within(statement, module)

    def _subjects_of(self, statement: Node, module: Module) -> Iterator[str]:
        """Name what a statement acts on."""
        for decorator in decorators_of(statement):
            if self._may_register(decorator, module):
                yield _subject(decorator, module)
        if statement.type == "class_definition" and self._is_seen_by_a_base(statement, module, _MOST_DEPTH):
            yield ""
        expression = sole_expression(statement)
        if expression is None:
            return
        if expression.type in ("call", "await"):
            if not _is_own_value(expression, module):
                yield _subject(expression, module)
            return
        targets, value = targets_and_value(expression)
        if expression.type == "augmented_assignment":
            targets = code_parts(expression)[:1]
        for target in targets:
            is_rebound = target.type == "identifier" and expression.type == "assignment"
            if not is_rebound and _head(target) and not _is_own_value(target, module):
                yield _subject(target, module)
        calls = (
            [node for node in walk(value, lambda node: node.type != "lambda") if node.type == "call"] if value else []
        )
        for call in calls:
            if not _MAKES_A_VALUE.match(last_name(call)):
                if self._may_register(call, module):
                    yield ""
            elif self._is_a_class_that_registers(call, module):
                yield ""

    def _is_a_class_that_registers(self, call: Node, module: Module) -> bool:
        origin = self._program.origin(call, module)
        return isinstance(origin, Defined) and origin.module is not module and self._registers_instances(origin)

    def _registers_instances(self, its_class: Defined) -> bool:
        constructors = [node for node in statements_of_scope(its_class.node) if field_text(node, "name") == "__init__"]
        return any(self._changes_a_global(Defined(its_class.module, node), 0) for node in constructors)

    def _may_register(self, callee: Node, module: Module, depth: int = _MOST_DEPTH) -> bool:
        """Tell whether calling this, or decorating with it, may change something outside the module."""
        if _head(callee) is None or _is_own_value(callee, module):
            return False
        origin = self._program.origin(callee, module)
        if isinstance(origin, str):
            return not registers_nothing(origin)
        is_a_method = "." in text(callee).partition("(")[0]
        if origin and depth and origin.node.type == "class_definition" and not is_a_method:
            return self._registers_instances(origin)
        if origin is None or origin.node.type != "function_definition" or not depth:
            return True
        return self._changes_a_global(origin, depth - 1)

    def _changes_a_global(self, function: Defined, depth: int) -> bool:
        """Tell whether a function of the project's has a statement that changes what is not its own."""
        module = function.module
        for node in walk(function.node):
            if node.type == "global_statement":
                return True
            adds_to_something = node.type == "call" and last_name(node) in _ADDING
            if adds_to_something or (node.type == "expression_statement" and _has_an_effect(node)):
                head = _head(code_parts(node)[0])
                use = next((use for use in module.names.uses[text(head)] if use.node == head), None)
                bindings = module.bindings_for(text(head), use.place) if use else []
                if head is None or not bindings or bindings[0].place.scopes:
                    continue
                is_a_function = bindings[0].node.type == "function_definition"
                if not is_a_function or self._may_register(head, module, depth):
                    return True
        return False

    def _is_seen_by_a_base(self, definition: Node, module: Module, depth: int) -> bool:
        """Tell whether defining a class may enter it in a registry, as defining a model or a plug-in does."""
        for base in positional_arguments(definition):
            origin = self._program.origin(base, module)
            if isinstance(origin, str):
                if not registers_nothing(origin):
                    return True
            elif origin is None or origin.node.type != "class_definition":
                return True
            elif _SEES_SUBCLASSES.search(text(origin.node)) or self._lists_subclasses(origin):
                if origin.module is not module:
                    return True
            elif depth and self._is_seen_by_a_base(origin.node, origin.module, depth - 1):
                return True
        return False

    def _lists_subclasses(self, base: Defined) -> bool:
        call = f"{field_text(base.node, 'name')}.__subclasses__"
        return "__subclasses__" in text(base.node) or any(call in source for source in self._program.texts.values())


def _rows_of(node: Node) -> slice:
    lines = lines_of(node)
    return slice(lines.start - 1, lines.stop - 1)


def _is_used(entry: Import, module: Module) -> bool:
    """Tell whether a module uses what it imports. After `import a.b`, that takes a mention of `a.b`."""
    if entry.name == "*" or entry.name in module.exports:
        return True
    if entry.bound != entry.dotted:
        return entry.dotted + "." in text(module.root)
    return bool(module.names.uses[entry.name])


def _has_an_effect(statement: Node) -> bool:
    """Tell whether a statement is a bare call, or sets an attribute or an item."""
    expression = sole_expression(statement)
    if expression is None:
        return False
    if expression.type in ("assignment", "augmented_assignment"):
        return code_parts(expression)[0].type in ("attribute", "subscript")
    return expression.type == "call"


def _is_never_run_on_import(statement: Node) -> bool:
    blocks = [block for block in ancestors(statement) if block.type == "block" and block.parent]
    conditions = [field_text(block.parent, "condition") for block in blocks if block.parent]
    return any(re.fullmatch(NEVER_TRUE_IN_TESTS, condition) for condition in conditions)


def _head(expression: Node) -> Node | None:
    """Find `a` in `a.b[c](d)`, or in an assignment to that."""
    node: Node | None = expression
    while node and node.type in ("call", "subscript", "attribute", "await", "assignment", "augmented_assignment"):
        node = node.named_child(0)
    return node if node and node.type == "identifier" else None


def _is_own_value(expression: Node, module: Module) -> bool:
    """Tell whether an expression only reaches into a value, class or function that the module made itself."""
    head = _head(expression)
    if head is None or (head.parent and head.parent.type in ("call", "decorator")):
        return False
    bindings = module.names.bindings[text(head)]
    values = [binding.node.child_by_field_name("right") for binding in bindings]
    is_an_alias = any(value and value.type in ("identifier", "attribute", "subscript") for value in values)
    return bool(bindings) and not is_an_alias and not any(binding.imported for binding in bindings)


def _subject(expression: Node, module: Module) -> str:
    """Name what an expression reaches into, in the same way for every module that imports it."""
    return module.qualified(text(_head(expression))).rpartition(".")[2]
