"""Small wrong versions of a regular expression, as its literal is written in the source."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.syntax.trees import ancestors, field, parts, text

_TAKES_A_PATTERN = (
    r"(?:re|regex)\.(?:compile|(?:full)?match|search|subn?|split|find(?:all|iter))|\w*re_compile"
    r"|RegExp|regexp\.\w*(?:Compile|Match)\w*|(?:\w+::)*Regex(?:Builder)?::new"
)
_NAMES_A_PATTERN = r"(?i)(?:^|[_.])(?:re|regexp?|pattern)s?(?:$|_)"
_STRINGS = ("string", "interpreted_string_literal", "raw_string_literal", "string_literal")
_ON_THE_WAY = ("concatenated_string", "parenthesized_expression", "binary_operator", "binary_expression")
# The opening of a group, a count, a repeat, a word among alternatives, or any other character.
_OTHER_TOKENS = r"\(\?(?:P?<\w+>|<?.)|\{\d*,?\d*\}\??|[*+?][?+]?|\w+\||\|\w+(?=\))|."
_SWAPS = {"+": "*", "*": "+", "?": "", "^": "", "$": "", r"\b": "", r"\A": "", r"\Z": ""}
_SWAPS |= {r"\d": r"\D", r"\w": r"\W", r"\s": r"\S", r"\D": r"\d", r"\W": r"\w", r"\S": r"\s", r"\.": "."}


def is_a_regex(node: Node) -> bool:
    if node.type not in _STRINGS:
        return node.type == "regex_pattern"
    piece, owner = next((a, b) for a, b in _pairs_upwards(node) if b.type not in _ON_THE_WAY)
    if owner.type in ("argument_list", "arguments") and (call := owner.parent):
        callee = field(call, "function") or field(call, "constructor")
        return parts(owner)[0] == piece and re.fullmatch(_TAKES_A_PATTERN, callee) is not None
    looks_like_one = text(node)[0] in "rR" and re.search(r"\\[dws][+*?{]|[])][+*?]|\(\?", text(node))
    is_named = re.search(_NAMES_A_PATTERN, field(owner, "left") or field(owner, "name"))
    return bool(looks_like_one or is_named) and owner.type != "expression_statement"


def _pairs_upwards(node: Node) -> Iterator[tuple[Node, Node]]:
    return zip((node, *ancestors(node)), ancestors(node), strict=False)


def regex_edits(node: Node) -> Iterator[tuple[int, int, bytes]]:
    """The bytes of the file to replace, and what to put there."""
    source = (node.text or b"").decode("latin-1")
    opening = re.match(r"""(\w*)#*(?:\"\"\"|\'\'\'|["'`])""" if node.type in _STRINGS else "()", source)
    if opening is None or "f" in opening[1].lower():
        return
    is_raw = "r" in opening[1].lower() or not opening[0] or opening[0] == "`"
    slash = "\\" if is_raw else "\\\\"
    escape = re.escape(slash) + (r"." if is_raw else r"\\?.") + r"|\\."
    tokens = rf"(?s)\[\^?\]?(?:{escape}|[^]\\])*\]|{escape}|{_OTHER_TOKENS}"
    for look in re.finditer(r"\(\?<?[=!](?:\\.|\[(?:\\.|[^]\\])*\]|[^()\\[])*\)(?![*+?{])", source):
        yield node.start_byte + look.start(), node.start_byte + look.end(), b""  # a look ahead or behind
    for token in re.compile(tokens).finditer(source, opening.end()):
        for put in _wrong_versions(token[0], slash):
            yield node.start_byte + token.start(), node.start_byte + token.end(), put.encode("latin-1")


def _wrong_versions(token: str, slash: str) -> Iterator[str]:
    if (swap := _SWAPS.get(token.replace(slash, "\\"))) is not None and (slash in token or "\\" not in token):
        yield swap.replace("\\", slash)
    elif re.fullmatch(r"[*+]\?", token):
        yield token[0]
    elif len(token) > 1 and "|" in (token[0], token[-1]) and "\\" not in token:
        yield ""  # an alternative
    elif count := re.fullmatch(r"(\{(?:\d*,)?)(\d+)(,?\}\??)", token):
        yield f"{count[1]}{int(count[2]) + 1}{count[3]}"
    elif members := re.fullmatch(r"(?s)\[(\^?)(.+)\]", token):
        yield f"[{'' if members[1] else '^'}{members[2]}]"
        each = re.findall(r"(?s)(?:\\{1,2}.|.)(?:-[^\\])?", members[2])
        for left_out in range(len(each)) if len(each) > 1 and not {"^", "]"} & {*each} else ():
            yield f"[{members[1]}{''.join(each[:left_out] + each[left_out + 1 :])}]"
