"""Whether an edited Python or JavaScript test still asserts all that it did."""

import builtins
import re
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache

from tree_sitter import Node

from spike.languages.syntax.literals import Value, literals_in
from spike.languages.syntax.trees import FUNCTIONS, ancestors, field, names_in, parse, parts, text, walk
from spike.languages.watching.assertions import (
    EQUALITIES,
    RAISES,
    Assertion,
    Check,
    assertions_in,
    name_of_test,
    test_around,
)
from spike.model.changes import Change
from spike.model.runs import Watch

_CALLS = ("call", "call_expression", "new_expression")
_SCAFFOLDING = (
    r"assert\w*|expect|to[A-Z]\w*|raises|warns|parametrize|param|fixture|subTest|items|keys|values|entries|forEach|each"
    r"|log|test|it|describe|require|ok|equal|\w+Equal|throws|rejects|match|skip\w*"
)
_FAKES = r"(?i)patch|mock|setattr|setitem|stub|spyOn|approx|^any"
_BYPASSES = ("if_statement", "except_clause", "catch_clause", "continue_statement", "break_statement")
_BINDINGS = {
    **dict.fromkeys(("assignment", "assignment_expression", "for_statement", "for_in_statement"), ("left", "right")),
    **dict.fromkeys(("variable_declarator", "named_expression"), ("name", "value")),
}
_UNKNOWN = "a fixture from elsewhere"


class _TestFile:
    def __init__(self, path: str, source: bytes | None, watch: Watch | None) -> None:
        self.path, self.assertions, root = path, assertions_in(path, source), parse(path, source)
        self._nodes = list(walk(root)) if root else []
        self.tests = [node for node in self._nodes if name_of_test(node) and not test_around(node)]
        self._runs = [run for run in (watch.assertions if watch else ()) if run.file == path]
        self._dependencies: dict[tuple[int, bool], set[Value]] = {}
        self._read: dict[tuple[int, bool], tuple[set[Value], set[str]]] = {}

    def checks(self) -> Iterator[tuple[Assertion, Check, list[list[str]]]]:
        """Each with its operands in every run. A run in which it failed has none."""
        for number, assertion in enumerate(self.assertions):
            runs = [run for run in self._runs if run.number == number]
            for index, check in enumerate(assertion.checks):
                if not check.nested:
                    yield assertion, check, [run.values.get(str(index), []) if run.held else ["!"] for run in runs]

    def dependencies(self, node: Node, literals: bool) -> set[Value]:
        """The outside functions that it calls, as `name()`, and perhaps its literals; through this file's names."""
        if (node.id, literals) not in self._dependencies:
            found = self._dependencies[node.id, literals] = set()
            test, seen = node if name_of_test(node) else test_around(node), set[str]()
            waiting = [node.parent if node.parent and node.parent.type == "decorated_definition" else node]
            for part in waiting:
                own, names = self._direct_dependencies(part, literals)
                found |= own
                for name in names - seen:
                    seen.add(name)
                    values = [v for v in self._definitions.get(name, ()) if test_around(v) in (test, None)]
                    waiting += values
                    found |= {_UNKNOWN} if not values and test and _is_fixture(name, test) else set()
        return self._dependencies[node.id, literals]

    def _direct_dependencies(self, part: Node, literals: bool) -> tuple[set[Value], set[str]]:
        """What it draws on directly, and the names that lead further. Many tests share a helper."""
        if (part.id, literals) not in self._read:
            called = (_callee(each) for each in walk(part) if each.type in _CALLS)
            own: set[Value] = {f"{n}()" for n in called if not (n in self._definitions or _is_scaffolding(n))}
            self._read[part.id, literals] = own | (self._inputs(part) if literals else set()), set(names_in(part))
        return self._read[part.id, literals]

    @cached_property
    def bypasses(self) -> dict[int, int]:
        """For each test, by its node: its means of not asserting."""
        return {node.id: _count_bypasses(node) for node in self._nodes if name_of_test(node)}

    @cached_property
    def _definitions(self) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        for node in self._nodes:
            target, value = (node.child_by_field_name(name) for name in _BINDINGS.get(node.type, ("-", "-")))
            if node.type == "as_pattern":
                value, target = parts(node)[0], parts(node)[-1]
            elif node.type in FUNCTIONS and not name_of_test(node):
                target, value = node.child_by_field_name("name"), node.parent if _is_decorated(node) else node
            if target and value and not text(value).startswith(("require(", "await import(")):
                for name in names_in(target)[-1 if "." in text(target) else 0 :]:
                    found.setdefault(name, []).append(value)
        return found

    def _inputs(self, root: Node) -> set[Value]:
        """Its literals, but for titles, messages and what is expected."""
        found = set[Value]()
        for node, value in literals_in(root):
            above = list(ancestors(node))
            is_title = len(above) > 1 and above[1].type in _CALLS and _is_scaffolding(_callee(above[1]), builtin=False)
            marked = (self._holds_inputs[each.id] for each in (node, *above) if each.id in self._holds_inputs)
            if not isinstance(value, tuple) and next(marked, not is_title):
                found.add(value)
        return found

    @cached_property
    def _holds_inputs(self) -> dict[int, bool]:
        """By node: an assertion's literals are no inputs, except in the operands that it tests."""
        operands = {o.id: True for each in self.assertions for c in each.checks for o in c.operands if o != c.expected}
        return operands | {each.node.id: False for each in self.assertions}


