"""Where a Python or JavaScript test gives its inputs, and the file rewritten so that a probe can give others."""

import json
import re
from collections.abc import Collection, Iterator, Mapping

from tree_sitter import Node

from spike.languages.syntax.literals import CONTAINERS, value_of
from spike.languages.syntax.trees import FUNCTIONS, ancestors, field, names_in, parse, parts, text, walk
from spike.languages.watching.assertions import Assertion, Check, assertions_in, name_of_test, test_around
from spike.languages.watching.instrument import Insertion, with_reports
from spike.model.frozen import frozen

CALLS = ("call", "call_expression", "new_expression")
EXPECTED_NAME = r"(?i)(?:^|[^a-z])(?:expect\w*|exp|want\w*|golden|answer)(?:$|_)"
_NO_VALUES = r"\w*type\w*|case_pattern|decorator|comment|string|slice|enum_body"
_TAKES_NO_CALL = (
    "call_expression",
    "jsx_attribute",
    "method_definition",
    "concatenated_string",
)  # in a literal's place
_NAMES = ("identifier", "attribute", "subscript", "member_expression", "subscript_expression")
_ON_THE_WAY_TO_A_CALL = (*CONTAINERS, "keyword_argument", "list_splat", "dictionary_splat", "spread_element")
_BINDINGS = {
    "assignment": "left",
    "assignment_expression": "left",
    "variable_declarator": "name",
    "as_pattern": "alias",
}
_SCAFFOLDING = (
    r"require|import\w*|(?:do|un)?[mM]ock(?:Module)?|hoisted|spyOn|method|(?:get|has|del)attr|isinstance|skip\w*|xfail"
    r"|fail|subTest|print|log|sleep|setTimeout|\w*filter(?:warnings)?|approx|plan|assertions|getLogger|fixture"
)
_SET_UP_CALLS = r"patch|object|setattr|setitem|open|Path|join(?:path)?|resolve|\w*File(?:Sync)?|connect|execute\w*"
_SET_UP_KEYWORDS = r"encoding|errors|cwd|timeout|capture_output|text|check|shell|exist_ok|parents|autospec|ids?|msg"
_SET_UP_TEXT = r"(?i)^[\w./:-]*\.(?:py|[cm]?[jt]s|json|db)$"


@frozen
class Site:
    """`is_set_up`: another value would only break the test."""

    node: Node
    is_set_up: bool = False


def tests_in(path: str, source: bytes) -> list[Node]:
    root = parse(path, source)
    return [node for node in walk(root, lambda node: not name_of_test(node)) if name_of_test(node)] if root else []


def helpers_in(path: str, source: bytes) -> set[str]:
    """Functions that assert. Their arguments are varied where the helper passes them on."""
    owners = (owner for each in assertions_in(path, source) for owner in ancestors(each.node))
    named = (owner for owner in owners if owner.type in FUNCTIONS and not name_of_test(owner))
    return {field(owner, "name") or field(owner.parent or owner, "name") for owner in named} - {""}


def sites_in(path: str, source: bytes, tests: Collection[str], helpers: Collection[str]) -> dict[str, Site]:
    """By FILE:BYTE. In these tests, and in every function that is no test."""
    root, by_node = parse(path, source), {each.node.id: each for each in assertions_in(path, source)}
    expected = {text(side) for each in by_node.values() for c in each.checks if (side := expected_side(c))}
    found, waiting = {}, [(root, False)] if root else []
    while waiting:
        node, in_function = waiting.pop()
        inner, name = parts(node), name_of_test(node)
        if name and not test_around(node):
            inner = [each for each in inner[-1:] if name in tests]
        elif in_function and _is_input(node, helpers, expected):
            found[f"{path}:{node.start_byte}"], inner = _site(node), []
        elif node.id in by_node and callee(node) not in helpers:
            inner = [side for check in by_node[node.id].checks for side in observed(by_node[node.id], check)]
            inner = [part for side in inner for part in ([side] if side.type in CALLS else _operands(side))]
        elif re.fullmatch(_NO_VALUES, node.type) or (node.type in CALLS and re.fullmatch(_SCAFFOLDING, callee(node))):
            inner = []
        else:
            inner = [] if value_of(node) is not None and node.type != "pair" else _operands(node)
        body = node.child_by_field_name("body") if node.type in FUNCTIONS else None
        waiting += [(each, in_function or each == body) for each in inner if not body or each == body]
    return dict(sorted(found.items(), key=lambda item: item[1].node.start_byte))


def with_sites(path: str, source: bytes, sites: dict[str, Site]) -> bytes:
    """Each input passes through the probe. A JavaScript test is also declared once for each of its variants."""
    more: list[Insertion] = [(s.node, f"_spike_input_({json.dumps(key)}, (", "))") for key, s in sites.items()]
    for test in () if path.endswith(".py") else tests_in(path, source):
        given = parts(test.child_by_field_name("arguments"))[1:]
        body = next((each for each in given if each.type not in ("object", "number")), None)
        more += [(test, f"_spike_runs_({json.dumps(key_of(path, test))}, (_spike_run_) => ", ")")]
        more += [(body, "_spike_run_(", ")")] if body else []
    return with_reports(path, source, more)


