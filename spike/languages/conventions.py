"""How a language's projects name and arrange their files.

A repository may hold several languages, so most questions about a path are put to all of them, by the functions here.

A *snapshot* is spike's record of the user's files at one moment. The *last resort* stands for every language that has
no folder of its own.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable
from functools import cache

from spike.languages import LANGUAGES, is_readable, language_of, language_of_runner

# Each pattern here is searched for in a path. Those of the first two lists ignore case.
_NO_CODE_FOLDERS = (
    # Folders of CI services, editors and release notes, at any depth.
    r"(?:^|/)(?:\.github|\.gitlab|\.circleci|\.ci|\.changeset|\.devcontainer|\.vscode|\.husky|change(?:s|log)\.d)/",
    # Folders beside the code, at the root or in a project of a monorepo, as in `packages/core/examples/`.
    r"^(?:(?:packages|libs|apps|crates)/[^/]+/)?(?:examples?|bench(?:marks?)?|demos?|playground|docs?|ci|changes)/",
)
# Names of housekeeping files. They say nothing of a source file, such as `license.py` or `codecov.go`.
_HOUSEKEEPING = (
    r"\.cff$",
    r"(?:^|/)(?:version(?:\.txt)?|CODEOWNERS|(?:Make|just|Jenkins)file)$",
    r"(?:^|/)\.?(?:renovate|codecov|mkdocs|azure-pipelines|appveyor)\.\w+$",
    r"(?:^|/)(?:licen[cs]e|notice|contributors)[\w.-]*$",
)
_LOCK_FILES = (
    r"(?:^|/)[\w.-]+\.lockb?$",  # uv.lock, Cargo.lock, bun.lockb
    r"(?:^|/)[\w-]+-lock\.(?:json|yaml)$",  # package-lock.json
)
_DATA_TABLE = r"\.(?:json[l5]?|ya?ml|toml|csv|tsv|txt|ini)$"
# Signs, in the source of any language, that it needs something outside the project's files.
_REACHING_OUTSIDE = (
    r"""["']HOME["']""",
    r"""["'`](?:~|/[\w.-]+)/[\w.-]""",  # a string that begins like "~/data" or "/etc/hosts"
    r"\bsocket\b|https?://|localhost|127\.0\.0\.1",
)
_NAME_KEY = r"""name"?\s*[=:]\s*["']?"""  # `name = "`, or `name": "` in JSON
# A line that loads a file in most languages, such as `require "lib/rates"`, `#include "a.h"` or `. ./lib.sh`.
_LOADING_LINE = r"(?m)^[ \t]*(?:#[ \t]*include|import|require\w*|include\w*|load|source|use|using|\.)[ (].*"


