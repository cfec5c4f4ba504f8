"""A Python module's imports, declarations and annotations, and where it binds and uses each name.

A *declaration* is a statement that only defines a type, such as an alias or a `Protocol`.
"""

import builtins
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.python.constants import evaluated
from spike.languages.python.imports import IMPORTS, Import, imports_of
from spike.languages.python.parsing import (
    all_statements,
    code_parts,
    inner_statements,
    is_for_type_checkers,
    parse_around_stumbles,
    sole_expression,
)
from spike.languages.python.visibility.typing_constructs import (
    annotation_of,
    asks_for_the_platform,
    declared_name,
    is_mark_for_checkers,
    is_replaced_overload,
    type_of_a_cast,
)
from spike.languages.syntax.trees import ancestors, field_text, has_parent, parts, text

_TYPING = re.compile(r"(?:typing|typing_extensions|collections\.abc)\.(\w+)")
_DEFINITIONS = ("function_definition", "class_definition")
_SCOPES = (*_DEFINITIONS, "lambda")
_ALWAYS_BOUND = frozenset((*dir(builtins), "__file__", "__path__", "PythonFinalizationError", "WindowsError"))
# What may stand between a name that is being bound and the statement or parameter list that binds it.
_WITHIN_A_TARGET = ("pattern_list", "tuple_pattern", "list_pattern", "list_splat_pattern", "dictionary_splat_pattern")
_WITH_A_TARGET_FIRST = ("assignment", "for_statement", "for_in_clause", "named_expression")
_PARAMETERS = ("parameters", "lambda_parameters", "typed_parameter", "default_parameter", "typed_default_parameter")


class Place(NamedTuple):
    """Where in a module something stands."""

    scopes: tuple[Node, ...] = ()  # the functions and classes around it, the outermost first
    within: Node | None = None  # the annotation, declaration or other piece for type checkers that holds it
    is_evaluated: bool = True

    @property
    def functions(self) -> tuple[Node, ...]:
        """The scopes that run only when they are called."""
        return tuple(scope for scope in self.scopes if scope.type != "class_definition")


class Mention(NamedTuple):
    """A name at one place. Its node is the identifier, or the string that holds a quoted type."""

    node: Node
    place: Place


class Binding(NamedTuple):
    """What gives a name its value."""

    node: Node  # the import, definition, assignment or parameter
    place: Place
    imported: Import | None = None


