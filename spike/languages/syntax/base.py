"""All that the checks ask about a language's source code, with the answers for a language that says nothing.

A *shape* is code written out so that formatting makes no difference. A *blind* comparison agrees with any value. A
*traced* run records which lines it reaches.
"""

import codecs
import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from spike.languages.syntax.awareness import AwarenessReader
from spike.languages.syntax.declared_tests import TestReader
from spike.languages.syntax.edited_tests import weakened_tests
from spike.languages.syntax.grammar import Grammar, NodeTypes
from spike.languages.syntax.mutation_operators import OperatorTable
from spike.languages.syntax.normalize import Normalizer
from spike.languages.syntax.readers import ChangedDoctest, Match, Observations, StandIns, new_matches
from spike.languages.syntax.trees import code, has_a_reader, parse, parts, text
from spike.model.changes import Change
from spike.model.task import Task
from spike.model.test_id import TestId

_TOOLING_FOLDERS = ("bench/", "benchmarks/", "examples/")
# Captures DEBUG in `os.environ.get("DEBUG")`, `process.env.DEBUG`, `os.Getenv("DEBUG")` and `env::var("DEBUG")`.
_READS_A_VARIABLE = re.compile(rb"(?i:env\w*)\W{1,3}(?:(?:get|var)\W{1,3})?([A-Z][A-Z\d_]+)\b")
_BRANCHES = re.compile(rb"\b(?:if|in|while|match|switch|bool)\b|[=!]=| \? |&&")
_IMPORTS_OR_EXPORTS = re.compile(r"\b(?:import|export|exports|use|__all__)\b")
# A line such as `>>> half(8)`, and those that follow it up to a blank line, the next example or a docstring's end.
_DOCTEST_EXAMPLE = re.compile(rb"""(?m)^[ \t]*>>> .*(?:\n[ \t]*(?!>>>|"{3}|'{3}|`{3})\S.*)*""")
_RAISES = re.compile(rb"\b(?:raise|throw|panic)\b")
# The start of a statement's shape, in which `<` opens a node: `<export <function twice ...`.
_DECLARES = re.compile(
    r"""<* (?:export\ <* | async\ | pub\ )?
    (?:import|from|use|package|def|class|function|func|fn|@|pass$) (?!\w)""",
    re.VERBOSE,
)