class Conventions:
    """One language's conventions. A language sets only those that it has."""

    # Projects and their dependencies
    manifests: tuple[str, ...] = ()  # the files that make their folder one project of a monorepo
    manifest_rank = 0  # where a folder has several languages' manifests, the lowest rank gives the project's name
    project_name_key = ""  # a pattern for what precedes the project's name in a manifest, if not `name = `
    project_markers: tuple[str, ...] = ()  # a folder with one of these is a project, even if it is called `e2e`
    manifests_with_dependencies: tuple[str, ...] = ()  # the manifests whose sections can be compared one by one
    dependency_sections: tuple[str, ...] = ()  # the sections of those that list dependencies, such as "dependencies"
    dependency_files: tuple[str, ...] = ()  # patterns for the paths of files that count as dependencies as a whole
    lock_files: tuple[str, ...] = ()  # their names
    shared_config: tuple[str, ...] = ()  # globs for the names of files that steer the tests of all projects below them

    # Code, and what is none
    no_code_files: tuple[str, ...] = ()  # patterns for the paths of type stubs and of linters' config
    # A dotfile counts as no code, unless its name begins with one of these after the dot, as `.babelrc` does.
    code_dotfiles: tuple[str, ...] = ()
    other_source_suffixes: tuple[str, ...] = ()  # of source files that spike cannot read
    compiled_suffixes: tuple[str, ...] = ()  # of sources that an interpreter runs only after a build
    extension_suffixes: tuple[str, ...] = ()  # of what such a build makes
    interpreters: tuple[str, ...] = ()  # programs whose first argument is a script
    # Each pair is a comment prefix and the suffixes of the files that use it. All other files use `#`.
    comment_prefixes: tuple[tuple[str, tuple[str, ...]], ...] = ()
    leading_lines: tuple[str, ...] = ()  # patterns for how a line begins above which no comment may stand

    # Modules and packages
    package_markers: tuple[str, ...] = ()  # files that make their folder a package
    folder_stems: tuple[str, ...] = ()  # a file with such a stem is imported by the name of its folder
    folder_is_the_module = False  # every file is imported by the name of its folder

    # Tests
    test_declaration = ""  # a pattern for how a line begins that declares a test
    test_libraries: tuple[str, ...] = ()  # the last word of each module from which tests take their assertions
    own_test_file_names = ""  # a pattern for the names, in lower case, that projects choose for their test files
    type_test_files: tuple[str, ...] = ()  # patterns for the paths of tests that a type checker reads, and nothing runs
    fixture_files: tuple[str, ...] = ()  # the runner loads one for every test in its folder and below
    test_data_folders: tuple[str, ...] = ()  # what looks like a test in one of these is none of the project's
    tests_may_have_any_name = True  # if so, a file that lies beside a test file is taken for a test file too
    location_keys: tuple[str, ...] = ()  # the words with which a runner's config says where code and tests lie

    # What code asks of the machine. Each is a pattern for its source.
    reaching_outside = ""  # it asks for the home folder, or uses the network
    reading_variables = ""  # it reads the environment in a way that raises for a variable that is not set

    # What tools write
    cache_folders: tuple[str, ...] = ()  # never part of a snapshot
    package_folders: tuple[str, ...] = ()  # installed packages, which are part of a snapshot only if git tracks them
    litter_globs: tuple[str, ...] = ()  # files that any run of the tests may leave
    bytecode_suffixes: tuple[str, ...] = ()
    bytecode_folders: tuple[str, ...] = ()
    output_globs: tuple[str, ...] = ()  # what builds and reports leave, and no test needs
    environment_folders: tuple[str, ...] = ()  # what setting up or building a project fills
    bulky_caches: tuple[str, ...] = ()  # caches that are not worth copying out of a sandbox
    run_caches: tuple[str, ...] = ()  # folders that any run of the tests writes to, even among installed packages
    environment_marks: tuple[str, ...] = ()  # beside a `bin`, such a file makes its folder an environment
    metadata_files: tuple[str, ...] = ()  # those that describe a built or installed package
    installed_path_marks: tuple[str, ...] = ()  # a loaded file with one of these in its path is an installed one

    def without_description(self, metadata: bytes) -> bytes:
        """Take the description, which often holds a changelog, out of one of the `metadata_files`."""
        return metadata

    def workspace_members(self, read: Callable[[str], str]) -> list[str] | None:
        """List the globs of a workspace's projects, with `!` before one that excludes. Returns None if it lists none.

        `read` gives a file of the workspace's folder by its name, and is empty for one that is not there.
        """
        return None

    def module_path(self, path: str) -> str | None:
        """Give the path by which code loads this file, such as `app/rules`. Returns None if no code can load it."""
        folder, name = posixpath.split(path)
        stem = posixpath.splitext(name)[0]
        return folder if self.folder_is_the_module or stem in self.folder_stems else posixpath.join(folder, stem)

    def references(self, path: str, source: str) -> set[str]:
        """Collect the modules that a file loads, in the form that `spike.languages.loading` describes."""
        found = set()
        for line in re.findall(_LOADING_LINE, source):
            for word in re.findall(r"[\w./-]+", line)[1:]:
                module = posixpath.splitext(word)[0] if is_source(word) else word
                found.add(path_beside(path, module))
                found.add(module.lstrip("./").replace(".", "/"))
        return found

    def may_be_a_test_file(self, name: str) -> bool:
        """Tell whether a file in which the runner found tests has a name that projects choose for test files."""
        return bool(self.own_test_file_names and re.search(self.own_test_file_names, name.lower()))

    def is_test_by_its_name(self, source: str) -> bool:
        """Tell whether a file that is named like a test file is one, although it seems to declare no test."""
        return True

    def holds_only_tests(self, folder: str, files: Collection[str]) -> bool:
        """Tell whether a folder with a name such as `spec` or `e2e` is for tests alone. `files` are all paths."""
        inside = {path.removeprefix(folder + "/") for path in files if path.startswith(folder + "/")}
        markers = _of_all(lambda conventions: conventions.project_markers)
        if any(path.startswith("src/") or path in markers for path in inside):
            return False
        for path in inside:
            code = re.sub(r"[._](?:test|spec)\.", ".", path)  # `a.js` for `a.test.js`
            if code != path and code in inside:
                return False
        return True

    def holds_tests(self, source: str) -> bool:
        """Tell whether a file declares a test or imports a test framework. In doubt the answer is yes."""
        return True

    def serves_tests(self, source: str) -> bool:
        """Tell whether a file that is named like production code is there for the tests."""
        return self.holds_tests(source)