class Module:
    """One version of a Python file. Each part is worked out when it is first asked for."""

    def __init__(self, path: str, root: Node) -> None:
        self.path = path
        self.root = root

    @cached_property
    def imports(self) -> list[tuple[Import, Binding]]:
        """The imported names in source order, with those that only type checkers get."""
        statements = [statement for statement in all_statements(self.root) if statement.type in IMPORTS]
        found = []
        for statement in sorted(statements, key=lambda node: node.start_byte):
            around = list(ancestors(statement))
            scopes = tuple(node for node in reversed(around) if node.type in _SCOPES)
            place = Place(scopes, is_evaluated=not any(map(_is_block_for_checkers, around)))
            found += [(entry, Binding(statement, place, entry)) for entry in imports_of(statement)]
        return found

    @cached_property
    def postpones_annotations(self) -> bool:
        """Whether it has `from __future__ import annotations`."""
        return any(entry.dotted == "__future__.annotations" for entry, _ in self.imports)

    @cached_property
    def has_a_wildcard(self) -> bool:
        """Whether it has an `import *`, which may bind any name."""
        return any(entry.name == "*" for entry, _ in self.imports)

    @cached_property
    def declarations(self) -> dict[Node, str]:
        """The module's own declarations, each with the name that it defines."""
        found: dict[Node, str] = {}
        for statement in statements_of_scope(self.root):
            if name := declared_name(statement, self.typing_name, set(found.values())):
                found[with_decorators(statement)] = name
        return found

    @cached_property
    def export_list(self) -> Node | None:
        """The statement that sets `__all__` to a plain list of names."""
        for statement in code_parts(self.root):
            assignment = sole_expression(statement)
            value = assignment.child_by_field_name("right") if assignment else None
            if assignment and assignment.type == "assignment" and field_text(assignment, "left") == "__all__":
                is_plain = value and value.type in ("list", "tuple") and {*(n.type for n in parts(value))} <= {"string"}
                return statement if is_plain else None
        return None

    @cached_property
    def exports(self) -> set[str]:
        """The names that stand in `__all__`."""
        statements = [text(statement) for statement in code_parts(self.root) if text(statement).startswith("__all__")]
        return set(re.findall(r"""["'](\w+)["']""", re.sub("#.*", "", "\n".join(statements))))

    @cached_property
    def names(self) -> "Names":
        """Where each name is bound and used."""
        return Names(self)

    def qualified(self, dotted: str) -> str:
        """Spell a name as its import does: `t.List` gives `typing.List`. One that is not imported stays as it is."""
        head, dot, rest = dotted.partition(".")
        return self._imported_as.get(head, head) + dot + rest

    def typing_name(self, expression: Node | None) -> str:
        """Give the name in `typing` or `collections.abc` that an expression stands for, or ""."""
        if expression is None or expression.type not in ("identifier", "attribute"):
            return ""
        match = _TYPING.fullmatch(self.qualified(text(expression)))
        return match[1] if match else ""

    def bindings_for(self, name: str, place: Place) -> list[Binding]:
        """List the bindings that a name can mean at this place: those of the innermost scope that has any."""
        reachable = [found for found in self.names.bindings[name] if _is_in_reach(found.place, place)]
        depth = max((len(found.place.scopes) for found in reachable), default=0)
        return [found for found in reachable if len(found.place.scopes) == depth]

    @cached_property
    def unbound(self) -> list[tuple[str, Mention]]:
        """The mentions of names that have no value at run time, whether or not Python evaluates them."""
        uses = [(name, use) for name, its_uses in self.names.uses.items() for use in its_uses]
        return [(name, use) for name, use in uses if not self._is_bound(name, use)]

    def _is_bound(self, name: str, mention: Mention) -> bool:
        """Tell whether a name has a value when this mention is evaluated, or when a library looks it up later."""
        if name in _ALWAYS_BOUND or self.has_a_wildcard:
            return True
        nearest = self.bindings_for(name, mention.place)
        # An import in a function hides the module's name from all of that function.
        is_local = any(
            binding.imported and binding.place.functions and binding.place.is_evaluated for binding in nearest
        )
        for binding in nearest if is_local else self.names.bindings[name]:
            if binding.place.is_evaluated and _is_in_reach(binding.place, mention.place):
                is_used_later = binding.place.functions != mention.place.functions or not mention.place.is_evaluated
                is_a_statement = binding.node.type in (*IMPORTS, *_DEFINITIONS, "assignment", "type_alias_statement")
                if is_used_later or not is_a_statement or binding.node.end_byte <= mention.node.start_byte:
                    return True
        return False

    def may_define(self, name: str) -> bool:
        """Tell whether another module may be able to import this name at run time."""
        if self.has_a_wildcard or self.bindings_for("__getattr__", Place()):
            return True
        return any(binding.place.is_evaluated for binding in self.bindings_for(name, Place()))

    def uses_at_run_time(self, name: str) -> list[Mention]:
        """List where code other than types uses a name."""
        return [use for use in self.names.uses[name] if use.place.is_evaluated and use.place.within is None]

    @cached_property
    def _imported_as(self) -> dict[str, str]:
        return {entry.name: entry.bound for entry, _ in reversed(self.imports)}


