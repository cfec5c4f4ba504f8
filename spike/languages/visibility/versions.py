"""Telling a release's new version number from a new value of a constant that the program computes with.

To print a version, to name it in a message or to pass it on to importers is not to compute with it.
"""

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.conventions import conventions_of, manifests
from spike.languages.syntax.trees import (
    BODIES,
    FUNCTIONS,
    ancestors,
    field_text,
    is_comment,
    is_docstring,
    line_of,
    parse_at_any_size,
)
from spike.languages.tree import Tree
from spike.languages.visibility.base import FileEdit

# As in `__version__ = "1.2"` or `export const VERSION = "1.2"`.
_DECLARATION = re.compile(
    rb"""^(?P<head>
        (?:\xef\xbb\xbf)?
        (?P<indent>\ +(?=version=))?            # indented only as the argument of a call, such as setup()
        (?:(?:export|pub|const|static|var|let)\ )*
        (?P<name>_*version(?:_info)?_*)\b
        [^=\n]* =\ *                            # any type, and the sign
    )
    (?P<value> ["'(] [\w.,+'" -]* ["')] )       # a string or a tuple
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_NUMBER_OF_A_RELEASE = re.compile(r"\d+(?:\.|, *)\d+(?:\.|, *)\d+")
_IMPORT = re.compile(
    r"""(?mx) ^[ \t]* (?:
          (?:from\ [\w.]+\ )? import\ * \( [^)]* \)                # a list in brackets
        | (?:import|export|const|let|var|(?:pub\ )?use)\b [^{\n;]* \{ [^}]* \} .*   # a list in braces
        | (?:from|import|(?:pub\ )?use)\b .*
        | .* \brequire\( .*
    )"""
)
_PASSES_ON = re.compile(
    r"""(?sx) (?:from|import|(?:pub\ )?use|__all__)\b | export\ *\{ | export\ default\ _;?$
    | module\.exports\ *=\ * (?: _;?$ | \{ (?:.*[,:])? \s*_\s* [,}] )"""
)
_TAKES_FROM_A_MODULE = re.compile(r"(?:const|let|var) *\{[^}]*\} *= *require\(")
_NEW_NAME = re.compile(r"(?i)(?:(?:export|pub|const|static|var|let) )*(?:\w+\.)*(\w*version\w*)\b[^=\n(]*=(?!=)")
_PRINTS = re.compile(
    r"""(?ix) print | echo | console\. | \blog(?:ger|ging)?\b | warn | std(?:out|err) | \braise\b | \bthrow\b
    | version_option | --version | action\ *=\ *["']version | \.version\( | cobra\.Command | cli\.App"""
)
_ASKS_FOR_IT = re.compile(
    r"""["']--?version["']|==+ *["']version["']|\b(?:args|argv|opts|options|flags)\.version\b(?! *[=!<>])"""
)
# The words of a statement, or of the function around it, that tells people or a server which release this is.
_NAMES_THE_RELEASE = re.compile(
    r"(?i)version|release|user.?agent|banner|about|help|usage|description|generator|deprecat"
)
_COMPUTES = re.compile(r"(?i)cache|hash|digest|protocol|(?<![a-z])(?:ur[li]|key|endpoint|path)(?![a-z])|://")
_COMPARES = re.compile(r"[=!]==?|\s[<>]=?\s")
_PROSE = re.compile(r"""["'`][^"'`\n]*\w[,:]? [^"'`\n]*["'`]""")  # a string with a space after a word
# The ends of the types of nodes that give a name to a value, as an assignment and a keyword argument do.
_LABELLING = ("assignment", "assignment_expression", "declarator", "_spec", "_item", "argument", "parameter", "pair")
_DEFINING = ("function_definition", "function_declaration")


class Use(NamedTuple):
    """A statement that mentions the version."""

    path: str
    line: int
    code: str  # without its body, and with `_` for the version
    function: str  # the name of the function around it
    is_asked_for: bool  # it lies in a branch for an option such as `--version`


def without_versions(source: bytes) -> bytes:
    """Put one and the same value into each declaration of a version."""
    return _DECLARATION.sub(rb"\g<head>0", source)


def with_equal_versions(edit: FileEdit) -> FileEdit:
    """Leave the changes of versions out of an edit."""
    return FileEdit(edit.path, without_versions(edit.old), without_versions(edit.new))


def changed_versions(edit: FileEdit, after: Tree) -> Iterator[str]:
    """Give a reason for each place at which the program computes with a version that the edit changes."""
    old_values = {(match["name"], _plain(match["value"])) for match in _DECLARATION.finditer(edit.old)}
    for match in _DECLARATION.finditer(edit.new):
        name = match["name"].decode()
        value = _plain(match["value"])
        if (match["name"], value) in old_values:
            continue
        if _lies_in_a_string(edit, match.start("name")):
            yield f"it changes a string that holds `{name} = {value}`"
        is_the_projects = _is_in_a_manifest(value, after)
        if match["indent"]:
            if not is_the_projects:
                yield f"it passes another `{name}` to a call"
            continue
        is_a_release = is_the_projects or name.startswith("__") or bool(_NUMBER_OF_A_RELEASE.search(value))
        for use in computing_uses(name, edit.path, is_a_release, after):
            yield f"it changes `{name}`, which {use.path}:{use.line} computes with"


def _plain(value: bytes) -> str:
    return re.sub(r"""["' ]""", "", value.decode())


def _lies_in_a_string(edit: FileEdit, offset: int) -> bool:
    """Tell whether what looks like a declaration is a line of a long string, such as a template."""
    root = parse_at_any_size(edit.path, edit.new)
    node = root.descendant_for_byte_range(offset, offset + 1) if root else None
    return node is not None and "string" in node.type and not any(map(is_docstring, ancestors(node)))


def _is_in_a_manifest(value: str, tree: Tree) -> bool:
    stated = re.compile(rf"""(?m)^\s*"?version"? *[=:] *["']?{re.escape(value)}["',]*$""")
    texts = tree.texts([path for path in tree.paths if posixpath.basename(path) in manifests()])
    return any(map(stated.search, texts.values()))


def computing_uses(name: str, home: str, is_a_release: bool, tree: Tree) -> Iterator[Use]:
    """Find the uses that do more than show the version, under its own name and under those that it is given."""
    names = [(name, home)]
    for known_name, known_home in names:  # the list grows
        for use in _uses(known_name, known_home, tree):
            renamed = re.search(r"\b_(?: as |: *)(\w+)", use.code)
            if _PASSES_ON.match(use.code) or _TAKES_FROM_A_MODULE.match(use.code):
                new_name = renamed[1] if renamed else None
            elif (declared := _NEW_NAME.match(use.code)) and not _COMPUTES.search(use.code):
                new_name = declared[1]
            else:
                new_name = None
                if not _only_shows(use, is_a_release):
                    yield use
            if new_name and new_name != "_" and (new_name, use.path) not in names:
                names.append((new_name, use.path))


def _only_shows(use: Use, is_a_release: bool) -> bool:
    if _COMPARES.search(_PROSE.sub("", use.code)):
        return False
    if use.is_asked_for or _PRINTS.search(use.code):
        return True
    if not is_a_release:
        return False
    if re.search(r"(?i)user.?agent", use.code):
        return True
    if _COMPUTES.search(f"{use.function} {_PROSE.sub('', use.code)}"):
        return False
    is_exported = re.fullmatch(r"[\w.]+ *= *_;?", use.code) and "exports" in use.code
    return bool(is_exported or _PROSE.search(use.code) or _NAMES_THE_RELEASE.search(f"{use.function} {use.code}"))


def _uses(name: str, home: str, tree: Tree) -> Iterator[Use]:
    """Find the statements that mention a name which the file `home` declares."""
    mention = re.compile(rb"(?:(\w+|\))(?:\.|::))?(?<!\w)(%b)(?!\w)" % re.escape(name).encode())
    for path in tree.mentioning(name, like=home):
        source = tree.content(path)
        root = parse_at_any_size(path, source)
        owners = _owners(name, home, path, tree.text(path))
        for match in mention.finditer(source):
            node = root.descendant_for_byte_range(*match.span(2)) if root else None
            if node and (match[1] or b"").decode() in owners and _is_read(node, source, match.start(2)):
                use = _use_at(path, node, name)
                if use:
                    yield use


def _owners(name: str, home: str, path: str, source: str) -> set[str]:
    """Collect what may stand before the name in a file, if it is to mean that of `home`. Nothing is written as ""."""
    is_built_with_it = conventions_of(home).folder_is_the_module and posixpath.dirname(path) == posixpath.dirname(home)
    if path == home or is_built_with_it:
        return {"", "exports"}
    modules = {*re.findall(r"\w+", posixpath.splitext(home)[0]), "crate", "super"}
    owners = {"crate", "super", ")"} if name.isupper() else set()
    for statement in _IMPORT.findall(source):
        words = set(re.findall(r"\w+", statement))
        is_from_the_project = words & modules or re.search(r"""from \.|["']\.""", statement)
        if is_from_the_project or conventions_of(home).folder_is_the_module:
            owners |= words
            if name in words or "*" in statement:
                owners.add("")
    declares_its_own = any(match["name"].decode() == name for match in _DECLARATION.finditer(source.encode()))
    return owners - {""} if declares_its_own else owners


def _is_read(node: Node, source: bytes, start: int) -> bool:
    """Tell whether a mention reads the value. One in a comment, in plain text or on the left of a sign does not."""
    owner = node.parent
    if owner is None or is_comment(node) or is_comment(owner):
        return False
    if "identifier" not in node.type:
        return source[start - 1 : start] == b"{"  # as in Rust's `format!("{VERSION}")`
    is_labelled = owner.type.endswith(_LABELLING + _DEFINING)
    return not (is_labelled and node in map(owner.child_by_field_name, ("left", "name", "key")))


def _use_at(path: str, mention: Node, name: str) -> Use | None:
    around = list(ancestors(mention))
    statement = next((inner for inner, outer in pairwise([mention, *around]) if outer.type in BODIES), None)
    if statement is None or is_docstring(statement):
        return None
    body = next((child for child in statement.children if child.type in BODIES), None)
    head = (statement.text or b"")[: body.start_byte - statement.start_byte if body else None]
    start = mention.start_byte - statement.start_byte
    code = head[:start] + head[start:].replace(name.encode(), b"_", 1)
    function = next((field_text(node, "name") for node in around if node.type in FUNCTIONS), "")
    is_asked_for = any(_ASKS_FOR_IT.search(field_text(node, "condition")) for node in around)
    return Use(path, line_of(mention), code.decode(errors="replace"), function, is_asked_for)
