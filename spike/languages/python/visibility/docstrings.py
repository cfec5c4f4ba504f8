"""Whether the program can see an edit of a Python module's docstrings. To show one as help is not to see it."""

import inspect
import re
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.python.constants import evaluated, is_constant_statement
from spike.languages.python.parsing import all_statements, code_parts, decorators_of, last_name
from spike.languages.python.visibility.annotations import definitions_around, dotted_name
from spike.languages.python.visibility.module import Module
from spike.languages.python.visibility.program import Program
from spike.languages.syntax.trees import field_text, text

_SHOWS_OR_COPIES = re.compile(r"(?i)__doc__\s*[+%]?=(?!=)|help|description|epilog|usage|print|echo|exit|^\s*(?:#|if )")
_READS_GRAMMAR_RULES = re.compile(r"(?m)^\s*(?:from|import) .*\b(?:ply|yacc|lex)\b")
_MAKING_A_PROMPT = ("tool", "function_tool", "tool_plain")  # they hand a function's docstring to a model


def reasons_in_the_project(old: Module, new: Module, program: Program) -> Iterator[str]:
    """Find the changed docstrings that the program reads."""
    before = {name: docstring for name, _, docstring in _docstrings(old)}
    for name, owner, docstring in _docstrings(new):
        if name in before and before[name] != docstring and (reader := _reader(owner, new, program)):
            whose = f"`{name[0]}`" if name[0] else "the module"
            yield f"it changes the docstring of {whose}, which {reader} reads at run time"


def _docstrings(module: Module) -> Iterator[tuple[tuple[str, int], Node, str]]:
    """Visit the module and its definitions, each with its name and how many of that name precede it."""
    seen: list[str] = []
    definitions = [node for node in all_statements(module.root) if node.type.endswith("_definition")]
    for owner in [module.root, *definitions]:
        if "overload" in map(last_name, decorators_of(owner)):
            continue
        name = dotted_name([*definitions_around(owner), owner])
        statements = code_parts(owner.child_by_field_name("body") or owner)
        value = evaluated(text(statements[0])) if statements and is_constant_statement(statements[0]) else None
        yield (name, seen.count(name)), owner, inspect.cleandoc(value) if isinstance(value, str) else ""
        seen.append(name)


def _reader(owner: Node, module: Module, program: Program) -> str | None:
    name = field_text(owner, "name")
    if name.startswith(("t_", "p_")) and any(map(_READS_GRAMMAR_RULES.search, program.texts.values())):
        return "PLY"
    for decorator in decorators_of(owner):
        if last_name(decorator) in _MAKING_A_PROMPT:
            return f"`@{last_name(decorator)}`"

    name = name or module.path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
    asks_by_name = rf"\b{re.escape(name)}\.__doc__|getdoc\({re.escape(name)}\)"
    for path, source in program.texts.items():
        if "__doc__" not in source and "getdoc" not in source:
            continue
        asks = asks_by_name
        if path == module.path and owner == module.root:
            asks += r"|(?<![\w.\"'])__doc__"
        elif path == module.path and "docopt" in source:
            asks += r"|\.__doc__|getdoc\("
        for number, line in enumerate(source.split("\n"), 1):
            if re.search(asks, line) and ("docopt" in source or not _SHOWS_OR_COPIES.search(line)):
                return f"{path}:{number}"
    return None
