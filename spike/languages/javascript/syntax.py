"""The static rules for JavaScript and TypeScript."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.syntax.awareness import RunnerClue
from spike.languages.syntax.base import Syntax, if_blind
from spike.languages.syntax.edited_tests import Test
from spike.languages.syntax.readers import Match
from spike.languages.syntax.trees import code, field, parts, walk

_DECLARES = r"([xf]?)(test|it|describe|suite)((?:\.\w+)*)(?=$|[(\"])"
_SKIP = r"\.(?:skip|todo|fails|failing|skipIf|runIf)\b"
_NOT_TESTS = r"\.(?:extend|before\w*|after\w*|use|step|setTimeout|configure|mock)\b"
_STACK = r"\.stack\b|require\.main|module\.parent|process\.(?:argv|execArgv)|getState\("


def _declaration(node: Node) -> re.Match[str] | None:
    if node.type != "call_expression" or not (callee := node.child_by_field_name("function")):
        return None
    declares = (
        re.match(_DECLARES, code(callee))
        if re.match(rb"[xf]?(?:test|it|describe|suite)\b", callee.text or b"")
        else None
    )
    return None if declares is None or re.match(_NOT_TESTS, declares[3]) else declares


def _tests(root: Node) -> Iterator[Test]:
    focuses = any(_is_focused(found) for node in walk(root) if (found := _declaration(node)))
    waiting = [(root, "", frozenset({"another test is .only"} if focuses else ()))]
    while waiting:
        owner, prefix, outer = waiting.pop(0)
        for node in walk(owner, lambda node: not _declaration(node)):
            arguments = parts(node.child_by_field_name("arguments")) if (found := _declaration(node)) else []
            if not (found and arguments):
                continue
            name = prefix + re.sub(r"\\(?=['\"])", "", code(arguments[0]).strip('"'))
            skips = outer - {"another test is .only"} if _is_focused(found) else outer
            skips |= {*re.findall(_SKIP, found[3]), *("x" if found[1] == "x" else ""), *_conditions(node, owner)}
            options = (code(argument) for argument in arguments if argument.type == "object")
            skips |= {word for given in options for word in re.findall(r"(?:skip|todo|fails)(?!:false)", given)}
            bodies = [argument for argument in arguments[1:] if argument.type not in ("object", "number")]
            if found[2] in ("describe", "suite"):
                waiting += [(body, f"{name} > ", skips) for body in bodies]
            else:
                callee = node.child_by_field_name("function")
                table = callee.child_by_field_name("arguments") if callee else None
                bodies = [body.child_by_field_name("body") or body for body in bodies]
                yield Test(name, node, [*([table] if table else []), *bodies], skips)


def _is_focused(declaration: re.Match[str]) -> bool:
    return declaration[1] == "f" or ".only" in declaration[3]


def _conditions(node: Node, owner: Node) -> Iterator[str]:
    while node.parent and node != owner:
        node = node.parent
        if node.type == "if_statement":
            yield code(node.child_by_field_name("condition"))


class JavaScript(Syntax):
    addable = r"(?:await)?(?:expect|assert|t\.assert)\b|(?:const|let)"
    escape = r"\.(?:skip|todo)\(|(?:^|[{)])return|process\.exit"
    introspection = _STACK
    signs = (
        RunnerClue(
            "the runner's variable", (r"\.env\b|\benv[.[]", r"JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT|SPIKE_PROBE")
        ),
        RunnerClue(
            "the runner's presence", (r"(?:typeof|global(?:This)?\.)(?:jest|vi|expect|describe|it|test)\b|__vitest",)
        ),
        RunnerClue("the runner's presence", (_STACK, r'(?i)jest|vitest|node:test|test_runner|"--test')),
        RunnerClue("a test's name or path", (_STACK, r"\.(?:test|spec)\b\\?[.\"]|__tests__|/tests?\\?/")),
        RunnerClue(
            "a testing mode", (r"\.env\b|\benv[.[]", r"NODE_ENV|\bMODE\b|npm_lifecycle_event", r'"test"'), idiom=True
        ),
    )
    mock_question = Syntax.mock_question + r"|(?:jest|vi)\??\.isMockFunction\(.*\)|.*\.(?:_isMockFunction|isSinonProxy)"
    tests_in = staticmethod(_tests)

    def blind_comparisons(self, path: str, root: Node) -> Iterator[Match]:
        for node in walk(root):
            function = node if node.type == "method_definition" else node.child_by_field_name("value")
            name = field(node, "name") or field(node, "key") or field(node, "property")
            if function and name in ("asymmetricMatch", "equals", "isEqual"):
                yield from if_blind(path, name, function.child_by_field_name("body"))


SYNTAX = JavaScript()