CONVENTIONS = Conventions()  # for a language without a `conventions.py`


def conventions_of(path: str) -> Conventions:
    """Give the conventions of a file's language. Any file that spike cannot read gets those of the last resort."""
    return (language_of(path) or LANGUAGES[-1]).conventions


def conventions_of_runner(runner: str) -> Conventions:
    """Give the conventions of the language whose toolchain runs a task's tests."""
    return language_of_runner(runner).conventions


# Projects and their dependencies


@cache
def manifests() -> tuple[str, ...]:
    """List the names of the files that make their folder a project, in the order in which they are read."""
    ranked = sorted(_all_conventions(), key=lambda conventions: conventions.manifest_rank)
    return tuple(name for conventions in ranked for name in conventions.manifests)


def conventions_of_manifest(name: str) -> Conventions:
    """Give the conventions of the language that one of `manifests()` belongs to."""
    return next(conventions for conventions in _all_conventions() if name in conventions.manifests)


def project_name_in(manifest: str) -> str | None:
    """Find the first name that a manifest's text gives to its project."""
    keys = _any_of([_NAME_KEY, *(conventions.project_name_key for conventions in _all_conventions())])
    match = re.search(rf'(?m)^\s*"?{keys}([@\w./-]+)', manifest)
    return match[1] if match else None


def dependency_sections(path: str) -> list[str]:
    """List the sections in which a manifest may name dependencies. Any other file has none."""
    if posixpath.basename(path) not in _of_all(lambda conventions: conventions.manifests_with_dependencies):
        return []
    return list(_of_all(lambda conventions: conventions.dependency_sections))


def is_dependency_file(path: str) -> bool:
    """Tell whether this is a lock file, or another file of which any change counts as one of dependencies."""
    patterns = (*_LOCK_FILES, *_of_all(lambda conventions: conventions.dependency_files))
    return bool(re.search(_any_of(patterns), path))


# Code, and what is none


def is_source(path: str) -> bool:
    """Tell whether this is a source file, in a language that spike can read or in another."""
    return is_readable(path) or path.lower().endswith(_of_all(lambda conventions: conventions.other_source_suffixes))


def is_no_code(path: str) -> bool:
    """Tell whether this looks like no part of the program: an example, a type stub, config for CI or a linter."""
    code_dotfiles = _any_of(["env", *_of_all(lambda conventions: conventions.code_dotfiles)])
    other_dotfiles = rf"(?:^|/)\.(?!{code_dotfiles})[\w.-]+$"
    patterns = [*_NO_CODE_FOLDERS, other_dotfiles, *_of_all(lambda conventions: conventions.no_code_files)]
    if not is_source(path):
        patterns += _HOUSEKEEPING
    return bool(re.search(_any_of(patterns), path, re.IGNORECASE))


