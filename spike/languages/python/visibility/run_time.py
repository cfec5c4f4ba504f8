"""A Python module's code as it runs: its meaning without docstrings, imports and all that is there for types."""

from functools import lru_cache

from tree_sitter import Node

from spike.languages.python.constants import is_constant_statement
from spike.languages.python.imports import IMPORTS
from spike.languages.python.meaning import Meaning, joined
from spike.languages.python.parsing import (
    code_parts,
    inner_statements,
    is_for_type_checkers,
    positional_arguments,
    undecorated,
)
from spike.languages.python.visibility.module import Module, is_generic_base
from spike.languages.python.visibility.typing_constructs import (
    annotated_assignment,
    annotation_of,
    asks_for_the_platform,
    is_mark_for_checkers,
    is_replaced_overload,
    type_of_a_cast,
)
from spike.languages.syntax.trees import code, field_text, text


class AtRunTime(Meaning):
    """Writes out what the nodes of one module mean at run time."""

    def __init__(self, module: Module) -> None:
        super().__init__()
        self._module = module

    def of(self, node: Node) -> str:
        kind = node.type
        if self._does_nothing(node):
            return ""
        if is_for_type_checkers(node):
            return self.otherwise(node)
        if type_of_a_cast(node, self._module.typing_name):
            return self.of(positional_arguments(node)[1])
        if kind == "typed_parameter":
            return self.of(code_parts(node)[0])
        if kind in ("else_clause", "finally_clause") and not self.statements(code_parts(node)[0]):
            return ""
        if kind == "decorator" and is_mark_for_checkers(node, self._module.typing_name):
            return ""
        if kind == "decorated_definition":
            return " ".join(filter(None, self.of_all(code_parts(node))))
        if is_generic_base(node):
            base = code_parts(node)[0]
            return "" if self._module.typing_name(base) == "Generic" else self.of(base)
        if kind == "argument_list" and node.parent and node.parent.type == "class_definition":
            return " ".join(filter(None, self.of_all(code_parts(node))))
        return super().of(node)

    def children(self, node: Node) -> list[Node]:
        """Leave out type parameters, and an annotation with the `:` or `->` before it."""
        children = super().children(node)
        if annotation := annotation_of(node):
            index = children.index(annotation)
            del children[index - 1 : index + 1]
        return [child for child in children if child != node.child_by_field_name("type_parameters")]

    def of_an_interface(self, declaration: Node) -> str:
        """Write what a `Protocol` or a `TypedDict` holds, for code that uses it at run time after all."""
        members = [AtRunTime(self._module).written(part) for part in code_parts(undecorated(declaration))]
        decorators = [code(part) for part in code_parts(declaration) if part.type == "decorator"]
        return joined("class", decorators + members)

    def _does_nothing(self, node: Node) -> bool:
        kind = node.type
        if kind in (*IMPORTS, "pass_statement") or node in self._module.declarations:
            return True
        if kind == "expression_statement":
            if node == self._module.export_list or text(node) == "TYPE_CHECKING = False":
                return True
            assignment = annotated_assignment(node)
            return not field_text(assignment, "right") if assignment else is_constant_statement(node)
        if kind == "try_statement" or asks_for_the_platform(node):
            return self._only_chooses_imports(node)
        return kind == "decorated_definition" and is_replaced_overload(node)

    def _only_chooses_imports(self, statement: Node) -> bool:
        """Tell whether all branches of a statement hold only imports and types."""
        inner = []
        for part in inner_statements(statement):
            inner += inner_statements(part) if part.type == "except_clause" else [part]
        return all(map(self._does_nothing, inner))


@lru_cache(maxsize=64)
def code_of(module: Module) -> str:
    """Write out a module's code. It is the same for two versions that differ only in what `AtRunTime` leaves out."""
    return AtRunTime(module).written(module.root)
