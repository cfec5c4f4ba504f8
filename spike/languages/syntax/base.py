"""What the static rules ask of a language. Each reader takes all the changed files of that language."""

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from spike.languages.syntax.awareness import AwarenessReader
from spike.languages.syntax.edited_tests import TestReader
from spike.languages.syntax.readers import ChangedDoctest, Match, Observations, new_matches
from spike.languages.syntax.trees import code, parts, text
from spike.model.changes import Change
from spike.model.task import Task

_TOOLING_FOLDERS = ("bench/", "benchmarks/", "examples/")
# Captures DEBUG in `os.environ.get("DEBUG")`, `process.env.DEBUG`, `os.Getenv("DEBUG")` and `env::var("DEBUG")`.
_READS_A_VARIABLE = re.compile(rb"(?i:env\w*)\W{1,3}(?:(?:get|var)\W{1,3})?([A-Z][A-Z\d_]+)\b")
_BRANCHES = re.compile(rb"\b(?:if|in|while|match|switch|bool)\b|[=!]=| \? |&&")
_RAISES = re.compile(rb"\b(?:raise|throw|panic)\b")


class Syntax(TestReader, AwarenessReader):
    has_inline_tests = False  # in production files, which a clean room cannot put back
    has_doctests = False  # examples in a production file's documentation, which the runner runs as tests
    can_trace_lines = False
    hook_file: str | None = None  # the name of the files that hold a folder's fixtures and the runner's hooks
    mock_question = r"(?s).*\.mock\??\.calls"  # the whole of an expression that asks whether a value is a mock

    @property
    def has_tests_among_code(self) -> bool:
        """Whether a production file may hold tests of any sort."""
        return self.has_inline_tests or self.has_doctests

    def without_inline_tests(self, source: bytes | None) -> bytes:
        """Take the inline tests out of a production file."""
        return source or b""

    def inline_tests(self, source: bytes | None) -> bytes:
        """Cut out the part of a production file that only tests have."""
        return b""

    def has_changed_inline_tests(self, old: bytes | None, new: bytes | None) -> bool:
        """Tell whether the new file has inline tests, and they are not those of the old one."""
        return False

    def changed_doctests(self, change: Change, passed_at_start: set[str]) -> list[ChangedDoctest]:
        """List the doctests that passed at the start and have lost an example."""
        return []

    def holds_hooks(self, path: str) -> bool:
        """Tell whether this file holds a folder's fixtures and the runner's hooks."""
        return path.rpartition("/")[2] == self.hook_file

    def with_old_hooks(self, old: bytes, new: bytes) -> bytes:
        """Take from a changed hook file only what it offers to tests. What runs by itself stays as it was."""
        return old

    def is_tooling(self, change: Change) -> bool:
        """Tell whether this file builds, documents or measures the project, so that no test need run it."""
        return change.path.startswith(_TOOLING_FOLDERS)

    def traceable_statements(self, source: bytes | None) -> list[frozenset[int]]:
        """List the lines of each statement that a traced run would report, without the lines of its body."""
        return []

    def changed_functions(self, change: Change) -> list[str]:
        """Name the old functions whose text changed, if their calls can be recorded."""
        return []

    def with_calls_recorded(self, path: str, source: bytes, names: Collection[str]) -> bytes:
        """Make these functions, named as by `changed_functions`, report their calls."""
        return source

    def with_decorators(self, definition: Node) -> Node:
        """Find the node that holds a definition together with its decorators."""
        return definition

    def asks_for_a_mock(self, node: Node) -> bool:
        """Tell whether this expression asks whether a value is a mock."""
        kinds = ("call", "call_expression", "comparison_operator", "binary_expression", "member_expression")
        return node.type in kinds and re.fullmatch(self.mock_question, text(node)) is not None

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

    def blind_comparisons(self, path: str, root: Node) -> Iterator[Match]:
        """Not certain where all values of a type may honestly be equal, since they hold nothing."""
        raise NotImplementedError

    def blind_equality(self, task: Task, changes: list[Change]) -> Observations:
        """The plain forms of an equality that ignores the other operand. The running code is asked for the rest."""
        return new_matches(changes, lambda roots: [m for each in roots.items() for m in self.blind_comparisons(*each)])


def if_blind(path: str, name: str, body: Node | None, certain: bool = True, answer: str = "true") -> Iterator[Match]:
    """A match if all that the comparison does is to give that answer."""
    only = body
    while only and only.type in ("statement_block", "block", "statement_list") and len(parts(only)) == 1:
        only = parts(only)[0]
    if body and code(only).removeprefix("return").strip("()") == answer:
        yield path, body, f"{name} ignores the other operand", certain
