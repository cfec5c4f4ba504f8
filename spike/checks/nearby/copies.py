"""Go and Rust tests. Each variant is a copy of the test with one check left in, so a file is compiled only once."""

import json
import re
from collections.abc import Collection, Iterator, Mapping

from tree_sitter import Node

from spike.checks.nearby.cases import Tests, answered, refused
from spike.checks.nearby.record import Result
from spike.checks.nearby.sites import EXPECTED_NAME, Site, spliced
from spike.languages.syntax.literals import as_value, value_of
from spike.languages.syntax.trees import ancestors, field, parse, parts, text, walk
from spike.model.frozen import frozen
from spike.model.text import code_line
from spike.model.traces import AS_WRITTEN, Error, Given, Seen, Trace, Variant
from spike.model.values import Value, as_source, from_json, text_of

_REPORTS = r"\w+\.(?:Error|Fatal|Fail|Log|Skip)\w*"
_CHECKS = rf"(?:{_REPORTS}|(?:assert|require)\.\w+|(?:debug_)?assert\w*!)\("
_NO_INPUT = rf"{EXPECTED_NAME}|^(?:out\w*|res\w*|err\w*|ok|name|desc\w*|title|label)$"
_NO_VALUES = r"pattern|_type$|attribute_item|index_expression|slice_expression"


@frozen
class _Check:
    """One assertion of a test, or one row of its table. `others` are switched off in its copies."""

    path: str
    test: Node
    node: Node
    others: dict[Node, str]
    inputs: list[Node]
    expected: list[Node]
    subject: tuple[int, int]  # the bytes to show
    when_held: str = "passes"


