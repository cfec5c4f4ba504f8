"""Hearing supertest's checks of a response's body, as in `request(app).get("/").expect(200, { id: 7 })`.

Such a check runs inside the library once the response has come, so no operand in the test holds what the code gave.
"""

import json

from tree_sitter import Node

from spike.languages.syntax.literals import value_of
from spike.languages.syntax.trees import field_text, parts, text, walk
from spike.languages.watching.records import Assertion, Comparison
from spike.languages.watching.rewriting import Insertion
from spike.languages.watching.scripts.reader import ScriptReader

_BODIES = ("object", "array", "string", "template_string")


def checks_of_responses(reader: ScriptReader, root: Node) -> list[Assertion]:
    """List the checks of a body. The operands of each are the request, and the body that it expects."""
    if b"supertest" not in (root.text or b""):
        return []
    bodies = [(call, _expected_body_of(call)) for call in walk(root) if _is_a_check(call)]
    return [
        Assertion(call, [Comparison("like", [_request_of(call), body])], reader.test_around(call))
        for call, body in bodies
        if body
    ]


def hearing_of(check: Assertion, path: str, number: int) -> Insertion:
    """Add a check that reports the body. It comes first, since supertest stops at one that fails."""
    request, body = check.comparisons[0].operands
    part = "text" if isinstance(value_of(body), str) else "body"
    report = f'_spike_({json.dumps(path)}, {number}, 0)((hear) => void hear(0, 0, "like", response.{part}))'
    return Insertion(request, after=f".expect((response) => {report})")


def _is_a_check(node: Node) -> bool:
    function = node.child_by_field_name("function") if node.type == "call_expression" else None
    return function is not None and field_text(function, "property") == "expect" and "(" in text(function)


def _request_of(check: Node) -> Node:
    """Find what stands before the first of a row of checks."""
    while _is_a_check(check):
        check = parts(parts(check)[0])[0]
    return check


def _expected_body_of(check: Node) -> Node | None:
    """Find the body in `.expect(BODY)` or `.expect(200, BODY)`. Two texts are a header and its value."""
    arguments = parts(check.child_by_field_name("arguments"))
    if arguments and arguments[0].type == "number":
        arguments = arguments[1:2]
    elif len(arguments) > 1 and arguments[0].type in ("string", "template_string"):
        return None
    return arguments[0] if arguments and arguments[0].type in _BODIES else None
