"""The Python modules of one tree: which file an import means, what a name stands for, and what loading a file does."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.conventions import is_package, manifests
from spike.languages.python.imports import Import, is_standard
from spike.languages.python.parsing import decorators_of, without_parentheses
from spike.languages.python.visibility.module import Module, Place, read_module
from spike.languages.syntax.trees import ancestors, field_text, text
from spike.languages.tree import Tree

_MOST_STEPS = 12  # from a name to its definition, through imports and assignments


class Defined(NamedTuple):
    """A function, class or value of the project's own."""

    module: Module
    node: Node


# What a name stands for: something of the project's, the dotted name of something installed, or None if it is unknown.
# What a call gives counts as that which was called, so `app.get` may stand for `fastapi.FastAPI.get`.
Origin = Defined | str | None


class Program:
    """The Python modules of a tree."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._modules: dict[str, Module | None] = {}

    def module(self, path: str) -> Module | None:
        """Read one file. Returns None if it is missing, or Python would refuse it."""
        if path not in self._modules:
            self._modules[path] = read_module(path, self.tree.content(path)) if path in self.tree.paths else None
        return self._modules[path]

    @cached_property
    def texts(self) -> dict[str, str]:
        """The text of each of the program's Python files."""
        return self.tree.program_like("any.py")

    def mentioning(self, word: str) -> Iterator[Module]:
        """Visit the program's modules in which this word stands."""
        return filter(None, map(self.module, self.tree.mentioning(word, like="any.py")))

    def find(self, dotted: str, importer: str) -> str | None:
        """Find the file that a module's name means in the file `importer`. Returns None if the tree has none."""
        name = dotted.lstrip(".")
        if name != dotted:
            folder = posixpath.join(posixpath.dirname(importer), *[".."] * (len(dotted) - len(name) - 1))
            stem = posixpath.normpath(posixpath.join(folder, *name.split(".")))
            files = [posixpath.normpath(f"{stem}/__init__.py"), f"{stem}.py"]
            return next((path for path in files if path in self.tree.paths), None)
        if is_standard(name):
            return None
        found = [(root, path) for root, path in self._by_name.get(name, ()) if self._is_searched(root, path, importer)]
        nearest_first = sorted(found, key=lambda each: (-len(posixpath.commonprefix([each[0], importer])), each))
        return nearest_first[0][1] if found else None

    def file_of(self, entry: Import, importer: str) -> str | None:
        """Find the innermost of the tree's files that an import loads."""
        return self.find(entry.dotted, importer) or (self.find(entry.module, importer) if entry.module else None)

    def origin(self, expression: Node, module: Module, steps: int = _MOST_STEPS) -> Origin:
        """Find what an expression such as `app.get("/")` or `Base[int]` stands for."""
        attributes: list[str] = []
        node: Node | None = without_parentheses(expression)
        while node and node.type in ("call", "subscript", "attribute"):
            if node.type == "attribute":
                attributes.insert(0, field_text(node, "attribute"))
            node = node.named_child(0)
        if node is None or node.type != "identifier":
            return None
        around = [outer for outer in ancestors(node) if outer.type == "block"]
        owners = [block.parent for block in reversed(around) if block.parent]
        place = Place(tuple(owner for owner in owners if owner.type.endswith("_definition")))
        return self._origin_of_name([text(node), *attributes], module, place, steps)

    def importers_of(self, name: str, home: Module) -> Iterator[tuple[Module, str]]:
        """Find the other modules that take a name from `home`, each with how it spells that name."""
        for module in self.mentioning(name):
            if module.path == home.path:
                continue
            for entry, binding in module.imports:
                if not binding.place.is_evaluated:
                    continue
                if (
                    entry.imported in (name, "*")
                    and self.find(entry.module or entry.imported, module.path) == home.path
                ):
                    yield module, name if entry.name == "*" else entry.name
                elif self.find(entry.dotted, module.path) == home.path:
                    spelling = f"{entry.name if entry.bound == entry.dotted else entry.dotted}.{name}"
                    if re.search(rf"(?<![\w.]){re.escape(spelling)}\b", self.texts[module.path]):
                        yield module, spelling

    def _origin_of_name(self, names: list[str], module: Module, place: Place, steps: int) -> Origin:
        name, *attributes = names
        bindings = module.bindings_for(name, place)
        if not bindings:
            return None if module.has_a_wildcard else ".".join(["builtins", *names])
        binding = bindings[0]
        if not steps:
            return None
        if binding.imported:
            return self._origin_of_import(".".join([binding.imported.bound, *attributes]), module, steps - 1)
        node = binding.node
        if node.type == "function_definition" and attributes and decorators_of(node):
            value: Node | None = decorators_of(node)[0]  # as in `@area.register`, where a decorator made `area`
        elif node.type.endswith("_definition"):
            return Defined(module, node)
        else:
            value = node.child_by_field_name("right") if node.type == "assignment" else None
        if value is None:
            return None
        origin = self.origin(value, module, steps - 1)
        if isinstance(origin, str):
            return ".".join([origin, *attributes])
        return origin or Defined(module, node)

    def _origin_of_import(self, dotted: str, importer: Module, steps: int) -> Origin:
        dots = dotted[: len(dotted) - len(dotted.lstrip("."))]
        names = dotted.lstrip(".").split(".")
        for count in range(len(names), -1 if dots else 0, -1):
            path = self.find(dots + ".".join(names[:count]), importer.path)
            if module := self.module(path) if path else None:
                if count == len(names):
                    return Defined(module, module.root)
                origin = self._origin_of_name(names[count:], module, Place(), steps)
                return None if isinstance(origin, str) and origin.startswith("builtins.") else origin
        return None if dots else dotted

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[str, str]]]:
        """Each file under every name by which it could be imported, with the folder that must be searched for that."""
        found = defaultdict(list)
        for path in self.tree.paths:
            if path.endswith(".py"):
                names = path.removesuffix(".py").removesuffix("/__init__").split("/")
                for start in range(len(names)):
                    found[".".join(names[start:])].append(("/".join(names[:start]), path))
        return found

    def _is_searched(self, root: str, path: str, importer: str) -> bool:
        """Tell whether a folder is likely to be on the search path when `importer` runs."""
        if not root:
            return True
        if is_package(root, self.tree.paths):
            return False
        if importer.startswith(root + "/"):
            return True
        is_a_project = any(f"{root}/{name}" in self.tree.paths for name in manifests())
        return self.tree.is_program(path) and (is_a_project or posixpath.basename(root) in ("src", "lib"))


@lru_cache(maxsize=2)
def program_of(tree: Tree) -> Program:
    """Give the Python modules of a tree. All the files of a change share what has been read of them."""
    return Program(tree)
