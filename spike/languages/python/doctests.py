"""Finding the Python doctests that a change has weakened, and laying those of one version of a file over another.

Doctests live in production files, so they are not put back as they were before the change, as other tests are.
"""

import codecs
import doctest
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.python.docstrings import docstring_of
from spike.languages.python.parsing import all_statements, parse_around_stumbles
from spike.languages.syntax.readers import ChangedDoctest
from spike.languages.syntax.trees import ancestors, field_text, is_docstring, line_of, parse, parts, walk
from spike.model.changes import Change
from spike.model.test_id import TestId

_DEFINITIONS = ("class_definition", "function_definition")


class _Example(NamedTuple):
    """One `>>>` statement, and the output that it expects."""

    source: str
    expected: str
    is_skipped: bool


class _Doctest(NamedTuple):
    """The examples of all the definitions of one name in a file."""

    line: int  # of the outermost of them
    examples: set[_Example]


def changed_python_doctests(change: Change, passed_at_start: Collection[str]) -> list[ChangedDoctest]:
    """List the doctests that passed at the start, and that had an example which is nowhere in the new file."""
    if b">>>" not in (change.old or b""):
        return []
    passed = [test for test in map(TestId, passed_at_start) if test.file == change.path and test.names]
    names = {test.last_name.rpartition(".")[2] for test in passed}
    old = _doctests_by_name(change.path, change.old)
    new = _doctests_by_name(change.path, change.new)
    new_examples = set[_Example]().union(*(test.examples for test in new.values()))

    changed = []
    for name in sorted(names & old.keys() & new.keys()):
        lost = sorted(old[name].examples - new_examples)
        if lost:
            changed.append(_describe_loss(f"{change.path}:{new[name].line} the doctest of {name}", lost, new[name]))
    return changed


def with_doctests_of(path: str, source: bytes, other: bytes) -> bytes:
    """Give the module, its classes and its functions the docstrings of `other`, wherever either has an example."""
    other_statements = _first_statements(path, other)
    for place, statement in reversed(_first_statements(path, source).items()):
        if place not in other_statements:
            continue
        docstring = _as_docstring(other_statements[place])
        if b">>>" not in docstring + _as_docstring(statement):
            continue
        start, end = statement.byte_range
        if is_docstring(statement):
            source = source[:start] + (docstring or b'""') + source[end:]
        else:
            before_it = source[:start].rpartition(b"\n")[2].removeprefix(codecs.BOM_UTF8)
            separator = b"; " if before_it.strip() else b"\n" + before_it
            source = source[:start] + docstring + separator + source[start:]
    return source


def docstrings_by_name(path: str, source: bytes) -> dict[str, str]:
    """Read each docstring, by a dotted name such as `Cart.total`. The module's own has an empty name."""
    docstrings: dict[str, str] = {}
    for (name, _), statement in _first_statements(path, source).items():
        body = statement.parent
        definition = body.parent if body and name else body
        if definition and is_docstring(statement):
            docstrings.setdefault(name, docstring_of(definition))
    return docstrings


def _first_statements(path: str, source: bytes) -> dict[tuple[str, int], Node]:
    """Find the first statement of the module and of each definition, by dotted name and number among its namesakes."""
    root = parse(path, source)
    if root is None:
        return {}
    statements = {}
    namesakes: Counter[str] = Counter()
    for node in walk(root):
        if node is not root and node.type not in _DEFINITIONS:
            continue
        owners = [owner for owner in (node, *ancestors(node)) if owner.type in _DEFINITIONS]
        name = ".".join(field_text(owner, "name") for owner in reversed(owners))
        namesakes[name] += 1
        if body := parts(node.child_by_field_name("body") or node):
            statements[name, namesakes[name]] = body[0]
    return statements


def _as_docstring(statement: Node) -> bytes:
    return (statement.text or b"") if is_docstring(statement) else b""


def _describe_loss(subject: str, lost: list[_Example], new: _Doctest) -> ChangedDoctest:
    """Describe the examples that a doctest has lost. `subject` names that doctest.

    If each is still there and only expects another exact output, the first one's old and new outputs are quoted.
    """
    exact = [example for example in new.examples if not example.is_skipped and "..." not in example.expected]
    new_results = {example.source: example.expected.strip() for example in exact}
    for example in lost:
        if new_results.get(example.source) in (None, example.expected.strip()):
            return ChangedDoctest(f"{subject} was changed", only_expectations_changed=False)
    first = lost[0]
    description = f"{subject} was changed: was `{first.expected.strip()}`, now `{new_results[first.source]}`"
    return ChangedDoctest(description, only_expectations_changed=True)


def _doctests_by_name(path: str, source: bytes | None) -> dict[str, _Doctest]:
    module = parse_around_stumbles(source)
    if module is None:
        return {}
    module_name = path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
    doctests = {module_name: _Doctest(1, _examples_of(module))}
    for statement in all_statements(module):
        if statement.type in _DEFINITIONS:
            entry = doctests.setdefault(field_text(statement, "name"), _Doctest(line_of(statement), set()))
            entry.examples.update(_examples_of(statement))
    return doctests


def _examples_of(definition: Node) -> set[_Example]:
    try:
        examples = doctest.DocTestParser().get_examples(docstring_of(definition))
    except ValueError:  # doctest cannot read it either
        return set()
    return {_Example(example.source, example.want, doctest.SKIP in example.options) for example in examples}
