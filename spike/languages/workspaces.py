"""Which projects of a monorepo are served by a file in a folder above them, such as a workspace's lock file."""

import posixpath
import re
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from spike.languages import LANGUAGES, language_of
from spike.languages.conventions import Conventions, dependency_sections, is_dependency_file, is_no_code
from spike.languages.runners.run_setup import text_of

# What a reader raises for a manifest that does not parse, or whose tables have another shape than they should.
_MALFORMED = (ValueError, TypeError, AttributeError, RecursionError)


def conventions_of_packages(path: str) -> Conventions | None:
    """Give the conventions of the language whose packages this manifest or lock file names, if that is known."""
    name = posixpath.basename(path)
    for language in LANGUAGES:
        conventions = language.conventions
        if name in (*conventions.manifests, *conventions.lock_files):
            return conventions
        if any(re.search(pattern, path) for pattern in conventions.dependency_files):
            return conventions
    return None


def serves(path: str, top: str, folder: str, conventions: Conventions, files: Path, top_has_tests: bool) -> bool:
    """Tell whether a file of the project or workspace at `top` bears on the tests of the project at `folder`, below it.

    `conventions` are those of the lower project, and `files` is a folder that holds the repository.
    """
    name = posixpath.basename(path)
    is_config = any(fnmatchcase(name, glob) for glob in conventions.shared_config)
    if is_no_code(path) and not is_config:
        return False
    if is_dependency_file(path) or dependency_sections(path):
        is_for_the_language = conventions_of_packages(path) in (conventions, None)
        return is_for_the_language and _shares_packages(files / top, posixpath.relpath(folder, top), conventions)
    if is_config:
        return True
    # With no tests of its own, the top is there for the projects below it.
    language = language_of(path)
    return not top_has_tests and (language is None or language.conventions is conventions)


def _shares_packages(top: Path, way_down: str, conventions: Conventions) -> bool:
    """Tell whether a project is a member of the workspace at `top` or, if that lists none, has no lock of its own."""
    try:
        members = conventions.workspace_members(lambda name: text_of(top / name).lstrip("\ufeff"))
    except _MALFORMED:
        return True
    if members is not None:
        included = [glob for glob in members if not glob.startswith("!")]
        excluded = [glob[1:] for glob in members if glob.startswith("!")]
        return _matches_any(way_down, included) and not _matches_any(way_down, excluded)
    is_named_by_path = any(
        re.search(rf"[\"'/]{re.escape(way_down)}/?[\"']", text_of(top / name)) for name in conventions.manifests
    )
    return is_named_by_path or not any((top / way_down / name).exists() for name in conventions.lock_files)


def _matches_any(folder: str, globs: list[str]) -> bool:
    """Tell whether a workspace's globs name this folder. `*` stands for one name, and `**` for any number."""
    for glob in map(posixpath.normpath, globs):
        has_its_depth = "**" in glob or len(PurePosixPath(glob).parts) == len(PurePosixPath(folder).parts)
        if has_its_depth and (fnmatchcase(folder, glob) or fnmatchcase(f"/{folder}/", glob)):
            return True
    return False
