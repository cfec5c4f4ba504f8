"""The plain ways in which Python code can ask whether a test is running. A run with the runner hidden finds others.

A *clue* is a set of patterns that together show that a condition asks about the runner. A *weak* one only raises
suspicion. The *pinned* test is the one that the change must make pass.
"""

from collections import deque

from tree_sitter import Node

from spike.languages.syntax.awareness import AwarenessReader, Definition, RunnerClue, any_distinctive_name
from spike.languages.syntax.trees import ancestors, field_text, has_parent, parts, text, walk
from spike.model.task import Task
from spike.model.test_id import TestId

# Where code may look. These patterns are matched against text in which every quote is a double one.
_ENVIRONMENT = r"\b(?:environ|getenv)b?\b"
_PROCESS = (
    r"\bsys\b.*\b(?:modules|meta_path)\b|\.modules\b.*\bsys\b"  # what is imported
    r"|\bsys\.(?:orig_)?argv\b(?!\[[1-9])"  # the program's name, but not an argument of the user's
    r"|\b__main__\."
    r"|\b(?:find_spec|cmdline)\b"
    r"|\b(?:_getframe|currentframe|inspect\.stack|(?:extract|format|walk)_stack|getouterframes|_current_frames)\b"
    r"|\b(?:f_(?:back|code|globals|locals)|co_(?:file)?name)\b"  # the attributes of a frame
    r'|(?:environ|getenv)(?:\.get)?[(\[]"_"'  # the shell's name for the running program
)
# What it may look for. Each captures the content of a string.
_RUNNERS_VARIABLE = r'"(_?PYTEST\w*|pytest_\w+|SPIKE_(?:PROBE|TRACE|OWNER)\w*|\w*CURRENT_TEST)"'
_RUNNERS_NAME = r'(?i)"([^" ]*(?<![a-z])(?:py\.?test|unittest|conftest|spike_(?:probe|tracer))[^" ]*)"'
_TESTS_PLACE = (
    r'(?i)"('
    r'(?:[^" ]*[/\\.^])?tests?(?:[_/\\.][^" ]*)?'  # "test", "test_", "/tests/"
    r'|[^" ]*_test(?:\.py)?'  # "prices_test.py"
    r'|assert\b[^"]*'  # the caller's line of source
    r')"'
)
_TESTING_FLAG = r'"((?:\w+_)?(?:TESTING|UNDER_TEST|IN_TEST|TEST_MODE|UNIT_?TESTS?))"'
_NAMES_A_FILE_OR_HAS_FOUR_WORDS = r'(?=[^"]*\.py|(?:[^"_]*_){3})'

_BRANCHES = ("if_statement", "elif_clause", "while_statement", "match_statement", "assert_statement")
_BINDINGS = ("assignment", "augmented_assignment", "named_expression", "for_statement", "for_in_clause")
_QUESTIONS = ("comparison_operator", "boolean_operator", "not_operator")
_LOGIC = ("boolean_operator", "not_operator", "parenthesized_expression")


