"""Finding the names of the project's parameters, so that an example can give its arguments by name."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from spike.judge.examination import Examination
from spike.languages import language_of
from spike.languages.syntax.argument_names import with_argument_names
from spike.languages.syntax.signatures import Signature, signatures_in
from spike.model.paths import PRODUCTION

_THEN = ", then "  # between the call that takes an input, and the code whose result is shown
_CALLED_NAME = re.compile(r"([\w$]+)\(")
_MOST_FILES = 12  # that are parsed for one call


def by_name(exam: Examination, test_file: str, call: str) -> str:
    """Write a call from this file with the names of its arguments, as far as they can be known and would help."""
    signatures = _signatures_for(exam, test_file, set(_CALLED_NAME.findall(call)))
    return _THEN.join(with_argument_names(test_file, part, signatures) for part in call.split(_THEN))


def _signatures_for(exam: Examination, test_file: str, names: Collection[str]) -> list[Signature]:
    """Find the functions with these names: in the test's own file, or else in the changed files, or else in any."""
    store = exam.room.store
    tree = exam.change_with_tests
    kinds = exam.task.path_kinds()
    test_source = store.read_file(tree, test_file) or b""
    changed = {change.path for change in exam.facts.changed(PRODUCTION)}
    others = [
        path
        for path in store.files_with_words(tree, names)
        if path not in changed and kinds.of(path) == PRODUCTION and language_of(path) is language_of(test_file)
    ]

    found: list[Signature] = []
    for paths in ([test_file], sorted(changed), others[:_MOST_FILES]):
        wanted = set(names) - {signature.name for signature in found}
        for path in paths if wanted else ():
            source = store.read_file(tree, path) if language_of(path) is language_of(test_file) else None
            if source and any(_may_define(source, name) for name in wanted):
                its_own = [signature for signature in signatures_in(path, source) if signature.name in wanted]
                found += [signature for signature in its_own if _may_come_from(path, signature.name, test_source)]
    return found


def _may_define(source: bytes, name: str) -> bool:
    """Tell, without parsing it, whether a file has this name other than as a method that it calls."""
    return re.search(rb"(?:(?<![\w.])|exports\.)%b\b" % re.escape(name.encode()), source) is not None


def _may_come_from(path: str, name: str, test_source: bytes) -> bool:
    """Tell whether a test could mean this file's function. It does not if it imports the name from elsewhere."""
    lines = test_source.decode(errors="replace").splitlines()
    imports = [line for line in lines if re.search(r"\b(?:from|require)\b", line) and name in re.findall(r"\w+", line)]
    places = {*PurePosixPath(path).parent.parts, PurePosixPath(path).stem}
    return not imports or any(places.intersection(re.findall(r"[\w-]+", line)) or "./" in line for line in imports)