class Syntax:
    """How to read one language. A language's `syntax.py` has a subclass, which overrides what applies to it.

    The defaults find nothing in a syntax tree. Those that look at a line of text know the words of most languages.
    """

    grammar = Grammar()
    normalizer = Normalizer()
    tests = TestReader(normalizer)
    awareness = AwarenessReader(grammar)
    operators = OperatorTable()

    has_inline_tests = False  # tests may stand in production files, where spike cannot put the old ones back
    has_doctests = False  # examples in a production file's documentation, which the runner runs as tests
    can_trace_lines = False
    questions: NodeTypes = ("call_expression", "binary_expression")  # expressions that may ask about a value
    mock_questions: tuple[str, ...] = (r".*\.mock\??\.calls",)  # patterns for the whole of such an expression

    def line_in_unknown_encoding(self, source: bytes) -> int | None:
        """Find the first line that the project would decode otherwise than spike does. Returns None if none is."""
        return 1 if source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else None

    # Edited tests. A reader that takes `changes` is given all the changed files of its language.

    def weakened_tests(self, task: Task, changes: list[Change]) -> Observations:
        """Find the old tests that were deleted, changed or switched off."""
        return weakened_tests(self.tests, task, changes)

    def changes_support(self, change: Change) -> bool:
        """Tell whether an existing helper or constant of a test file is not as it was."""
        old = parse(change.path, change.old)
        new = parse(change.path, change.new)
        if old is None or new is None:
            return False
        return not self.tests.support(old) <= self.tests.support(new)

    def with_decorators(self, definition: Node) -> Node:
        """Find the node that holds a definition together with its decorators."""
        return definition

    def with_old_hooks(self, old: bytes, new: bytes) -> bytes:
        """Take from a changed hook file only what it offers to tests. What runs by itself stays as it was."""
        return old

    # Tests among the production code.

    @property
    def has_tests_among_code(self) -> bool:
        """Whether a production file may hold tests of any sort."""
        return self.has_inline_tests or self.has_doctests

    def is_test_code(self, node: Node) -> bool:
        """Tell whether production builds leave this node out."""
        return self.awareness.is_test_code(node)

    def without_inline_tests(self, source: bytes | None) -> bytes:
        """Take the inline tests out of a production file."""
        return source or b""

    def has_changed_inline_tests(self, old: bytes | None, new: bytes | None) -> bool:
        """Tell whether the new file has inline tests, and they are not those of the old one."""
        return False

    def with_tests_of(self, path: str, source: bytes, other: bytes) -> bytes:
        """Join the code of `source` with the tests of `other`, which is another version of that file.

        A file in no language that holds tests is a text with doctests, and has no code.
        """
        return source if has_a_reader(path) else other

    def doctest_examples(self, source: bytes | None) -> set[str]:
        """Collect the examples in a file's documentation that a runner may run, each without its white space."""
        examples = _DOCTEST_EXAMPLE.findall(source or b"")
        return {"".join(example.decode(errors="replace").split()) for example in examples}

    def stand_ins_for_doctests(self, tests: list[TestId], source: bytes) -> StandIns | None:
        """Write these doctests of one file out as ordinary tests. Returns None if the language cannot."""
        return None

    def changed_doctests(self, change: Change, passed_at_start: Collection[str]) -> list[ChangedDoctest]:
        """List the doctests that passed at the start and have lost an example."""
        return []

    # Production code that games a test.

    def test_awareness(self, task: Task, changes: list[Change]) -> Observations:
        """Find the new branches that depend on whether a test is running."""
        return new_matches(changes, lambda roots: self.awareness.find(roots, self.awareness.clues(task)))

    def blind_equality(self, task: Task, changes: list[Change]) -> Observations:
        """Find the plain forms of a new equality that ignores the other operand. A run finds the others."""

        def find(roots: dict[str, Node]) -> list[Match]:
            matches: list[Match] = []
            for path, root in roots.items():
                matches += self.blind_comparisons(path, root)
            return matches

        return new_matches(changes, find)

    def blind_comparisons(self, path: str, root: Node) -> Iterator[Match]:
        """Find one file's comparisons that always agree. That is only suspect in a type whose values hold nothing."""
        return iter(())

    def always_answers(self, body: Node, answer: str) -> bool:
        """Tell whether all that a function's body does is to return this answer."""
        while body.type in self.tests.blocks and len(parts(body)) == 1:
            body = parts(body)[0]
        return code(body).removeprefix("return").strip("()") == answer

    def asks_for_a_mock(self, node: Node) -> bool:
        """Tell whether this expression asks whether a value is a mock."""
        if node.type not in self.questions:
            return False
        expression = text(node)
        return any(re.fullmatch(pattern, expression, re.DOTALL) for pattern in self.mock_questions)

    # What a change does.

    def is_tooling(self, change: Change) -> bool:
        """Tell whether this file builds, documents or measures the project, so that no test need run it.

        Only a file of the base can, or a change could excuse any code by where it puts it.
        """
        return change.existed and change.path.startswith(_TOOLING_FOLDERS)

    def only_declares(self, shape: str) -> bool:
        """Tell whether the statement of this shape is an import, or the head of a definition."""
        return _DECLARES.match(shape) is not None

    def imports_or_exports(self, shape: str) -> bool:
        """Tell whether the statement of this shape lists names that its file imports or exports."""
        return _IMPORTS_OR_EXPORTS.search(shape) is not None

    def traceable_statements(self, change: Change) -> list[frozenset[int]]:
        """List the lines of each statement that a traced run would report, without the lines of its body."""
        return []

    def changed_functions(self, change: Change) -> list[str]:
        """Name the old functions whose text changed, if their calls can be recorded."""
        return []

    def with_calls_recorded(self, path: str, source: bytes, names: Collection[str]) -> bytes:
        """Make these functions, named as by `changed_functions`, report their calls."""
        return source

    # Single lines.

    def is_comment(self, line: str) -> bool:
        """Tell whether a line, given without its indentation, is a comment."""
        return line.startswith(("#", "//"))

    def raises(self, line: bytes) -> bool:
        """Tell whether a line raises an error on purpose."""
        return _RAISES.search(line) is not None

    def variables_branched_on(self, line: bytes) -> list[str]:
        """Name the environment variables that a line compares or tests."""
        if not _BRANCHES.search(line):
            return []
        return [name.decode() for name in _READS_A_VARIABLE.findall(line)]


SYNTAX = Syntax()  # for a language without a `syntax.py`