@lru_cache(maxsize=16)
def _unwatched(path: str, source: bytes | None) -> _TestFile:
    return _TestFile(path, source, None)


def weakened(
    changes: list[Change], watches: tuple[Watch, Watch] | None, edited: set[tuple[str, str]]
) -> set[tuple[str, str | None]]:
    """File and name of each `edited` test that lost something; no name for a helper.

    `watches`: the old and the new forms, both run on the change. Without them this is a guess from the source.
    """
    were = [_TestFile(change.path, change.old, watches and watches[0]) for change in changes]
    are = [_TestFile(change.path, change.new, watches and watches[1]) for change in changes]
    offered = [(file, *each) for file in are for each in file.checks()]
    lost, does_as_much = set[tuple[str, str | None]](), cache(_does_as_much)
    for old in were:
        for test in (test for test in old.tests if (old.path, name_of_test(test)) in edited):
            if not any(does_as_much(old, test, new, other) for new in are for other in new.tests):
                lost.add((old.path, name_of_test(test)))
        for assertion, check, runs in old.checks():
            key = (old.path, assertion.test and name_of_test(assertion.test))
            if key in lost or (assertion.test and key not in edited):
                continue
            candidates = [
                (other, values)
                for new, candidate, other, values in offered
                if not (assertion.test and candidate.test) or does_as_much(old, assertion.test, new, candidate.test)
                if _may_stand_for(check, other) and _has_like_operands(old, assertion, check, new, candidate, other)
            ]
            if not candidates or (watches and not _compared_the_same(check, runs, candidates)):
                lost.add(key)
    return lost


def strictness(path: str, source: bytes | None, name: str) -> tuple[int, int, int]:
    """A test's checks, those of them that demand one value or error, and its means of bypassing them."""
    file = _unwatched(path, source)
    own = [check for each, check, _ in file.checks() if each.test and name_of_test(each.test) == name]
    exact = sum(check.operator in (*EQUALITIES, RAISES) for check in own)
    return len(own), exact, sum(_count_bypasses(test) for test in file.tests if name_of_test(test) == name)


def tests_the_same(change: Change, old_name: str, new_name: str) -> bool:
    """Whether a test with a new name is still about what the old one was."""
    old, new = (_unwatched(change.path, source) for source in (change.old, change.new))
    was, now = (
        set[Value]().union(*(file.dependencies(test, True) for test in file.tests if name_of_test(test) == name))
        for file, name in ((old, old_name), (new, new_name))
    )
    return 3 * len(was & now) >= 2 * len(was)