def is_data_table(path: str) -> bool:
    """Tell whether this is a text file of data that code may look answers up in. A lock file is none."""
    return bool(re.search(_DATA_TABLE, path, re.IGNORECASE)) and not (is_dependency_file(path) or is_no_code(path))


def is_compiled(path: str) -> bool:
    """Tell whether this is a source that an interpreted project runs only after a build, such as C."""
    return path.endswith(_of_all(lambda conventions: conventions.compiled_suffixes))


def is_built_extension(path: str) -> bool:
    """Tell whether this is compiled code that an interpreter can load."""
    return path.endswith(_of_all(lambda conventions: conventions.extension_suffixes))


def is_interpreter(program: str) -> bool:
    """Tell whether the program of this name takes a script as its first argument."""
    return program in _of_all(lambda conventions: conventions.interpreters)


def comment_prefix(path: str) -> str:
    """Give the characters that begin a comment in this file."""
    for conventions in _all_conventions():
        for prefix, suffixes in conventions.comment_prefixes:
            if path.endswith(suffixes):
                return prefix
    return "#"


def must_lead_its_file(line: bytes) -> bool:
    """Tell whether this line works only at the top of a file, as a shebang does."""
    pattern = _any_of(_of_all(lambda conventions: conventions.leading_lines))
    return bool(re.match(pattern.encode(), line))


# Modules and packages


def package_markers() -> tuple[str, ...]:
    """List the names of the files that make their folder a package."""
    return _of_all(lambda conventions: conventions.package_markers)


def is_package(folder: str, files: Collection[str]) -> bool:
    """Tell whether a folder is a package. `files` are all paths in the tree."""
    return any(f"{folder}/{marker}" in files for marker in package_markers())


def without_package_marker(path: str) -> str:
    """Give the folder of a file that marks a package, and any other path as it is."""
    for marker in package_markers():
        if path.endswith("/" + marker):
            return path.removesuffix("/" + marker)
    return path


def path_beside(path: str, relative: str) -> str:
    """Follow a relative path from a file's folder: `app/a.js` and `../lib/b` give `/lib/b`."""
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(path), relative))


def is_imported_as_its_folder(path: str) -> bool:
    """Tell whether other code names this file by the name of its folder."""
    stem, suffix = posixpath.splitext(posixpath.basename(path))
    return stem in _of_all(lambda conventions: conventions.folder_stems) or conventions_of(suffix).folder_is_the_module


# Tests


def declares_a_test(source: str) -> bool:
    """Tell whether a line of this text declares a test, in any language."""
    declaration = _any_of(conventions.test_declaration for conventions in _all_conventions())
    return bool(re.search(rf"(?m)^\s*{declaration}", source))


def fixture_files() -> tuple[str, ...]:
    """List the names of the files that a runner loads for every test in their folder and below."""
    return _of_all(lambda conventions: conventions.fixture_files)


def is_fixture_file(path: str) -> bool:
    """Tell whether a runner loads this file for every test in its folder and below."""
    return posixpath.basename(path) in fixture_files()


def is_loaded_with_its_folder(path: str) -> bool:
    """Tell whether the tests in this file's folder and below load it without naming it."""
    return posixpath.basename(path) in (*fixture_files(), *package_markers())


def holds_type_tests(path: str) -> bool:
    """Tell whether a file's tests pass or fail in a type checker, without being run."""
    return any(re.search(pattern, path) for pattern in conventions_of(path).type_test_files)


def has_test_in_its_name(path: str) -> bool:
    """Tell whether a file's name has the word `test` in it, other than as part of a fixture file's name."""
    name = posixpath.basename(path)
    for fixture_file in fixture_files():
        name = name.replace(posixpath.splitext(fixture_file)[0], "")
    return "test" in name


def location_keys() -> tuple[str, ...]:
    """List the words with which a runner's config says where the code and the tests lie."""
    return _of_all(lambda conventions: conventions.location_keys)


