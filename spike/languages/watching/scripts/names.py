"""Where the names of a script are bound and read.

A *script* is a file in Python or JavaScript. A *scope* is a function, or else the whole file.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property

from tree_sitter import Node

from spike.languages.syntax.trees import FUNCTIONS, ancestors, field_text, parts, text, walk
from spike.model.frozen import frozen

_VARIABLES = ("identifier", "shorthand_property_identifier")
_BOUND_VARIABLES = ("identifier", "shorthand_property_identifier_pattern")
_MEMBERS = ("attribute", "member_expression")
_SUBSCRIPTS = ("subscript", "subscript_expression")
_OWN_OBJECT = ("self", "cls", "this")
_FIELDS_THAT_BIND_NOTHING = ("type", "value", "right", "key")  # within a pattern: `a: int = 1`, `{ key: a = 1 }`


@frozen
class BindingForm:
    """One way in which a language gives names a value."""

    target: str  # the field that has the names
    value: str = ""  # the field that has the value; without one, it is the first part
    declares: bool = True  # it makes the names belong to its own scope, and not to one around it


@frozen
class Bound:
    """One place where a name gets a value."""

    target: Node  # the name, or a pattern around it
    value: Node | None  # None for a parameter, and for a declaration without a value
    scope: Node
    declares: bool = True
    position: int | None = None  # among the parameters of its scope


class Names:
    """The names of one file. An attribute of the test's own object, such as `self.cart`, counts as one name."""

    def __init__(self, root: Node, forms: Mapping[str, BindingForm]) -> None:
        self.root = root
        self._forms = forms

    def bindings_of(self, use: Node) -> list[Bound]:
        """List the places that give a value to the name which is read here."""
        name = name_at(use)
        if use.type in _MEMBERS:
            return self._bindings.get(name, [])
        in_scopes = (self._bindings_by_scope.get((name, scope)) for scope in self._scopes_around(use))
        return next(filter(None, in_scopes), [])

    def reads_of(self, name: str, bound: Bound) -> list[Node]:
        """List the places that may read what this binding gives to a name."""
        return self._reads.get((name, self._home_of(name, bound)), [])

    def bound_at(self, node: Node) -> list[tuple[str, Bound]]:
        """List the names that this node binds. For a function, those are its parameters."""
        if node.type in FUNCTIONS:
            return [
                (name, Bound(parameter, None, node, position=position))
                for position, parameter in enumerate(_parameters_of(node))
                for name in _names_bound_by(parameter)
            ]
        form = self._forms.get(node.type)
        target = node.child_by_field_name(form.target) if form else None
        if not (form and target):
            return []
        value = node.child_by_field_name(form.value) if form.value else parts(node)[0]
        bound = Bound(target, value, self._scopes_around(node)[0], form.declares)
        return [(name, bound) for name in _names_bound_by(target)]

    @cached_property
    def functions(self) -> dict[str, list[Node]]:
        """The file's functions and methods, by name."""
        functions: dict[str, list[Node]] = {}
        for node in self._nodes:
            if node.type in FUNCTIONS and (name := name_of_function(node)):
                functions.setdefault(name, []).append(node)
        return functions

    @cached_property
    def _nodes(self) -> list[Node]:
        return [node for node in walk(self.root) if node.is_named]

    @cached_property
    def _bindings(self) -> dict[str, list[Bound]]:
        bindings: dict[str, list[Bound]] = {}
        for node in self._nodes:
            for name, bound in self.bound_at(node):
                bindings.setdefault(name, []).append(bound)
        return bindings

    @cached_property
    def _declared(self) -> set[tuple[str, Node]]:
        return {(name, bound.scope) for name, each in self._bindings.items() for bound in each if bound.declares}

    @cached_property
    def _bindings_by_scope(self) -> dict[tuple[str, Node], list[Bound]]:
        by_scope: dict[tuple[str, Node], list[Bound]] = {}
        for name, bindings in self._bindings.items():
            for bound in bindings:
                by_scope.setdefault((name, self._home_of(name, bound)), []).append(bound)
        return by_scope

    @cached_property
    def _reads(self) -> dict[tuple[str, Node], list[Node]]:
        patterns = (bound.target for bindings in self._bindings.values() for bound in bindings)
        targets = {node for pattern in patterns for node in walk(pattern)}
        reads: dict[tuple[str, Node], list[Node]] = {}
        for node in self._nodes:
            name = name_at(node)
            if name in self._bindings and node not in targets and (bindings := self.bindings_of(node)):
                reads.setdefault((name, self._home_of(name, bindings[0])), []).append(node)
        return reads

    def _home_of(self, name: str, bound: Bound) -> Node:
        """Find the scope to which a name belongs where it is bound. An attribute belongs to the whole file."""
        if name.startswith("."):
            return self.root
        scopes = [bound.scope] if bound.declares else self._scopes_around(bound.target)
        return next((scope for scope in scopes if (name, scope) in self._declared), self.root)

    def _scopes_around(self, node: Node) -> list[Node]:
        return [*(owner for owner in ancestors(node) if owner.type in FUNCTIONS), self.root]


def name_at(node: Node) -> str:
    """Give the name that this node reads or binds. It is empty for a keyword, a key or another object's attribute."""
    if node.type in _MEMBERS:
        is_own = field_text(node, "object") in _OWN_OBJECT
        return "." + text(parts(node)[-1]) if is_own else ""
    if node.type not in (*_VARIABLES, *_BOUND_VARIABLES) or node.parent is None:
        return ""
    is_a_label = node.parent.type in ("attribute", "keyword_argument", *FUNCTIONS) and node in (
        node.parent.child_by_field_name("attribute"),
        node.parent.child_by_field_name("name"),
    )
    return "" if is_a_label else text(node)


def object_of(node: Node) -> Node | None:
    """Find the `a` of `a.b` or `a[b]`."""
    return parts(node)[0] if node.type in (*_MEMBERS, *_SUBSCRIPTS) else None


def name_of_function(function: Node) -> str:
    """Give a function's own name, or that of the variable which is declared with it."""
    owner = function.parent
    if owner and owner.type in ("variable_declarator", "assignment") and function == parts(owner)[-1]:
        return text(parts(owner)[0])
    return field_text(function, "name")


def parameter_names(function: Node) -> list[str]:
    """List the names that a function's parameters bind."""
    return [name for parameter in _parameters_of(function) for name in _names_bound_by(parameter)]


def _parameters_of(function: Node) -> list[Node]:
    """List a function's parameters as its callers count them, which is without `self`."""
    only = function.child_by_field_name("parameter")
    parameters = [only] if only else parts(function.child_by_field_name("parameters"))
    return [parameter for parameter in parameters if text(parameter) not in _OWN_OBJECT]


def _names_bound_by(target: Node) -> Iterator[str]:
    if target.type in (*_BOUND_VARIABLES, *_MEMBERS):
        yield from filter(None, [name_at(target)])
    elif target.type not in _SUBSCRIPTS:
        others = [target.child_by_field_name(field) for field in _FIELDS_THAT_BIND_NOTHING]
        for part in parts(target):
            if part not in others or (target.type == "pair_pattern" and part == parts(target)[-1]):
                yield from _names_bound_by(part)
