"""Whether it matters that a file loads other modules than it did, or loads them in another order.

A module *acts* if loading it changes something outside itself, as one that registers a handler does.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

from spike.languages.tree import Tree


class Load(NamedTuple):
    """A module that a file imports at run time. The harmless ones of the language's own library are never listed."""

    name: str  # as the file writes it
    target: str  # its path in the tree, or the name of an installed module
    is_for_a_name: bool  # the file is after what the module defines, and not after what loading it does
    scope: str = ""  # the function that imports it, if any
    actions_before: int = 0  # how many of the file's own statements with an effect run before it


class Action(NamedTuple):
    """A statement that acts as its module is loaded."""

    line: int
    subject: str  # what it acts on, such as `events.HANDLERS`; empty if its order cannot matter


class ImportGraph(ABC):
    """The imports among the files of one tree."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    @abstractmethod
    def loads_of(self, path: str) -> list[Load]:
        """List what one of the tree's files imports, in order."""

    @abstractmethod
    def actions_of(self, path: str) -> list[Action]:
        """List the statements with which one of the tree's files acts."""

    @abstractmethod
    def possible_importers(self, path: str) -> list[str]:
        """List the program's files whose text suggests that they import this one."""

    def loaded_before(self, path: str) -> list[Load]:
        """List the modules that the language loads before this file, though nothing names them."""
        return []

    def closure(self, loads: Iterable[Load]) -> list[Load]:
        """List these modules, and all that are loaded with them."""
        found: dict[str, Load] = {}
        waiting = list(loads)[::-1]
        while waiting:
            load = waiting.pop()
            known = found.get(load.target)
            if known is None and load.target in self.tree.paths:
                waiting += [inner for inner in self.loads_of(load.target) if not inner.scope]
                waiting += self.loaded_before(load.target)
            if known is None or known.is_for_a_name:
                found[load.target] = load
        return list(found.values())

    def how_it_acts(self, load: Load) -> str | None:
        """Say how a module acts, in a clause. Returns None if it does not."""
        if load.target not in self.tree.paths:
            return None if load.is_for_a_name else f"`{load.name}` may do something as it is loaded"
        actions = self.actions_of(load.target)
        return f"{load.target}:{actions[0].line} does something as it is loaded" if actions else None

    def is_imported_elsewhere(self, target: str, besides: set[str]) -> bool:
        """Tell whether any of the program's files, `besides` these, imports this one as it is loaded itself."""
        if target not in self.tree.paths:
            return False
        importers = [path for path in self.possible_importers(target) if path not in besides and path != target]
        return any(load.target == target and not load.scope for path in importers for load in self.loads_of(path))


def changed_loading(path: str, before: ImportGraph, after: ImportGraph) -> Iterator[str]:
    """Give a reason for each acting module that a file no longer loads, newly loads, or loads at another moment."""
    for load, how in _loaded_on_one_side(path, before, after):
        yield f"it no longer imports `{load.name}`, and {how}"
    for load, how in _loaded_on_one_side(path, after, before):
        yield f"it now imports `{load.name}`, and {how}"
    yield from _changed_order(path, before, after)


def _loaded_on_one_side(path: str, side: ImportGraph, other_side: ImportGraph) -> Iterator[tuple[Load, str]]:
    for load in side.loads_of(path):
        others = [other for other in other_side.loads_of(path) if other.scope in ("", load.scope)]
        if any(other.target == load.target for other in others):
            continue
        # Such an import is not there to load the module, and the program has another that does.
        if load.is_for_a_name and other_side.is_imported_elsewhere(load.target, besides={path}):
            continue
        brought = side.closure([load])
        acting = [(inner, how) for inner in brought if (how := side.how_it_acts(inner))]
        if not acting:
            continue
        loaded_anyway = {path, *(inner.target for inner in other_side.closure(others + other_side.loaded_before(path)))}
        besides = {path, *(inner.target for inner in brought)}
        for inner, how in acting:
            is_loaded_by_others = load.is_for_a_name and other_side.is_imported_elsewhere(inner.target, besides)
            if inner.target not in loaded_anyway and not is_loaded_by_others:
                yield load, how


def _changed_order(path: str, before: ImportGraph, after: ImportGraph) -> Iterator[str]:
    old = _first_loads(before.loads_of(path))
    new = _first_loads(after.loads_of(path))
    kept = [key for key in old if key in new]
    for key in kept:
        if old[key].actions_before != new[key].actions_before:
            yield f"the import of `{new[key].name}` moves past a statement that may affect it"

    place = {key: number for number, key in enumerate(new)}
    for first, second in combinations(kept, 2):
        if place[first] > place[second] and new[first].scope == new[second].scope:
            why = _why_order_matters(new[first], new[second], after)
            if why:
                yield f"`{new[second].name}` is now imported before `{new[first].name}`, and {why}"


def _first_loads(loads: list[Load]) -> dict[tuple[str, str], Load]:
    """Keep each scope's first import of a module, since a later one loads nothing."""
    first: dict[tuple[str, str], Load] = {}
    for load in loads:
        first.setdefault((load.scope, load.target), load)
    return first


def _why_order_matters(one: Load, other: Load, graph: ImportGraph) -> str | None:
    for load in (one, other):
        if not load.is_for_a_name:
            for inner in graph.closure([load]):
                if how := graph.how_it_acts(inner):
                    return how
    if not {one.target, other.target} <= graph.tree.paths:
        return None
    shared = {action.subject for action in graph.actions_of(one.target) if action.subject}
    shared &= {action.subject for action in graph.actions_of(other.target)}
    return f"both use `{min(shared)}` as they are loaded" if shared else None