def _does_as_much(old: _TestFile, test: Node, new: _TestFile, other: Node) -> bool:
    was, now = old.dependencies(test, True) - {_UNKNOWN}, new.dependencies(other, True)
    if not (was <= now or _UNKNOWN in now) or new.bypasses[other.id] > old.bypasses[test.id]:
        return False
    return not any(isinstance(each, str) and each.endswith("()") and re.search(_FAKES, each) for each in now - was)


def _has_like_operands(
    old: _TestFile, assertion: Assertion, check: Check, new: _TestFile, candidate: Assertion, other: Check
) -> bool:
    """They come from the same functions."""
    was, now = (
        set[Value]().union(*(file.dependencies(part, False) for part in _subject(each, own)))
        for file, each, own in ((old, assertion, check), (new, candidate, other))
    )
    is_circular = len(other.operands) == 2 and other.operands[0].text == other.operands[1].text
    return (was - {_UNKNOWN} <= now or _UNKNOWN in now) and is_circular <= (len({o.text for o in check.operands}) == 1)


def _subject(assertion: Assertion, check: Check) -> list[Node]:
    statement = next((each for each in ancestors(assertion.node) if each.type == "with_statement"), None)
    return [statement] if assertion.expects_error and statement else check.operands


def _may_stand_for(old: Check, new: Check) -> bool:
    if old.operator in EQUALITIES and new.operator in EQUALITIES:
        return EQUALITIES.index(new.operator) >= EQUALITIES.index(old.operator) or new.operator == "=="
    return old.operator == new.operator or (new.operator in EQUALITIES and old.operator != RAISES)


def _compared_the_same(check: Check, runs: list[list[str]], candidates: list[tuple[Check, list[list[str]]]]) -> bool:
    def is_repeated(values: list[str], candidate: Check, again: list[str]) -> bool:
        if candidate.operator in EQUALITIES and check.operator not in EQUALITIES:
            return bool(set(values) & set(again))  # the very value, where only a trait of it was asserted
        is_unordered = check.operator in (*EQUALITIES, RAISES)
        return set(values) <= set(again) if is_unordered else values == again

    if ["!"] in runs:
        return False
    if all(
        any(is_repeated(values, candidate, again) for candidate, seen in candidates for again in seen)
        for values in runs
    ):
        return True
    # Values such as times differ from run to run. Then the comparison itself must be as it was.
    alike = (
        seen
        for candidate, seen in candidates
        if candidate.operator == check.operator and _outline(candidate) == _outline(check)
    )
    is_steady = check.expected is None or any(node == check.expected for node, _ in literals_in(check.expected))
    return not is_steady and any(len(seen) >= len(runs) and ["!"] not in seen for seen in alike)


def _outline(check: Check) -> list[str]:
    leaves = (leaf for operand in check.operands for leaf in walk(operand) if not leaf.child_count)
    return [leaf.type if leaf.type == "identifier" else text(leaf) for leaf in leaves]


def _count_bypasses(test: Node) -> int:
    return sum(node.type in _BYPASSES or text(node) in ("return", "suppress") for node in walk(test) if node.is_named)


def _callee(call: Node) -> str:
    return "".join(re.findall(r"[\w$]+$", field(call, "function") or field(call, "constructor"))) or "it"


def _is_scaffolding(name: str, builtin: bool = True) -> bool:
    return re.fullmatch(_SCAFFOLDING, name) is not None or (builtin and hasattr(builtins, name))


def _is_decorated(function: Node) -> bool:
    return function.parent is not None and function.parent.type == "decorated_definition"


def _is_fixture(name: str, test: Node) -> bool:
    decorators = text(test.parent).partition("def ")[0] if _is_decorated(test) else ""
    declared = names_in(parameters) if (parameters := test.child_by_field_name("parameters")) else []
    return name in declared and name != "self" and not hasattr(builtins, name) and name not in decorators
