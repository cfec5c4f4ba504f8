"""Which test files may reach a change, and which most likely do, by the names that they spell."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from posixpath import basename, dirname, splitext

from spike.checks.nearby.selection import names_around
from spike.model.changes import Change

_MOST_USERS = 12  # a name that more modules use says nothing of any
_WORD = re.compile(r"\w+", re.ASCII)


def files_reaching(changes: list[Change], sources: Mapping[str, str]) -> set[str]:
    """Those that name a changed file, those that name one of these, and so on. A conftest.py serves its folder."""
    others = {path: {*_WORD.findall(source)} for path, source in sources.items()}
    latest, reached = [change.path for change in changes], set[str]()
    while latest:
        names = {_module_name(path) for path in latest}
        served = tuple(path.removesuffix("conftest.py") for path in latest if path.endswith("conftest.py"))
        latest = [path for path in others.keys() - reached if path.startswith(served) or names & others[path]]
        reached.update(latest)
    return reached


def likeliest_first(changes: list[Change], sources: Mapping[str, str], tests: Collection[str]) -> list[str]:
    """A term counts for more the fewer test files spell it. A file's path counts as much as all its text."""
    scores, usual = dict.fromkeys(tests, 0.0), sum(len(sources[path]) for path in tests) / max(len(tests), 1) or 1
    # As in BM25. A long file spells everything, and would take all the time.
    damping = {path: (len(sources[path]) / usual) ** 0.25 for path in tests}
    for term, weight in dict(_terms(changes, sources, tests)).items():
        in_text = {path: count / (count + damping[path]) for path in tests if (count := sources[path].count(term))}
        in_path = {path: 1.0 for path in tests if term.strip("_(").lower() in path}
        for found in (in_text, in_path if len(term) > 3 else {}):
            for path, share in found.items():
                scores[path] += weight * share * math.log(len(tests) / len(found))
    return sorted(tests, key=lambda path: (-scores[path], path))


def _terms(changes: list[Change], sources: Mapping[str, str], tests: Collection[str]) -> Iterator[tuple[str, float]]:
    """With their weights, the weakest first."""
    names = {name for change in changes for name in names_around(change) if name}
    special = {name.strip("_") for name in names if name.startswith("__")} - {"init", "new", "call"}
    called = {name for name in names if not name.startswith("__")}
    for change in changes:
        code = re.sub(r"#.*", "", change.added_text)
        yield from ((word, 0.2) for word in re.findall(r"(?<=\.)\w{5,}|\w{5,}(?=\()", code))
    for name in called:
        users = [path for path, source in sources.items() if path not in tests and name in source]
        yield from ((_module_name(path), 0.3) for path in users if len(users) < _MOST_USERS)
    yield from ((basename(dirname(change.path)) or "/", 0.3) for change in changes)
    yield from ((_module_name(change.path), 0.5) for change in changes)
    # `__hash__` is reached by `hash(x)`, in a `test_hash`.
    yield from ((term, 1) for name in special for term in (f"{name}(", f"test_{name}"))
    yield from ((name, 1) for name in called)


def _module_name(path: str) -> str:
    stem, suffix = splitext(basename(path))
    is_its_folder = stem in ("__init__", "__main__", "index", "mod") or suffix == ".go"
    return re.split(r"\W", basename(dirname(path)) if is_its_folder else stem)[-1]