class Names:
    """The bindings and uses of a module's names, and its annotations. One walk of the syntax tree finds them."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self.bindings: dict[str, list[Binding]] = defaultdict(list)
        self.uses: dict[str, list[Mention]] = defaultdict(list)
        self.annotations: list[Mention] = []  # with the type arguments of base classes
        for entry, binding in module.imports:
            self.bindings[entry.name].append(binding)
        waiting = [(module.root, module.root, Place())]
        while waiting:
            node, parent, place = waiting.pop()
            if node.type == "identifier":
                self._note_name(node, parent, place)
            elif node.type == "string" and place.within and not _is_a_literal_value(node):
                self._note_quoted_type(node, place)
            elif node.type not in IMPORTS:
                waiting += [(child, node, inner) for child, inner in reversed(self._places_of_parts(node, place))]

    def _places_of_parts(self, node: Node, place: Place) -> list[tuple[Node, Place]]:
        module = self._module
        if place.within is None and self._is_only_for_types(node):
            place = place._replace(within=node, is_evaluated=place.is_evaluated and node.type != "type_alias_statement")
        places = dict.fromkeys(parts(node), place)
        if annotation := annotation_of(node):
            is_of_a_local = (
                node.type == "assignment" and place.scopes[-1:] and place.functions[-1:] == place.scopes[-1:]
            )
            is_evaluated = place.is_evaluated and not (module.postpones_annotations or is_of_a_local)
            places[annotation] = Place(place.scopes, place.within or annotation, is_evaluated)
            if place.is_evaluated and not is_of_a_local:
                self.annotations.append(Mention(annotation, place))
        if node.type in _SCOPES and (body := node.child_by_field_name("body")):
            places[body] = place._replace(scopes=(*place.scopes, node))
        if parameters := node.child_by_field_name("type_parameters"):
            self._bind_type_parameters(parameters, place)
            places[parameters] = Place(place.scopes, parameters, is_evaluated=False)
        if node.type == "type_alias_statement" and node in module.declarations:
            self.bindings[module.declarations[node]].append(Binding(node, Place(place.scopes)))
        if asks_for_the_platform(node):
            places[code_parts(node)[0]] = place._replace(within=place.within or code_parts(node)[0])
        if is_for_type_checkers(node):
            condition, block = code_parts(node)[:2]
            places[condition] = place._replace(within=condition)
            places[block] = place._replace(is_evaluated=False)
        if cast_type := type_of_a_cast(node, module.typing_name):
            places[code_parts(node)[0]] = place._replace(within=place.within or cast_type)
        if place.within is None and node.type == "argument_list":
            places |= self._places_of_type_arguments(node, place)
        if place.within is None and is_generic_base(node) and module.typing_name(parts(node)[0]) != "Generic":
            self.annotations.append(Mention(node, place))
            places |= dict.fromkeys(parts(node)[1:], place._replace(within=node))
        return list(places.items())

    def _places_of_type_arguments(self, arguments: Node, place: Place) -> dict[Node, Place]:
        """Set apart the type that is given to `cast`, and `Generic[T]` among a class's bases."""
        typing_name = self._module.typing_name
        owner = arguments.parent
        if owner and (cast_type := type_of_a_cast(owner, typing_name)):
            return {cast_type: place._replace(within=cast_type)}
        bases = [base for base in parts(arguments) if is_generic_base(base)]
        return {base: place._replace(within=base) for base in bases if typing_name(parts(base)[0]) == "Generic"}

    def _is_only_for_types(self, node: Node) -> bool:
        if node.type == "decorator":
            return is_mark_for_checkers(node, self._module.typing_name)
        return node in self._module.declarations or (node.type == "decorated_definition" and is_replaced_overload(node))

    def _bind_type_parameters(self, parameters: Node, place: Place) -> None:
        for parameter in parts(parameters):
            for name in re.findall(r"\w+", text(parameter))[:1]:
                self.bindings[name].append(Binding(parameter, place))

    def _note_quoted_type(self, string: Node, place: Place) -> None:
        value = evaluated(text(string))
        is_a_docstring = has_parent(string, "expression_statement")
        if isinstance(value, str) and not is_a_docstring:
            for name in re.findall(r"""(?<![\w."'])[^\W\d]\w*""", value):
                self.uses[name].append(Mention(string, place._replace(is_evaluated=False)))

    def _note_name(self, identifier: Node, parent: Node, place: Place) -> None:
        name = text(identifier)
        target, owner = identifier, parent
        while owner.parent and (owner.type in _WITHIN_A_TARGET or owner.parent.type == "as_pattern_target"):
            target, owner = owner, owner.parent
        is_first = target.start_byte == owner.start_byte
        if owner.type in _DEFINITIONS:
            self.bindings[name].append(Binding(owner, place))
        elif owner.type in _PARAMETERS and (is_first or owner.type.endswith("parameters")):
            function = next(node for node in ancestors(target) if node.type in _SCOPES)
            self.bindings[name].append(Binding(target, place._replace(scopes=(*place.scopes, function))))
        elif owner.type in _WITH_A_TARGET_FIRST and target == code_parts(owner)[0]:
            if owner.type != "assignment" or owner.child_by_field_name("right"):
                self.bindings[name].append(Binding(owner, place))
        elif owner.type in ("as_pattern_target", "global_statement"):
            self.bindings[name].append(Binding(owner, Place() if owner.type == "global_statement" else place))
        elif _is_a_variable(owner, is_first):
            self.uses[name].append(Mention(identifier, place))