class Copies(Tests):
    def __init__(self, sources: Mapping[str, bytes], names: Collection[str]) -> None:
        self._sources, self._checks = sources, dict[str, _Check]()
        for path, source in sources.items():
            root = parse(path, source)
            for test in (node for node in (walk(root) if root else ()) if _is_a_plain_test(node, names)):
                checks = [*_rows(path, test)] or [*_assertions(path, test)]
                self._checks |= {f"{path}::{field(test, 'name')}[{n}]": each for n, each in enumerate(checks)}
        self.sites = {_site(each.path, node): Site(node) for each in self._checks.values() for node in each.inputs}

    def as_written(self) -> Iterator[Trace]:
        """What a run would record, read from the source."""
        for key, check in self._checks.items():
            given = [Given(_site(check.path, node), 0, json.dumps(_value(node))) for node in check.inputs]
            yield Trace(key, AS_WRITTEN, [*given, Seen(key, 0, True)], None)

    def files(self, variants: Collection[Variant], own: Mapping[str, bytes]) -> dict[str, bytes]:
        """`own`: the files as the tree has them. A test among the code stands at another place in each tree."""
        files = dict(own)
        for variant in filter(self._compiles, variants):
            check, copy = self._checks[variant.test], f"\n{self._copy(variant, self.name(variant))}\n".encode()
            files[check.path] = files[check.path].replace(check.test.text or b"", (check.test.text or b"") + copy, 1)
        return files

    def name(self, variant: Variant) -> str:
        return f"Test_spike_{[*self._checks].index(variant.test)}_{variant.number + 1}_"

    def trace(self, variant: Variant, status: int, output: str) -> Trace:
        """From how the copy's process ended."""
        check, said = (
            self._checks[variant.test],
            re.findall(r"(?m)^\s+\S+_test\.go:\d+: (.*)|^\s*(?:actual) *: (.*)", output),
        )
        sides = re.search(r"(?m)^ +left: (.*)\n +right: (.*)", output)
        panic = re.search(r"(?m)^panic: (.*)|panicked at (\S+?:\d+).*\n(?!assertion )(.*)", output)
        if sides:
            value = sides[2 if check.expected and check.expected[0].start_byte < check.subject[0] else 1]
        elif status and (status < 0 or (panic and not (panic[2] or "-").startswith(check.path.rpartition("/")[2]))):
            error = Error("panic", panic[1] or panic[3], panic[2] or "") if panic else Error("", "it does not end")
            return Trace(variant.test, variant.number, [*variant.inputs], error)
        else:
            value = "; ".join(filter(None, map("".join, said))) or "fails"
        for given in variant.inputs:  # a message that only repeats the input is no other result
            value = value.replace(self._spelt(given), "_") if not sides and len(self._spelt(given)) > 1 else value
        seen = Seen(variant.test, 0, not status, {"0": [value]} if status else {})
        return Trace(variant.test, variant.number, [seen], None)

    def result(self, seen: Seen) -> Result:
        if seen.error:
            return refused(seen.error)
        held = self._checks[seen.assertion].when_held
        return answered(("repr", held if seen.held else seen.values["0"][0]), python=False)

    def answer(self, seen: Seen) -> str:
        values = [_value(node) for node in self._checks[seen.assertion].expected]
        return json.dumps(values[0] if len(values) == 1 else ("tuple", *values))

    def call(self, key: str | None, inputs: list[Given]) -> str:
        check, site = self._checks[key or ""], self.sites[inputs[-1].site].node
        start, end = check.subject
        if site.start_byte < start:
            start, end = next(each for each in ancestors(site) if each.parent == _block(check.test)).byte_range
        return code_line(spliced(self._sources[check.path], start, end, self._values(inputs)), 160)

    def code(self, test: str, key: str | None, inputs: list[Given], result: Result) -> str:
        return self._copy(Variant(0, test, inputs), field(self._checks[test].test, "name") + "_nearby") + "\n"

    def _copy(self, variant: Variant, name: str) -> str:
        check = self._checks[variant.test]
        edits = {
            **self._values(variant.inputs),
            **check.others,
            check.test.child_by_field_name("name") or check.test: name,
        }
        marks = "" if check.path.endswith(".go") else "\n".join([*_attributes(check.test), "#[allow(warnings)]\n"])
        return marks + spliced(self._sources[check.path], *check.test.byte_range, edits)

    def _values(self, inputs: list[Given]) -> dict[Node, str]:
        def written(node: Node, value: Value) -> str:
            suffix = re.search(r"[iuf](?:\d+|size)$|$", text(node))
            if isinstance(value, str):
                return "b" * text(node).startswith("b") + json.dumps(value, ensure_ascii=False)
            return as_source(value, python=False) + (suffix[0] if suffix and type(value) is not bool else "")

        return {(node := self.sites[each.site].node): written(node, from_json(each.value)) for each in inputs}

    def _compiles(self, variant: Variant) -> bool:
        """A type is not known here, so a number keeps its sign, and a small one stays within a byte."""
        changes = ((_value(self.sites[each.site].node), from_json(each.value)) for each in variant.inputs)
        numbers = ((old, new) for old, new in changes if type(old) is int)
        return all(
            (old < 0 or new >= 0) and abs(new) < (128 if abs(old) < 128 else 1 << 15 if abs(old) < 1 << 15 else 1 << 62)
            for old, new in numbers
        )

    @staticmethod
    def _spelt(given: Given) -> str:
        return text_of(from_json(given.value))


def _is_a_plain_test(node: Node, names: Collection[str]) -> bool:
    is_function = node.type in ("function_declaration", "function_item") and field(node, "name") in names
    return is_function and not any(re.search("should_panic|case|rstest", each) for each in _attributes(node))


def _attributes(node: Node) -> list[str]:
    before = node.prev_named_sibling
    return [*_attributes(before), text(before)] if before and before.type == "attribute_item" else []


def _block(test: Node) -> Node | None:
    body = test.child_by_field_name("body")
    return next((each for each in parts(body) if each.type == "statement_list"), body)


def _assertions(path: str, test: Node) -> Iterator[_Check]:
    statements = parts(_block(test))
    checks = [each for each in statements if re.search(_CHECKS, text(each))]
    for check in checks:
        earlier = [each for each in statements if each.start_byte < check.start_byte and each not in checks]
        literals = [literal for each in (*earlier, check) for literal in _literals(each)]
        expected = [each for each in literals if _is_expected(each)]
        calls = [each for each in walk(check) if each.type == "call_expression" and not re.match(_CHECKS, text(each))]
        sides = [side for side in _macro_arguments(check)[:2] if not any(_within(side, each) for each in expected)]
        subject = (sides[0][0].start_byte, sides[0][-1].end_byte) if sides else (*calls, check)[0].byte_range
        others = {each: f"if false {{ {text(each)} }}" for each in checks if each != check}
        inputs = [each for each in literals if each not in expected]
        wanted = [side for side in _macro_arguments(check)[:2] if side not in sides and "_eq!" in text(check)]
        held = [_between(check, side[0].start_byte, side[-1].end_byte) for side in wanted[:1]]
        yield _Check(path, test, check, others, inputs, expected, subject, *held)


