"""How values get from a JavaScript test to the code: through arguments and variables.

A *site* is an expression that gives an input, such as the 7 of `f(7)`. An *outline* says what each test asserts and
depends on. The base classes say what each attribute means.
"""

from types import MappingProxyType

from tree_sitter import Node

from spike.languages.syntax.trees import field_text
from spike.languages.watching.scripts.names import BindingForm
from spike.languages.watching.scripts.outline import ScriptOutline
from spike.languages.watching.scripts.sites import SiteFinder

_COMPARISONS = ("==", "!=", "===", "!==", "<", ">", "<=", ">=")


class JavaScriptSiteFinder(SiteFinder):
    """JavaScript's and TypeScript's names for the nodes that give inputs."""

    arguments_type = "arguments"
    subscript_type = "subscript_expression"
    variable_types = ("identifier", "member_expression", "subscript_expression")
    carrying_types = ("array", "object", "pair", "spread_element")
    types_without_inputs = ("decorator", "string", "enum_body")
    types_that_take_no_call = ("call_expression", "jsx_attribute", "method_definition")
    binding_forms = MappingProxyType(
        {
            "assignment_expression": BindingForm("left", "right", declares=False),
            "augmented_assignment_expression": BindingForm("left", "right", declares=False),
            "for_in_statement": BindingForm("left", "right"),
            "variable_declarator": BindingForm("name", "value"),
        }
    )

    def is_comparison(self, node: Node) -> bool:
        return field_text(node, "operator") in _COMPARISONS


class JavaScriptOutline(ScriptOutline):
    """Follows a test's names through declarations, assignments and loops."""

    binding_fields = MappingProxyType(
        {
            "assignment_expression": ("left", "right"),
            "for_in_statement": ("left", "right"),
            "variable_declarator": ("name", "value"),
        }
    )
    bypassing_types = ("if_statement", "catch_clause", "continue_statement", "break_statement")