def spliced(source: bytes, start: int, end: int, edits: Mapping[Node, str]) -> str:
    """That part of the source, with these texts in place of their nodes. An outer node wins."""
    pieces = []
    for node in sorted(edits, key=lambda each: (each.start_byte, -each.end_byte)):
        if start <= node.start_byte and node.end_byte <= end:
            written = edits[node].replace("\n", "\n" + " " * node.start_point[1])
            pieces += [source[start : node.start_byte], written.encode(errors="replace")]
            start = node.end_byte
    return b"".join([*pieces, source[start:end]]).decode(errors="replace")


def key_of(path: str, test: Node) -> str:
    return f"{path}::{name_of_test(test)}"


def expected_side(check: Check) -> Node | None:
    """Either order is in use, so it is the side that calls nothing, if only one does."""
    plain = [side for side in check.operands[:2] if side.type not in CALLS or callee(side) == "approx"]
    named = [side for side in plain if value_of(side) is not None or re.search(EXPECTED_NAME, text(side))]
    is_told = len(check.operands) > 1 and "in" not in check.operator.split()
    return next((sides[0] for sides in (named, plain) if is_told and len(sides) == 1), check.expected)


def observed(assertion: Assertion, check: Check) -> list[Node]:
    """The operands that come from the code under test."""
    if assertion.node.type == "call" and re.search("call|await", check.operator):
        return []  # a mock's: they are all expected
    if assertion.expects_error:
        stands_alone = assertion.node.parent is not None and assertion.node.parent.type == "expression_statement"
        return check.operands[:1] if assertion.node.type != "call" else check.operands[1:] if stands_alone else []
    return [] if check.nested else [side for side in check.operands if side != expected_side(check)]


def callee(call: Node) -> str:
    return "".join(re.findall(r"[\w$]+$", field(call, "function") or field(call, "constructor")))


def _operands(node: Node) -> list[Node]:
    """Without keys, indexes and the bounds of a comparison, which say what the test looks at."""
    if node.type == "comparison_operator" or re.fullmatch("[=!]==?|[<>]=?", field(node, "operator")):
        return [each for each in parts(node) if value_of(each) is None]
    return parts(node)[node.type == "pair" : 1 if node.type.startswith("subscript") else None]


def _is_input(node: Node, helpers: Collection[str], expected: Collection[str]) -> bool:
    is_literal = value_of(node) is not None and node.type != "pair"
    if not (is_literal or node.type in _NAMES) or not node.parent or node == node.parent.child_by_field_name("name"):
        return False
    if node.parent.type in _TAKES_NO_CALL:
        return False
    owner = next(each for each in ancestors(node) if each.type not in _ON_THE_WAY_TO_A_CALL)
    if owner.type in ("argument_list", "arguments") and owner.parent:
        return callee(owner.parent) not in helpers and (is_literal or _comes_from_outside(node))
    target = field(owner, _BINDINGS.get(owner.type, "-"))
    is_a_list_to_fill = value_of(node) == () and target
    is_expected = target in expected or re.search(EXPECTED_NAME, target)
    is_looped = owner.type.startswith("for_") and node == owner.child_by_field_name("right")
    return is_literal and not (is_a_list_to_fill or is_expected or is_looped or owner.type == "expression_statement")


def _comes_from_outside(node: Node) -> bool:
    """A parameter, a loop's variable or a constant. What the test assigns comes from a literal, or from the code."""
    name, scope = [*names_in(node), ""][0], test_around(node) or next(_functions_around(node), node)
    targets = (each.child_by_field_name(_BINDINGS[each.type]) for each in walk(scope) if each.type in _BINDINGS)
    is_called = any(each.type in CALLS for each in walk(node))
    return not is_called and not any(target and names_in(target)[:1] == [name] for target in targets)


def _functions_around(node: Node) -> Iterator[Node]:
    return (each for each in ancestors(node) if each.type in FUNCTIONS)


def _site(node: Node) -> Site:
    parent, value = node.parent or node, value_of(node)
    keyword = field(parent, "name") if parent.type == "keyword_argument" else field(parent, "key")
    call = next((each for each in ancestors(node) if each.type in CALLS or each.type.endswith("statement")), parent)
    is_first = parts(parent)[:1] == [node] and parent.parent == call
    is_set_up = (
        re.fullmatch(_SET_UP_KEYWORDS, keyword)
        or (is_first and re.fullmatch(_SET_UP_CALLS, callee(call)))
        or (isinstance(value, str) and (re.search(_SET_UP_TEXT, value) or field(parent, "operator") == "/"))
    )
    return Site(node, bool(is_set_up))
