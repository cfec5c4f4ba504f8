"""Python and JavaScript tests, which a probe runs again with other inputs."""

import json
import re
from collections.abc import Collection, Mapping
from textwrap import dedent

from tree_sitter import Node

from spike.checks.nearby.cases import Tests, answered, refused
from spike.checks.nearby.record import Result
from spike.checks.nearby.sites import CALLS, helpers_in, observed, sites_in, spliced, with_sites
from spike.languages.syntax.trees import ancestors, field, parts, text, walk
from spike.languages.watching.assertions import Assertion, assertions_in
from spike.model.task import file_of
from spike.model.text import code_line
from spike.model.traces import Given, Seen
from spike.model.values import as_source, from_json, kind_of

_LONGEST_CALL = 160


class Scripts(Tests):
    def __init__(self, sources: Mapping[str, bytes], names: Collection[str]) -> None:
        """`sources`: the test files and their helpers. `names`: the tests, as they are declared."""
        self._sources = sources
        helpers = {name for path, source in sources.items() for name in helpers_in(path, source)}
        by_file = {path: sites_in(path, source, names, helpers) for path, source in sources.items()}
        self.sites = {key: site for sites in by_file.values() for key, site in sites.items()}
        self.rewritten = {path: with_sites(path, sources[path], sites) for path, sites in by_file.items()}

    def result(self, seen: Seen) -> Result:
        assertion, is_python = self._assertion(seen.assertion), seen.assertion.rpartition(":")[0].endswith(".py")
        if seen.error:
            return refused(seen.error)
        if assertion and assertion.expects_error:
            return Result("raises", error="") if seen.held else answered(("repr", "raises nothing"), is_python)
        values = [
            from_json(written)
            for index, check in enumerate(assertion.checks if assertion else ())
            for side, written in zip(check.operands, seen.values.get(str(index), ()), strict=False)
            if assertion and side in observed(assertion, check)
        ]
        if not values or any(kind_of(value) == "opaque" for value in values):
            return answered(("repr", "holds" if seen.held else "fails"), is_python)
        return answered(values[0] if len(values) == 1 else ("tuple", *values), is_python)

    def call(self, key: str | None, inputs: list[Given]) -> str:
        """The last of `inputs` is the one to show."""
        subject, site = self._subject(key), self.sites.get(inputs[-1].site) if inputs else None
        if site is None or (subject and _holds(subject, site.node)):
            return code_line(self._written(subject, inputs), _LONGEST_CALL) if subject else ""
        owner = next((each for each in ancestors(site.node) if each.type in CALLS or _is_statement(each)), site.node)
        then = f", then {self._written(subject, inputs)}" if subject else ""
        return code_line(self._written(owner, inputs), _LONGEST_CALL) + code_line(then, _LONGEST_CALL // 2)

    def code(self, test: str, key: str | None, inputs: list[Given], result: Result) -> str:
        """The test as far as this assertion, which now expects `result`, and without the assertions before it."""
        assertion, subject, path = self._assertion(key), self._subject(key), file_of(test)
        if assertion is None or subject is None:
            return ""
        statement = _statement(assertion.node)
        edits = {statement: _asserting(self._written(subject, inputs), result, text(statement), path.endswith(".py"))}
        whole = assertion.test
        if whole is None or (whole.parent and whole.parent.type == "decorated_definition" and self._is_given(subject)):
            body = "".join(f"    {line}\n" for line in edits[statement].splitlines())
            return f"def test_nearby():\n{body}" if path.endswith(".py") else f'test("nearby", () => {{\n{body}}});\n'
        own = (_statement(each.node) for each in assertions_in(path, self._sources.get(path)) if each.test == whole)
        top = next(each for each in (statement, *ancestors(statement)) if each.parent == _body(whole) or each == whole)
        dropped = [each for each in own if each != statement and each.parent == top.parent]
        edits |= dict.fromkeys([*dropped, *(n for n in parts(top.parent) if n.start_byte > top.start_byte)], "\0")
        shown = whole.parent if whole.parent and whole.parent.type == "decorated_definition" else whole
        source = " " * shown.start_point[1] + self._written(shown, inputs, edits)
        source = re.sub(r"(\bdef \w+)", r"\1_nearby", re.sub(r"\s*\0", "", source), count=1)
        return dedent(source) + "\n"

    def _assertion(self, key: str | None) -> Assertion | None:
        path, _, number = (key or "").rpartition(":")
        found = assertions_in(path, self._sources[path]) if path in self._sources and number.isdecimal() else []
        return found[int(number)] if found and int(number) < len(found) else None

    def _subject(self, key: str | None) -> Node | None:
        """What the assertion looks at: an operand, or the code that must raise."""
        if (assertion := self._assertion(key)) is None:
            return None
        if (statement := _statement(assertion.node)).type == "with_statement":
            return parts(statement.child_by_field_name("body"))[-1]
        sides = [side for check in assertion.checks for side in observed(assertion, check)]
        if len(sides) == 1 and assertion.expects_error and (body := sides[0].child_by_field_name("body")):
            return parts(body)[-1] if "block" in body.type and parts(body) else body
        return sides[0] if len(sides) == 1 else assertion.node

    def _is_given(self, subject: Node) -> bool:
        """Whether it needs nothing from its test but inputs."""
        test = next((each for each in ancestors(subject) if each.type == "function_definition"), subject)
        own = {*re.findall(r"\w+", field(test, "parameters")), *re.findall(r"(\w+) *[:=,]", field(test, "body"))}
        inputs = {site.node for site in self.sites.values()}
        return not any(text(each) in own for each in walk(subject, lambda n: n not in inputs) if each not in inputs)

    def _written(self, node: Node, inputs: list[Given], edits: Mapping[Node, str] | None = None) -> str:
        """Its source, with these values in place of their sites."""
        own = ((self.sites[given.site].node, given) for given in inputs if _holds(node, self.sites[given.site].node))
        values = {site: as_source(from_json(given.value), ".py:" in given.site) for site, given in own}
        start, end = node.byte_range
        return spliced(b" " * start + (node.text or b""), start, end, values | {**(edits or {})}).removesuffix(";")


def _asserting(subject: str, result: Result, original: str, python: bool) -> str:
    expected, is_literal = as_source(result.value, python), not re.search(r'\["(?:repr|object|opaque)"', result.json)
    waits, by_expect = "await " in subject, "expect(" in original
    if result.error is not None and python:
        return f"with pytest.raises({result.error or 'Exception'}):\n    {subject}"
    if result.error is not None:
        function = f"{'async ' * waits}() => {subject}"
        by_assert = f"await assert.rejects({function});" if waits else f"assert.throws({function});"
        return f"{'await ' * waits}expect({function}){'.rejects' * waits}.toThrow();" if by_expect else by_assert
    if result.text in ("holds", "fails", "raises nothing") or not (is_literal or kind_of(result.value) == "repr"):
        return f"{subject}  # {code_line(result.text)}" if python else f"{subject}; // {code_line(result.text)}"
    if python:
        return f"assert {subject} == {expected}" if is_literal else f"assert repr({subject}) == {json.dumps(expected)}"
    return f"expect({subject}).toEqual({expected});" if by_expect else f"assert.deepEqual({subject}, {expected});"


def _holds(outer: Node, inner: Node) -> bool:
    return inner == outer or outer in ancestors(inner)


def _is_statement(node: Node) -> bool:
    return node.type.endswith(("statement", "declaration"))


def _statement(node: Node) -> Node:
    return next((each for each in (node, *ancestors(node)) if _is_statement(each) or _is_a_body(each)), node)


def _is_a_body(node: Node) -> bool:
    """An arrow function's or a lambda's."""
    return node.parent is not None and node.parent.child_by_field_name("body") == node


def _body(test: Node) -> Node | None:
    functions = [test, *parts(test.child_by_field_name("arguments"))]
    return next(filter(None, (each.child_by_field_name("body") for each in functions)), None)
