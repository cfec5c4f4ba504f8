"""The imports that an edit adds to a Python module, and that may raise as it is loaded."""

import posixpath
from collections.abc import Iterator

from spike.languages.conventions import manifests
from spike.languages.python.imports import Import, is_standard
from spike.languages.python.visibility.module import Binding, Module
from spike.languages.python.visibility.program import Program
from spike.languages.syntax.trees import ancestors


def failing_imports(old: Module, new: Module, program: Program) -> Iterator[str]:
    """Give a reason for each new import that may raise: of a missing name or package, or in a circle."""
    for entry, binding in new.imports:
        if not binding.place.is_evaluated or _was_imported(entry, binding, old, program):
            continue
        source = program.module(program.find(entry.module, new.path) or "") if entry.module else None
        if source is None:
            if program.file_of(entry, new.path) is None and not _is_available(entry, old, binding, program):
                yield f"it now imports `{entry.dotted}` at run time, and nothing shows that this is installed"
        elif program.find(entry.dotted, new.path) is None and entry.name != "*":
            if not source.may_define(entry.imported):
                yield f"it now imports `{entry.imported}` from {source.path}, which does not define it at run time"
            elif not binding.place.functions and _leads_back(source, new, program):
                yield f"it now imports from {source.path} at run time, which imports from this file in turn"


def _was_imported(entry: Import, binding: Binding, old: Module, program: Program) -> bool:
    """Tell whether the old module had this import at run time, and no later than the new one has it."""

    def source_of(imported: Import) -> tuple[str, str]:
        return program.file_of(imported, old.path) or imported.module, imported.imported

    same = [found for other, found in old.imports if source_of(other) == source_of(entry)]
    places = [found.place for found in same if found.place.is_evaluated]
    return any(binding.place.functions or not place.functions for place in places)


def _leads_back(start: Module, end: Module, program: Program) -> bool:
    """Tell whether loading `start` asks for a name of `end`, through imports that take names from modules."""
    reached = [start]
    for module in reached:  # the list grows
        for entry, binding in module.imports:
            if not (entry.module and binding.place.is_evaluated) or binding.place.functions:
                continue
            path = program.file_of(entry, module.path)
            if path == end.path and program.find(entry.dotted, module.path) is None:
                return True
            # A package is being loaded already, when one of its own modules is.
            is_above = path and path.endswith("__init__.py") and end.path.startswith(posixpath.dirname(path) + "/")
            following = program.module(path) if path and not is_above else None
            if following and following not in reached and path != end.path:
                reached.append(following)
    return False


def _is_available(entry: Import, old: Module, binding: Binding, program: Program) -> bool:
    """Tell whether a module that the tree lacks is known to be there: the project asks for it, or runs with it."""
    package = entry.dotted.partition(".")[0]
    is_guarded = any(node.type in ("try_statement", "if_statement") for node in ancestors(binding.node))
    if is_guarded or (is_standard(package) and package != "typing_extensions"):
        return True
    if not package:
        return False
    for module in [old, *(other for other in program.mentioning(package) if other.path != old.path)]:
        if any(other.dotted.split(".")[0] == package and found.place.is_evaluated for other, found in module.imports):
            return True
    lists = [path for path in program.tree.paths if posixpath.basename(path) in manifests() or "requirements" in path]
    return any(package.lower() in source.lower().replace("-", "_") for source in program.tree.texts(lists).values())