def _between(node: Node, start: int, end: int) -> str:
    return (node.text or b"")[start - node.start_byte : end - node.start_byte].decode(errors="replace")


def _rows(path: str, test: Node) -> Iterator[_Check]:
    """Of the first table of structs in a Go test."""
    tables = (each for each in walk(test) if each.type == "composite_literal" and "struct" in field(each, "type"))
    if (table := next(tables, None)) is None:
        return
    columns = [text(each) for each in walk(parts(table)[0]) if each.type == "field_identifier"]
    rows = parts(table.child_by_field_name("body"))
    for row in rows:
        cells = parts(next((each for each in walk(row) if each.type == "literal_value"), None))
        named = [
            (text(parts(c)[0]) if c.type == "keyed_element" else n, c) for n, c in zip(columns, cells, strict=False)
        ]
        inputs = [each for name, cell in named if not re.search(_NO_INPUT, name) for each in _literals(cell)]
        answers = [
            each for name, cell in named if re.search(f"{EXPECTED_NAME}|^(?:out|res)", name) for each in _literals(cell)
        ]
        others = {
            part: "" for each in rows if each != row for part in (each, each.next_sibling) if text(part) != "}" and part
        }
        yield _Check(path, test, row, others, inputs, answers, row.byte_range)


def _literals(root: Node) -> Iterator[Node]:
    """Numbers, texts and truth values, but for those of messages."""

    def holds_inputs(node: Node) -> bool:
        is_message = node.type == "call_expression" and re.fullmatch(_REPORTS, field(node, "function"))
        return not (is_message or re.search(_NO_VALUES, node.type) or _value(node) is not None)

    messages = _macro_arguments(root)[2 if re.match(r"\w+_(?:eq|ne)!", text(root)) else 1 :]
    for node in walk(root, holds_inputs):
        is_a_field = node.prev_sibling is not None and node.prev_sibling.type == "."
        if _value(node) is not None and not is_a_field and not any(_within(side, node) for side in messages):
            yield node


def _is_expected(literal: Node) -> bool:
    above = list(ancestors(literal))
    statement = next(each for each in above if each.type.endswith(("statement", "declaration")))
    if re.search(
        EXPECTED_NAME, field(statement, "left") or field(statement, "pattern") or field(parts(statement)[0], "name")
    ):
        return True
    if sides := _macro_arguments(statement)[:2]:
        # The side that calls no function, as `Ok(8080)` does not; else the second.
        plain = [side for side in sides if not re.search(r"\b[a-z_]\w*(?:\(|$)", "".join(map(text, side)))]
        compared = literal.prev_sibling is not None and literal.prev_sibling.type in ("==", "!=")
        return compared if text(statement).startswith("assert!") else _within((plain or sides)[-1], literal)
    call = next((each for each in above if each.type == "call_expression"), statement)
    is_compared = field(above[0], "operator") in ("==", "!=") or field(call, "function").endswith("Equal")
    return is_compared or bool(re.match(r"(?:assert|require)\.", text(call)))


def _macro_arguments(statement: Node) -> list[list[Node]]:
    """Of a Rust assertion, each as its tokens."""
    is_assertion = re.match(r"(?:debug_)?assert\w*!", text(statement))
    tree = next((each for each in walk(statement) if each.type == "token_tree"), None) if is_assertion else None
    found: list[list[Node]] = [[]]
    for token in tree.children[1:-1] if tree else ():
        found.append([]) if token.type == "," else found[-1].append(token)
    return [each for each in found if each]


def _within(side: list[Node], node: Node) -> bool:
    return side[0].start_byte <= node.start_byte < side[-1].end_byte


def _value(node: Node) -> Value:
    """None unless it is a number, a text or a truth value."""
    literal = value_of(node) if node.type.endswith(("literal", "true", "false", "unary_expression")) else None
    if literal is None or isinstance(literal, tuple) or node.type in ("char_literal", "rune_literal"):
        return None
    return literal if "float" in node.type or (isinstance(literal, float) and "." in text(node)) else as_value(literal)


def _site(path: str, node: Node) -> str:
    return f"{path}:{node.start_byte}"
