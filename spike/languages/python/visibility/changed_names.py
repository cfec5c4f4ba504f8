"""Whether the program can see an edit of the names that a Python module imports, or offers to others."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from spike.languages.python.imports import is_standard
from spike.languages.python.parsing import code_parts, is_for_type_checkers
from spike.languages.python.visibility.module import Binding, Module, Place
from spike.languages.python.visibility.program import Program
from spike.languages.syntax.trees import ancestors, code, is_docstring, line_of, text

_HOMES_OF_TYPES = re.compile(r"^(?:typing_extensions|collections\.abc)\.")
# `unread` stands in for code that could not be parsed, and lists its words.
_LOOKS_NAMES_UP = re.compile(r"\b(?:globals|locals|vars|eval|exec|unread)\(|sys\.modules\[__name__\]")


def imports_the_same(old: Module, new: Module) -> bool:
    """Tell whether each imported name that the code uses or offers still comes from where it did."""
    before = _sources(old)
    after = _sources(new)
    for name in before.keys() | after.keys():
        if before.get(name) == after.get(name):
            continue
        if name == "*":
            return False
        if name in before and name in after:
            if _is_offered(name, new) or _is_needed(name, new):
                return False
        # The name may now mean a built-in or another binding. If it means nothing, there is a reason to give.
        elif (_is_needed(name, old) or _is_needed(name, new)) and name not in _undefined(new):
            return False
    return True


def reasons_in_the_file(old: Module, new: Module) -> Iterator[str]:
    """Find the names that the module has lost, though it needs or offers them."""
    known = _undefined(old)
    for name, line in _undefined(new).items():
        if name not in known:
            yield f"line {line} uses `{name}` at run time, where it is not defined"

    for name in _lost_names(old, new):
        if _is_offered(name, old):
            yield f"it no longer offers `{name}`, which others may import"
    loaded = [entry.dotted for entry, binding in new.imports if binding.place.is_evaluated]
    for entry, binding in old.imports:
        is_a_submodule = binding.place.is_evaluated and entry.bound != entry.dotted and entry.dotted != "os.path"
        is_gone = is_a_submodule and not any(f"{other}.".startswith(f"{entry.dotted}.") for other in loaded)
        uses = new.uses_at_run_time(entry.name) if is_gone else []
        if any(text(outer) == entry.dotted for use in uses for outer in ancestors(use.node)):
            yield f"it uses `{entry.dotted}` at run time, and no longer imports it"
    if _probes(old) != _probes(new):
        yield "it changes which imports a `try` attempts, and so which of its branches runs"
    statements = [statement for statement in code_parts(new.root) if not is_docstring(statement)]
    kinds = [statement.type == "future_import_statement" for statement in statements]
    if kinds != sorted(kinds, reverse=True):
        yield "`from __future__` does not come first, which Python refuses"

    imported_before = {_from_the_root(entry.dotted, old.path) for entry, _ in old.imports}
    for entry, binding in new.imports:
        is_new = binding.place.is_evaluated and _from_the_root(entry.dotted, new.path) not in imported_before
        if is_new and not (is_standard(entry.dotted) or new.names.uses[entry.name] or entry.name in new.exports):
            yield f"it imports `{entry.dotted}` without using it, so that can only be for others or for what it does"


def has_the_same_exports(old: Module, new: Module) -> bool:
    """Tell whether `__all__` lists the same names, in any order, but for new types."""
    if code_parts(old.root) and (old.export_list is None) != (new.export_list is None):
        return False
    return old.exports <= new.exports and new.exports - old.exports <= set(new.declarations.values())


def reasons_in_the_project(old: Module, new: Module, program: Program) -> Iterator[str]:
    """Find the names that the module has lost, though another file takes them from it."""
    for name in _lost_names(old, new):
        for importer, _ in program.importers_of(name, new):
            yield f"{importer.path} takes `{name}` from it, which it no longer has at run time"


def _undefined(module: Module) -> dict[str, int]:
    """Give a line for each name that Python would look up in vain."""
    return {name: line_of(use.node) for name, use in reversed(module.unbound) if use.place.is_evaluated}


def _lost_names(old: Module, new: Module) -> list[str]:
    def has(module: Module, name: str) -> bool:
        return any(binding.place.is_evaluated for binding in module.bindings_for(name, Place()))

    names = {entry.name for entry, _ in old.imports} | set(old.declarations.values())
    return sorted(name for name in names if has(old, name) and not has(new, name))


def _is_offered(name: str, module: Module) -> bool:
    """Tell whether a module has a name for the sake of those who import it."""
    if name in module.exports:
        return True
    for entry, binding in module.imports:
        if entry.name == name and entry.module and not binding.place.scopes:
            if re.search(rf"\b{name} as {name}\b", text(binding.node)):
                return True
            # A package's own imports are what it offers, apart from those that its types need.
            is_for_types = bool(module.names.uses[name]) and not entry.module.startswith(".")
            if module.path.endswith("__init__.py") and not (is_standard(entry.dotted) or is_for_types):
                return True
    return False


def _is_needed(name: str, module: Module) -> bool:
    """Tell whether code uses an imported name at run time."""
    for use in module.uses_at_run_time(name):
        if any(binding.imported for binding in module.bindings_for(name, use.place)):
            return True
    source = text(module.root)
    return bool(_LOOKS_NAMES_UP.search(source) and re.search(rf"""["']{re.escape(name)}["'.(]""", source))


def _sources(module: Module) -> dict[str, list[tuple[str, str]]]:
    """List what each name is imported as at run time, in order, and under which conditions."""
    found = defaultdict(list)
    for entry, binding in module.imports:
        if binding.place.is_evaluated:
            conditions = "" if _precedes_every_use(entry.name, binding, module) else _conditions(binding)
            found[entry.name].append((_from_the_root(entry.bound, module.path), conditions))
    for name, sources in found.items():
        is_one_thing = len({source for source, _ in sources}) == 1 and any(not condition for _, condition in sources)
        found[name] = [(sources[0][0], "")] if is_one_thing else [source for source, _ in groupby(sources)]
    return found


def _from_the_root(dotted: str, importer: str) -> str:
    """Spell `.rules.limit` and `shop.rules.limit` alike, and likewise the several homes of a type such as `Mapping`."""
    folders = importer.split("/")[:-1]
    name = dotted.lstrip(".")
    package = name.partition(".")[0]
    if name != dotted:
        above = folders[: len(folders) + 1 - (len(dotted) - len(name))]
    elif package in folders and not is_standard(package):
        above = folders[: len(folders) - 1 - folders[::-1].index(package)]
    else:
        return _HOMES_OF_TYPES.sub("typing.", dotted)
    return ".".join(["", *above, name])


def _precedes_every_use(name: str, binding: Binding, module: Module) -> bool:
    """Tell whether a function's import stands in the block that holds all uses of it, so that no branch can miss it."""
    block = binding.node.parent
    if block is None or not binding.place.functions or "try_statement" in _conditions(binding):
        return False
    uses = [use for use in module.uses_at_run_time(name) if binding in module.bindings_for(name, use.place)]
    return all(binding.node.end_byte <= use.node.start_byte < block.end_byte for use in uses)


def _conditions(binding: Binding) -> str:
    """Write out the branches in which an import lies, within its function or module."""
    conditions = []
    for node in ancestors(binding.node):
        if node.type.endswith("_definition"):
            break
        if node.type not in ("block", "module") and not is_for_type_checkers(node):
            heads = [part for part in code_parts(node) if not part.type.endswith(("block", "_clause"))]
            conditions.append(f"{node.type} {' '.join(map(code, heads))}")
    return " ".join(conditions)


def _probes(module: Module) -> set[str]:
    """Name the imports within a `try` that nothing mentions. They are there to see whether they work."""
    return {
        entry.dotted
        for entry, binding in module.imports
        if _conditions(binding).startswith("try")
        and not (module.names.uses[entry.name] or entry.dotted.startswith("typing"))
    }
