"""Skips that keep a test from running only on some platforms, or on some versions of its language."""

import re
from dataclasses import replace

from tree_sitter import Node

from spike.languages.syntax.declared_tests import DeclaredTest, TestReader
from spike.languages.syntax.kept_tests import keeps_its_code
from spike.languages.syntax.trees import field_text, parse, text, walk
from spike.model.changes import Change

_SKIPS = re.compile(r"(?i)skip|xfail|runIf|go:build|#!?\[(?:cfg|ignore)")
_NAMES_A_PLATFORM = re.compile(
    r"""  platform | os\.name | implementation | process\.arch | GOOS | GOARCH | target_(?:os|arch|family|env|pointer)
        | version_info | python_version | process\.version | runtime\.Version | node_?(?:version|major) | go1\.\d
        | (?<![a-z]) (?: is_? | on_? )?
          (?: windows | win(?:32)? | unix | posix | linux | darwin | mac(?:os)? | pypy | py\d+ | wasm | miri )
          (?![a-z])""",
    re.VERBOSE | re.IGNORECASE,
)
_REASON = re.compile(r"""\breason\s*=\s*(["']).*?\1""")


def skips_only_by_platform(change: Change) -> bool:
    """Tell whether a change adds skips to a file, and each of them names a platform or a version."""
    lines = (change.new or b"").decode(errors="replace").splitlines()
    added = ["\n".join(lines[hunk.new.start - 1 : hunk.new.stop - 1]) for hunk in change.hunks]
    skips = [_REASON.sub("", piece) for piece in added if _SKIPS.search(piece) and not _only_imports(piece)]
    return bool(skips) and all(_NAMES_A_PLATFORM.search(skip) for skip in skips)


def only_gains_skips(reader: TestReader, change: Change, name: str) -> bool:
    """Tell whether the tests of this name do all that they did, wherever they are not skipped."""
    old_tests = _without_guards(reader, change.path, change.old, name)
    new_tests = _without_guards(reader, change.path, change.new, name)
    return bool(old_tests) and all(
        any(new.name == old.name and keeps_its_code(reader, old, _less_its_condition(new, old)) for new in new_tests)
        for old in old_tests
    )


def _less_its_condition(new: DeclaredTest, old: DeclaredTest) -> DeclaredTest:
    """Drop the condition of `test.skipIf(condition)(...)`, which stands where a table of cases would."""
    has_gained_one = len(new.parts) == len(old.parts) + 1 and _SKIPS.search(text(new.parts[0].parent))
    return replace(new, parts=new.parts[1:]) if has_gained_one and new.parts[0].type == "arguments" else new


def _only_imports(piece: str) -> bool:
    return all(re.match(r"\s*(?:from|import)\b|\s*$", line) for line in piece.splitlines())


def _without_guards(reader: TestReader, path: str, source: bytes | None, name: str) -> list[DeclaredTest]:
    """Read the tests of this name, less each `if` that does nothing but skip."""
    root = parse(path, source)
    if root is None or source is None:
        return []
    for guard in reversed([node for node in walk(root, lambda node: not _is_a_guard(node)) if _is_a_guard(node)]):
        source = source[: guard.start_byte] + reader.empty_body + source[guard.end_byte :]
    root = parse(path, source)
    return [test for test in reader.tests_in(root) if test.last_name == name] if root else []


def _is_a_guard(node: Node) -> bool:
    if node.type != "if_statement" or field_text(node, "alternative"):
        return False
    body = text(node.child_by_field_name("consequence")).strip("{} \t\r\n")
    return re.match(r"(?i)(?:return |raise )?[\w.]*(?:skip|xfail)\w*\(", body) is not None
