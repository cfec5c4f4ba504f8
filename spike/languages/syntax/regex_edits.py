"""Small wrong versions of a regular expression, as its literal is written in the source.

Each makes a *mutant*: the change with one small mistake put in, to see whether a test notices.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.syntax.mutation_operators import Edit, OperatorTable
from spike.languages.syntax.trees import field_text, parts, text

# A variable such as `DATE_RE`, `pattern` or `self.regexes_by_name`.
_NAMES_A_REGEX = re.compile(r"(?:^|[_.])(?:re|regexp?|pattern)s?(?:$|_)", re.IGNORECASE)
# A repeated class or group, or a special group: `\d+`, `]*`, `)?`, `(?`.
_LOOKS_LIKE_A_REGEX = re.compile(r"\\[dws][+*?{]|[])][+*?]|\(\?")
# A string's prefix and its opening quotes: `"`, `rb'''`, `r#"`.
_OPENING = re.compile(r"""(?P<prefix>\w*)#*(?:\"\"\"|\'\'\'|["'`])""")
_LOOKAROUND = re.compile(
    r"""\(\?<?[=!]                  # (?=  (?!  (?<=  (?<!
    (?: \\.                         # an escape,
      | \[ (?:\\.|[^]\\])* \]       # a class,
      | [^()\\[]                    # or a plain character; no inner group
    )*
    \) (?![*+?{])                   # and no repeat after it
    """,
    re.VERBOSE,
)
_OTHER_TOKENS = (
    r"\(\?(?:P?<\w+>|<?.)",  # the opening of a special group
    r"\{\d*,?\d*\}\??",  # a count
    r"[*+?][?+]?",  # a repeat
    r"\w+\|",  # a word among alternatives
    r"\|\w+(?=\))",  # the last of them
    r".",
)
_COUNT = re.compile(r"(?P<before>\{(?:\d*,)?)(?P<number>\d+)(?P<after>,?\}\??)")  # {2} {2,} {1,2}
_CLASS = re.compile(r"\[(?P<negation>\^?)(?P<members>.+)\]", re.DOTALL)
_MEMBER_OF_A_CLASS = re.compile(r"(?:\\{1,2}.|.)(?:-[^\\])?", re.DOTALL)  # a character, an escape or a range
_LAZY_REPEATS = ("*?", "+?")
_SWAPS = {
    "+": "*",
    "*": "+",
    "?": "",
    "^": "",
    "$": "",
    r"\b": "",
    r"\A": "",
    r"\Z": "",
    r"\d": r"\D",
    r"\D": r"\d",
    r"\w": r"\W",
    r"\W": r"\w",
    r"\s": r"\S",
    r"\S": r"\s",
    r"\.": ".",
}


def is_a_regex(node: Node, operators: OperatorTable) -> bool:
    """Tell whether a literal is a regular expression: by its type, by what takes it, by its name or by its looks."""
    if node.type not in operators.regex_strings:
        return node.type in operators.regex_literals

    whole = node
    while whole.parent and whole.parent.type in operators.concatenations:
        whole = whole.parent
    owner = whole.parent
    if owner is None or owner.type == "expression_statement":
        return False
    if owner.type in operators.argument_lists and owner.parent:
        callee = field_text(owner.parent, "function") or field_text(owner.parent, "constructor")
        return parts(owner)[0] == whole and re.fullmatch(operators.regex_functions, callee) is not None
    if text(node).startswith(("r", "R")) and _LOOKS_LIKE_A_REGEX.search(text(node)):
        return True
    return _NAMES_A_REGEX.search(field_text(owner, "left") or field_text(owner, "name")) is not None


def regex_edits(node: Node, operators: OperatorTable) -> Iterator[Edit]:
    """List the edits that each make one piece of a regular expression wrong."""
    literal = (node.text or b"").decode("latin-1")  # one character a byte, so that offsets carry over
    content_start = 0
    is_raw = True
    if node.type in operators.regex_strings:
        opening = _OPENING.match(literal)
        if opening is None or "f" in opening["prefix"].lower():
            return  # the braces of a format string are not the pattern's
        content_start = opening.end()
        is_raw = "r" in opening["prefix"].lower() or opening[0] == "`"

    def replacing(piece: re.Match[str], replacement: str) -> Edit:
        return Edit(node.start_byte + piece.start(), node.start_byte + piece.end(), replacement.encode("latin-1"))

    for lookaround in _LOOKAROUND.finditer(literal):
        yield replacing(lookaround, "")
    backslash = "\\" if is_raw else "\\\\"
    for token in _token_pattern(is_raw).finditer(literal, content_start):
        for wrong in _wrong_versions(token[0], backslash):
            yield replacing(token, wrong)


def _token_pattern(is_raw: bool) -> re.Pattern[str]:
    """Make the pattern for one token. Outside a raw string, a backslash of the expression is written twice."""
    escape = r"\\." if is_raw else r"\\\\\\?.|\\."
    character_class = rf"\[\^?\]?(?:{escape}|[^]\\])*\]"
    return re.compile("|".join([character_class, escape, *_OTHER_TOKENS]), re.DOTALL)


def _wrong_versions(token: str, backslash: str) -> list[str]:
    """List what could stand in a token's place. `backslash` is how this literal writes one."""
    is_escape_of_the_string = "\\" in token and backslash not in token  # such as "\b" for a backspace
    swap = _SWAPS.get(token.replace(backslash, "\\"))
    if swap is not None and not is_escape_of_the_string:
        return [swap.replace("\\", backslash)]
    if token in _LAZY_REPEATS:
        return [token.removesuffix("?")]
    is_alternative = len(token) > 1 and (token.startswith("|") or token.endswith("|")) and "\\" not in token
    if is_alternative:
        return [""]
    if count := _COUNT.fullmatch(token):
        return [f"{count['before']}{int(count['number']) + 1}{count['after']}"]
    if character_class := _CLASS.fullmatch(token):
        return _wrong_classes(character_class["negation"], character_class["members"])
    return []


def _wrong_classes(negation: str, content: str) -> list[str]:
    """Negate a character class, and leave out each of its members in turn."""
    classes = [f"[{content}]" if negation else f"[^{content}]"]
    members = _MEMBER_OF_A_CLASS.findall(content)
    if len(members) > 1 and "^" not in members and "]" not in members:  # those two mean something else in first place
        for index in range(len(members)):
            others = members[:index] + members[index + 1 :]
            classes.append(f"[{negation}{''.join(others)}]")
    return classes