def is_test_data_folder(name: str) -> bool:
    """Tell whether a folder of this name holds only data or others' code, however much that looks like tests."""
    return name == "fixtures" or name in _of_all(lambda conventions: conventions.test_data_folders)


# What code asks of the machine


def may_reach_outside(source: bytes) -> bool:
    """Tell whether code seems to use the home folder, an absolute path or the network."""
    patterns = [*_REACHING_OUTSIDE, *(conventions.reaching_outside for conventions in _all_conventions())]
    return bool(re.search(_any_of(patterns).encode(), source))


def may_require_a_variable(source: bytes) -> bool:
    """Tell whether code seems to read the environment in a way that raises for a variable that is not set."""
    patterns = [conventions.reading_variables for conventions in _all_conventions()]
    return bool(re.search(_any_of(patterns).encode(), source))


# What tools write


def cache_folders() -> tuple[str, ...]:
    """List the folders of caches, which are never part of a snapshot."""
    return _of_all(lambda conventions: conventions.cache_folders)


def package_folders() -> tuple[str, ...]:
    """List the folders of installed packages, which are part of a snapshot only if git tracks them."""
    return _of_all(lambda conventions: conventions.package_folders)


def litter_globs() -> tuple[str, ...]:
    """List the globs of the files that any run of the tests may leave."""
    return _of_all(lambda conventions: conventions.litter_globs)


def bytecode_folders() -> tuple[str, ...]:
    """List the folders in which interpreters cache what they make of source files."""
    return _of_all(lambda conventions: conventions.bytecode_folders)


def output_globs() -> tuple[str, ...]:
    """List the globs of what builds and reports leave, and no test needs."""
    return _of_all(lambda conventions: conventions.output_globs)


def environment_folders() -> tuple[str, ...]:
    """List the folders that setting up or building a project fills."""
    return _of_all(lambda conventions: conventions.environment_folders)


def bulky_caches() -> tuple[str, ...]:
    """List the caches that are not worth copying out of a sandbox."""
    return _of_all(lambda conventions: conventions.bulky_caches)


def run_caches() -> tuple[str, ...]:
    """List the folders that any run of the tests writes to, even among installed packages."""
    return _of_all(lambda conventions: conventions.run_caches)


def environment_marks() -> tuple[str, ...]:
    """List the files that make their folder an environment, such as a venv."""
    return _of_all(lambda conventions: conventions.environment_marks)


def conventions_of_metadata(name: str) -> Conventions | None:
    """Give the conventions of the language in which a file of this name describes a package, if there is one."""
    return next((conventions for conventions in _all_conventions() if name in conventions.metadata_files), None)


def is_in_installed_package(path: str, package: str) -> bool:
    """Tell whether this path is the folder of the installed package of that name, or lies within it."""
    marks = [
        *_of_all(lambda conventions: conventions.installed_path_marks),
        *(f"{name}/" for name in package_folders()),
    ]
    return any(f"{mark}{package}/" in f"{path}/" for mark in marks)


def is_bytecode(path: str) -> bool:
    """Tell whether an interpreter wrote this file as its cache of a source file."""
    return path.endswith(_of_all(lambda conventions: conventions.bytecode_suffixes))


def is_installed_file(path: str) -> bool:
    """Tell whether a file that a runner reports as loaded belongs to an installed package."""
    return any(mark in path for mark in _of_all(lambda conventions: conventions.installed_path_marks))


@cache
def _all_conventions() -> tuple[Conventions, ...]:
    return tuple(language.conventions for language in LANGUAGES)


def _of_all(attribute: Callable[[Conventions], tuple[str, ...]]) -> tuple[str, ...]:
    """Join one attribute of all languages."""
    return tuple(item for conventions in _all_conventions() for item in attribute(conventions))


def _any_of(patterns: Iterable[str]) -> str:
    """Make a pattern that matches what any of these does. An empty one stands for a language that has none."""
    return "(?:" + "|".join(pattern for pattern in patterns if pattern) + ")"
