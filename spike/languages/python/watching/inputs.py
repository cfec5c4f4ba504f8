"""How values get from a Python test to the code: through arguments, variables and fixtures.

A *site* is an expression that gives an input, such as the 7 of `f(7)`. An *outline* says what each test asserts and
depends on. The base classes say what each attribute means.
"""

from types import MappingProxyType

from tree_sitter import Node

from spike.languages.syntax.trees import ancestors, field_text, names_in, parts, text
from spike.languages.watching.records import Assertion, Comparison
from spike.languages.watching.scripts.built_in_names import BUILT_IN_NAMES
from spike.languages.watching.scripts.names import BindingForm
from spike.languages.watching.scripts.outline import Binding, ScriptOutline
from spike.languages.watching.scripts.sites import SiteFinder


class PythonSiteFinder(SiteFinder):
    """Python's names for the nodes that give inputs."""

    arguments_type = "argument_list"
    subscript_type = "subscript"
    variable_types = ("identifier", "attribute", "subscript")
    carrying_types = (
        "list",
        "tuple",
        "set",
        "dictionary",
        "pair",
        "keyword_argument",
        "list_splat",
        "dictionary_splat",
    )
    types_without_inputs = ("case_pattern", "decorator", "string", "slice")
    types_that_take_no_call = ("concatenated_string",)
    binding_forms = MappingProxyType(
        {
            "assignment": BindingForm("left", "right"),
            "augmented_assignment": BindingForm("left", "right", declares=False),
            "as_pattern": BindingForm("alias"),
            "for_statement": BindingForm("left", "right"),
            "for_in_clause": BindingForm("left", "right"),
            "named_expression": BindingForm("name", "value"),
        }
    )

    def is_comparison(self, node: Node) -> bool:
        return node.type == "comparison_operator"

    def keyword_of(self, owner: Node) -> str:
        return field_text(owner, "name") if owner.type == "keyword_argument" else super().keyword_of(owner)


class PythonOutline(ScriptOutline):
    """Follows a test's names through assignments, loops, `as` and fixtures."""

    binding_fields = MappingProxyType(
        {"assignment": ("left", "right"), "for_statement": ("left", "right"), "named_expression": ("name", "value")}
    )
    bypassing_types = ("if_statement", "except_clause", "continue_statement", "break_statement")

    def subject_of(self, assertion: Assertion, comparison: Comparison) -> list[Node]:
        if assertion.expects_error:
            for owner in ancestors(assertion.node):
                if owner.type == "with_statement":
                    return [owner]
        return comparison.operands

    def binding_at(self, node: Node) -> Binding | None:
        if node.type == "as_pattern":
            return Binding(target=parts(node)[-1], value=parts(node)[0])
        return super().binding_at(node)

    def is_fixture(self, name: str, test: Node) -> bool:
        parameters = test.child_by_field_name("parameters")
        if parameters is None or name not in names_in(parameters) or name == "self" or name in BUILT_IN_NAMES:
            return False
        # A parameter that a decorator names is parametrized.
        whole = self.reader.with_decorators(test)
        return whole == test or name not in text(whole).partition("def ")[0]