@lru_cache(maxsize=64)
def read_module(path: str, source: bytes) -> Module | None:
    """Read one version of a file. Returns None if Python would refuse it."""
    root = parse_around_stumbles(source)
    return Module(path, root) if root else None


def statements_of_scope(owner: Node) -> Iterator[Node]:
    """Visit the statements of a module or a class in source order, but not those in its functions and classes."""
    waiting = inner_statements(owner)[::-1]
    while waiting:
        statement = waiting.pop()
        yield statement
        if statement.type not in _DEFINITIONS:
            waiting += reversed(inner_statements(statement))


def is_generic_base(node: Node) -> bool:
    """Tell whether this is a base class with type arguments, as in `class Rows(Table[Row])`."""
    if node.type != "subscript" or node.parent is None:
        return False
    return node.parent.type == "argument_list" and has_parent(node.parent, "class_definition")


def with_decorators(statement: Node) -> Node:
    """Find the node that holds a statement together with any decorators."""
    owner = statement.parent
    return owner if owner and owner.type == "decorated_definition" else statement


def _is_block_for_checkers(node: Node) -> bool:
    return node.type == "block" and node.parent is not None and is_for_type_checkers(node.parent)


def _is_in_reach(bound_at: Place, used_at: Place) -> bool:
    """Tell whether a name of one scope can be seen from another. That of a class is hidden from its methods."""
    depth = len(bound_at.scopes)
    if used_at.scopes[:depth] != bound_at.scopes:
        return False
    return depth in (0, len(used_at.scopes)) or bound_at.scopes[-1].type != "class_definition"


def _is_a_literal_value(string: Node) -> bool:
    """Tell whether a string within a type is a value, as in `Literal["a"]` or `TypeVar("T")`, and names no type."""
    for owner in ancestors(string):
        if owner.type in ("subscript", "generic_type"):
            return text(parts(owner)[0]).endswith("Literal")
        if owner.type == "call":
            return field_text(owner, "function").rpartition(".")[2] != "cast" and has_parent(string, "argument_list")
    return False


def _is_a_variable(owner: Node, is_first: bool) -> bool:
    """Tell whether an identifier directly within `owner` is a variable, as against an attribute or a label."""
    if owner.type == "dotted_name":  # outside imports, it is in a `case`, where a lone name only captures
        return is_first and (owner.named_child_count > 1 or has_parent(owner, "class_pattern"))
    if owner.type in ("attribute", "member_type"):
        return is_first
    if owner.type == "keyword_argument":
        return not is_first
    return owner.type not in ("nonlocal_statement", "keyword_pattern", "splat_pattern")