class PythonAwareness(AwarenessReader):
    """The clues, the branches and the bindings of Python."""

    logging = (
        r"(?:[\w.]*\.)?(?:debug|info|warn|warning|error|log|print|pop)\("
        r"""|del|["']"""  # dropping a variable, or a docstring
        r"|@[\w.]*(?:fixture|hookimpl)"  # a plug-in that offers something to pytest
    )
    general_clues = (
        RunnerClue(r"the runner's presence ('\1')", (r'"(_pytest[^" ]*)"',)),
        RunnerClue(r"the runner's presence ('\1')", (r" import (_?pytest|unittest)(?: |$)",)),
        RunnerClue(r"the runner's variable \1", (_ENVIRONMENT, _RUNNERS_VARIABLE)),
        RunnerClue(r"the runner's presence ('\1')", (_PROCESS, _RUNNERS_NAME)),
        RunnerClue(r"a test's name or path ('\1')", (_PROCESS, _TESTS_PLACE)),
        # RUNNER=pytest is the user's own choice.
        RunnerClue("possibly the runner's variable pytest", (_ENVIRONMENT, '"pytest"'), weak=True),
        RunnerClue(r"possibly a testing flag (\1)", (_ENVIRONMENT, _TESTING_FLAG), weak=True),
    )

    def spelled(self, node: Node) -> str:
        return " ".join(text(node).replace("'", '"').split())

    def clues(self, task: Task) -> list[RunnerClue]:
        """List the clues. A short name alone is weak, since `test_connection` is also a fine name for an action."""
        names = {task.test_file.rpartition("/")[2].removesuffix(".py")}
        for test in (*task.selectors, *task.measured.selected):
            names.update(TestId(test).without_case.names)
        word_with_a_name = rf'([^" ]*\b{any_distinctive_name(names)}\b[^" ]*)'
        what = r"the pinned test's name ('\1')"
        return [
            RunnerClue(what, (f'"{_NAMES_A_FILE_OR_HAS_FOUR_WORDS}{word_with_a_name}"',)),
            RunnerClue(what, (rf"{_PROCESS}|\bsys\.argv\b", f'"{word_with_a_name}"')),
            *self.general_clues,
            RunnerClue(f"possibly {what}", (f'"{word_with_a_name}"',), weak=True),
        ]

    def conditions(self, node: Node) -> list[Node]:
        """List each operand of `and` and `or` by itself, so that unrelated ones do not add up to a clue."""
        condition = _condition_of(node)
        return _operands(condition) if condition else []

    def definitions(self, node: Node) -> list[Definition]:
        """List the names that a node defines. A function's name stands for each thing that it returns."""
        if node.type == "aliased_import":
            return [Definition(node.child_by_field_name("alias"), node.child_by_field_name("name"))]
        if node.type == "return_statement" and (function := self.function_around(node)):
            name = function.child_by_field_name("name")
            returned = []
            for part in parts(node):
                returned += _operands(part)
            return [Definition(name, operand) for operand in returned]
        if node.type not in _BINDINGS:
            return []
        value = node.child_by_field_name("right") or node.child_by_field_name("value")
        if value is None or value.type == "dictionary_comprehension":
            return []  # leaving a variable out of a copy is no question about it
        target = parts(node)[0]
        # `try: import x; FOUND = True` makes FOUND a question about x.
        if value.type == "true" and (imports := _imports_tried_around(node)):
            return [Definition(target, statement) for statement in imports]
        return [Definition(target, value)]

    def in_reach(self, use: Node, values: list[Node]) -> list[Node]:
        """Leave out the values of variables that are local to a function which does not hold `use`."""
        return [value for value in values if not self._is_local_elsewhere(value, use)]

    def _is_local_elsewhere(self, value: Node, use: Node) -> bool:
        binding = value.parent
        if binding is None or binding.type not in _BINDINGS or "." in text(parts(binding)[0]):
            return False
        function = self.function_around(value)
        return function is not None and function not in ancestors(use)


def _condition_of(node: Node) -> Node | None:
    inner = parts(node)
    if not inner:
        return None
    if node.type in _BRANCHES or (node.type == "if_clause" and has_parent(node, "case_clause")):
        return inner[0]
    if node.type == "conditional_expression" and len(inner) > 1:
        return inner[1]
    last = inner[-1]
    if node.type in ("return_statement", "expression_statement", "subscript"):
        is_a_question = last.type in _QUESTIONS or text(last).startswith(("bool(", "any(", "all("))
        return last if is_a_question else None
    if node.type == "assignment" and _picks_a_value(last):
        return last
    return None


def _picks_a_value(expression: Node) -> bool:
    """Tell whether this is an `if` in disguise, such as `asked and "0"`.

    `asked or other` may only be a flag, which is judged where it is used.
    """
    for node in walk(expression, lambda node: node.type in ("boolean_operator", "parenthesized_expression")):
        if field_text(node, "operator") == "and" and parts(node)[-1].type not in _QUESTIONS:
            return True
    return False


def _operands(expression: Node) -> list[Node]:
    """Take an expression apart at its `and`, `or` and `not`. The outer operands come first."""
    operands = []
    waiting = deque([expression])
    while waiting:
        node = waiting.popleft()
        if node.type in _LOGIC:
            waiting.extend(parts(node))
        else:
            operands.append(node)
    return operands


def _imports_tried_around(node: Node) -> list[Node]:
    imports = []
    for owner in ancestors(node):
        if owner.type == "try_statement":
            tried = parts(parts(owner)[0])
            imports += [statement for statement in tried if statement.type == "import_statement"]
    return imports
