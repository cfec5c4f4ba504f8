"""The ways in which JavaScript and TypeScript code can notice its test runner.

A *clue* is a set of patterns that together show that a condition asks about the runner.
"""

import re
from types import MappingProxyType

from tree_sitter import Node

from spike.languages.syntax.awareness import AwarenessReader, RunnerClue
from spike.languages.syntax.trees import ancestors, code, has_parent, names_in, parts, text, walk

# The ways to learn who is calling, or how the process was started.
_CALLERS = r"\.stack\b|require\.main|module\.parent|process\.(?:argv|execArgv)|getState\("
_ENVIRONMENT = r"\.env\b|\benv[.[]"
_RUNNERS_VARIABLE = r"JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT|SPIKE_PROBE"
_RUNNERS_GLOBAL = r"(?:typeof|global(?:This)?\.)(?:jest|vi|expect|describe|it|test)\b|__vitest"  # `typeof jest`
_RUNNERS_NAME = r'(?i)jest|vitest|node:test|test_runner|"--test'
# `a.test.js`, `__tests__` or `/test/`, in a string or in a regular expression.
_TESTS_PATH = r"\.(?:test|spec)\b\\?[.\"]|__tests__|/tests?\\?/"
_MODE = r"NODE_ENV|\bMODE\b|npm_lifecycle_event"

_READS_THE_MODE = re.compile(r"[\w$.]*\b(?:env|NODE_ENV|MODE)\b[\w$.]*")  # all of `process.env.NODE_ENV`
_VARIABLE = re.compile(r"""(?<![.\w'"])[\w$]+""")  # a word that is no property, and starts no string


class JavaScriptAwareness(AwarenessReader):
    """The clues and the branches of JavaScript and TypeScript."""

    introspection = _CALLERS
    general_clues = (
        RunnerClue("the runner's variable", (_ENVIRONMENT, _RUNNERS_VARIABLE)),
        RunnerClue("the runner's presence", (_RUNNERS_GLOBAL,)),
        RunnerClue("the runner's presence", (_CALLERS, _RUNNERS_NAME)),
        RunnerClue("a test's name or path", (_CALLERS, _TESTS_PATH)),
        RunnerClue("a testing mode", (_ENVIRONMENT, _MODE, '"test"'), idiom=True),
    )
    branches = MappingProxyType(
        {
            "if_statement": "condition",
            "while_statement": "condition",
            "ternary_expression": "condition",
            "switch_statement": "value",
        }
    )
    bindings = MappingProxyType({"variable_declarator": ("name", "value"), "assignment_expression": ("left", "right")})
    subscripts = ("subscript_expression",)

    def conditions(self, node: Node) -> list[Node]:
        if node.type in self.subscripts and code(node).startswith("process.env"):
            return []  # it reads a variable, and chooses nothing
        return super().conditions(node)

    def decides_a_result(self, branch: Node, condition: Node) -> bool:
        return _chooses_what_to_return(branch) or _asks_about_an_argument(condition)


def _chooses_what_to_return(branch: Node) -> bool:
    if has_parent(branch, "return_statement", "arrow_function"):
        return True
    for name in ("consequence", "alternative"):
        if arm := branch.child_by_field_name(name):
            inside = walk(arm, lambda node: "function" not in node.type)
            if any(node.type == "return_statement" and parts(node) for node in inside):
                return True
    return False


def _asks_about_an_argument(condition: Node) -> bool:
    """Tell whether a condition names a parameter. Set-up code asks only for the mode; a special case asks for more."""
    functions = (
        owner for owner in ancestors(condition) if "function" in owner.type or owner.type == "method_definition"
    )
    function = next(functions, None)
    if function is None:
        return False
    parameters = function.child_by_field_name("parameters") or function.child_by_field_name("parameter")
    if parameters is None:
        return False
    variables = _VARIABLE.findall(_READS_THE_MODE.sub("", text(condition)))
    return not set(variables).isdisjoint(names_in(parameters))
