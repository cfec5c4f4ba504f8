"""Which test files may reach a change, and which most likely do, judged by the names that they spell."""

import math
import re
from collections.abc import Collection, Mapping
from posixpath import basename, dirname, splitext

from spike.checks.nearby.selection import names_around
from spike.languages.conventions import fixture_files, is_imported_as_its_folder
from spike.languages.watching.mentions import is_special_method, names_used_in, signs_of_special_method
from spike.model.changes import Change

_WORD = re.compile(r"\w+", re.ASCII)
_MOST_USERS = 12  # a name that so many modules use says nothing of any
_SHORTEST_TERM_IN_A_PATH = 4

# The weight of a term that a test file spells, by how the term is connected with the change.
_USED_BY_AN_ADDED_LINE = 0.2
_MODULE_THAT_USES_THE_CHANGE = 0.3
_CHANGED_FOLDER = 0.3
_CHANGED_MODULE = 0.5
_CHANGED_DEFINITION = 1.0


def files_reaching(changes: list[Change], sources: Mapping[str, str]) -> set[str]:
    """Find the files that name a changed file, those that name one of these, and so on.

    A file of fixtures needs no naming: it serves all in its folder.
    """
    words = {path: set(_WORD.findall(source)) for path, source in sources.items()}
    reached: set[str] = set()
    latest = [change.path for change in changes]
    while latest:
        modules = {_module_name(path) for path in latest}
        served_folders = _folders_served_by(latest)
        latest = [path for path in words.keys() - reached if path.startswith(served_folders) or modules & words[path]]
        reached.update(latest)
    return reached


def likeliest_first(changes: list[Change], sources: Mapping[str, str], tests: Collection[str]) -> list[str]:
    """Order the test files by how much they spell of the change.

    A term counts for more the fewer test files spell it. A file's path counts as much as all its text.
    """
    damping = _damping_by_length(sources, tests)
    scores = dict.fromkeys(tests, 0.0)
    for term, weight in _weighted_terms(changes, sources, tests).items():
        counts = {path: sources[path].count(term) for path in tests}
        shares_in_text = {path: count / (count + damping[path]) for path, count in counts.items() if count}
        for shares in (shares_in_text, _shares_in_path(term, tests)):
            for path, share in shares.items():
                scores[path] += weight * share * math.log(len(tests) / len(shares))
    return sorted(tests, key=lambda path: (-scores[path], path))


def _folders_served_by(paths: list[str]) -> tuple[str, ...]:
    return tuple(path.removesuffix(name) for path in paths for name in fixture_files() if path.endswith(name))


def _damping_by_length(sources: Mapping[str, str], tests: Collection[str]) -> dict[str, float]:
    """Weigh down long files, as BM25 does. A long file spells everything, and would take all the time."""
    total_length = sum(len(sources[path]) for path in tests)
    usual_length = total_length / len(tests) if total_length else 1
    return {path: (len(sources[path]) / usual_length) ** 0.25 for path in tests}


def _shares_in_path(term: str, tests: Collection[str]) -> dict[str, float]:
    if len(term) < _SHORTEST_TERM_IN_A_PATH:
        return {}
    word = term.strip("_(").lower()
    return {path: 1.0 for path in tests if word in path}


def _weighted_terms(changes: list[Change], sources: Mapping[str, str], tests: Collection[str]) -> dict[str, float]:
    """Gather the terms to look for. The weakest come first, so that a term keeps the greatest of its weights."""
    definitions = {name for change in changes for name in names_around(change) if name}
    special_methods = set(filter(is_special_method, definitions))
    called_by_name = definitions - special_methods

    weights: dict[str, float] = {}
    for change in changes:
        weights |= dict.fromkeys(names_used_in(change.added_text), _USED_BY_AN_ADDED_LINE)
    for name in called_by_name:
        users = [path for path, source in sources.items() if path not in tests and name in source]
        if len(users) < _MOST_USERS:
            weights |= dict.fromkeys(map(_module_name, users), _MODULE_THAT_USES_THE_CHANGE)
    for change in changes:
        weights[basename(dirname(change.path)) or "/"] = _CHANGED_FOLDER
    for change in changes:
        weights[_module_name(change.path)] = _CHANGED_MODULE
    for name in special_methods:
        weights |= dict.fromkeys(signs_of_special_method(name), _CHANGED_DEFINITION)
    return weights | dict.fromkeys(called_by_name, _CHANGED_DEFINITION)


def _module_name(path: str) -> str:
    """Give the last word of the name by which other code imports this file."""
    name = basename(dirname(path)) if is_imported_as_its_folder(path) else splitext(basename(path))[0]
    return re.split(r"\W", name)[-1]
