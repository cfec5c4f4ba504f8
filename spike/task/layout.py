"""Which files start protects, and which it takes for production code."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from spike.languages import is_readable
from spike.languages.runners.base import Runner
from spike.languages.runners.run_setup import text_of
from spike.model.globs import compile_globs, literal, regex_of
from spike.model.paths import HOOK_SETTINGS, PRODUCTION, TEST, TEST_FOLDERS, PathKinds
from spike.model.task import Layout, Task
from spike.task.settings import Settings

_ALSO_FOR_TESTS = r"testing|specs?|e2e|t|unittests?|\w+[_-]tests?|tests?[_-]\w+"
_HOLDS_TESTS = r"(?m)^\s*(?:(?:async )?def test|class Test|(?:import|from) (?:pytest|unittest)\b)"
_INTERPRETERS = ("sh", "bash", "zsh", "python", "python3", "node", "ruby", "perl")


def layout_from(settings: Settings, runner: Runner, root: Path, folder: str, test_file: str, files: set[str]) -> Layout:
    """`files`: every path in the base."""
    configured = map(literal, runner.configured_files(root, folder))
    sections = {name: list(parts) for name, parts in runner.layout.sections.items()}
    sections.setdefault("pyproject.toml", []).append("tool.spike")
    own_folders = [
        literal(str(parent)) + "/"
        for parent in Path(test_file).parents
        if re.fullmatch(_ALSO_FOR_TESTS, parent.name) and _holds_only_tests(str(parent), test_file, files)
    ]
    tests = [*(name + "/" for name in TEST_FOLDERS), *runner.layout.tests, *own_folders]
    layout = Layout(
        tests=tests,
        config=[*runner.layout.config, *configured, "spike.toml", *HOOK_SETTINGS, *(settings.protect or ())],
        sections=sections,
        generated=re.findall(
            r"(?m)^\s*([^#\s]\S*).*\slinguist-generated(?:=true)?(?!\S)", text_of(root / ".gitattributes")
        ),
        source=[
            *(settings.source or ()),
            *runner.layout.source,
            *_libraries_named_test(runner, test_file, files),
            *_package_texts(files),
            *_code_named_docs(folder, test_file, files, compile_globs(tests).match),
        ],
    )
    kinds = PathKinds([test_file], folder, *map(regex_of, (layout.tests, layout.config, layout.source)))
    code = [path for path in files if path.endswith(".py") and kinds.of(path) == PRODUCTION]
    used = _imported(root, _misnamed_modules(root, kinds, files), by=code)
    return replace(layout, source=[*layout.source, *map(literal, used)])


def doubtful_modules(task: Task, root: Path, files: set[str]) -> list[str]:
    """Protected for their names alone, although they may be what the pinned test is about."""
    return _imported(root, _misnamed_modules(root, task.path_kinds(), files), by=task.test_files)


def judging_scripts(task: Task, files: set[str]) -> list[str]:
    """Scripts in the tree that the suite or a check consists of. Editing one would redefine success."""
    kinds, scripts = task.path_kinds(), []
    for command in filter(None, (task.options.command, task.options.suite, *task.options.checks)):
        try:
            words = [word for word in shlex.split(command) if "=" not in word][:2]
        except ValueError:
            continue
        interpreted = len(words) > 1 and posixpath.basename(words[0]) in _INTERPRETERS
        program = (words[interpreted] if words else "").replace("<repo>/", "/")
        path = posixpath.normpath(posixpath.join("/", task.folder, program)).lstrip("/")
        if path in files and kinds.of(path) == PRODUCTION and re.search(r"check|lint|test|verif|review|\bci\b", path):
            scripts.append(path)
    # A Makefile that also builds the code may have to change with it.
    builds = re.search(r"\bmake\b", f"{task.options.build} {task.options.command} {task.options.suite}")
    if not builds and any(check.split()[0] == "make" for check in task.options.checks):
        scripts += {posixpath.normpath(posixpath.join(task.folder, "Makefile"))} & files
    declared = compile_globs(task.layout.source)
    return [path for path in dict.fromkeys(scripts) if not declared.match(path)]


def with_protected(task: Task, scripts: list[str], suite_tests: Iterable[str]) -> Layout:
    """Adds those scripts, and test files that the runner found under names of the project's own choosing."""
    kinds = task.path_kinds()
    pairs = ((test.partition("::")[0], test.partition("[")[0].rpartition("::")[2]) for test in suite_tests)
    found = {path for path, name in pairs if "." not in name and name != Path(path).stem}  # not doctests
    # Elsewhere tests may lie among the code, as Rust's do in a `checker.rs`.
    sign = {"python": r"test|check|spec", "node": r"(?:^|[._-])(?:test|spec)s?[._-]"}.get(task.toolchain.name, "(?!)")
    named = (path for path in sorted(found) if re.search(sign, posixpath.basename(path).lower()))
    tests = [
        literal(path) for path in named if path.endswith(Path(task.test_file).suffix) and kinds.of(path) == PRODUCTION
    ]
    return replace(
        task.layout, tests=[*task.layout.tests, *tests], config=[*task.layout.config, *map(literal, scripts)]
    )


def _holds_only_tests(folder: str, test_file: str, files: set[str]) -> bool:
    """Not a package with code of its own, such as `mypkg/testing/` or a library named `spec`."""
    if not test_file.endswith(".py"):
        inside = {path.removeprefix(folder + "/") for path in files if path.startswith(folder + "/")}
        beside_its_code = any((code := re.sub(r"[._](?:test|spec)\.", ".", p)) != p and code in inside for p in inside)
        is_project = any(re.match(r"src/|(?:package\.json|Cargo\.toml|pom\.xml)$", path) for path in inside)
        return not (test_file.endswith(".go") or beside_its_code or is_project)
    if f"{folder}/__init__.py" not in files:
        return True
    names = [posixpath.basename(path) for path in files if posixpath.dirname(path) == folder and path.endswith(".py")]
    return all(re.search(r"test|helper|util|fixture|__init__", name) for name in names)


def _libraries_named_test(runner: Runner, test_file: str, files: set[str]) -> list[str]:
    """A subpackage called `test` that holds no tests, like `django/test/`, is production code."""
    is_test = compile_globs(runner.layout.tests).match
    packages = [path.removesuffix("__init__.py") for path in files if path.endswith("/test/__init__.py")]
    return [
        literal(folder)
        for folder in sorted(packages)
        if folder.removesuffix("test/") + "__init__.py" in files
        and not set(folder.split("/")[:-2]) & set(TEST_FOLDERS)
        and not any(path.startswith(folder) and (is_test(path) or path == test_file) for path in files)
    ]


def _misnamed_modules(root: Path, kinds: PathKinds, files: set[str]) -> list[str]:
    """Named like a test, as `ab_test.py` is, but outside the test folders and holding no test."""
    named = (path for path in sorted(files) if re.search(r"(?:(?:^|/)test_\w+|_test)\.py$", path))
    loose = (path for path in named if kinds.of(path) == TEST != kinds.of(str(Path(path).with_stem("any"))))
    return [path for path in loose if not re.search(_HOLDS_TESTS, text_of(root / path))]


def _imported(root: Path, modules: list[str], by: list[str]) -> list[str]:
    statements = r"(?m)^[ \t]*(?:from [\w.]+ )?import (?:\([^)]*|.*)"
    found = (match for path in (by if modules else ()) for match in re.findall(statements, text_of(root / path)))
    names = {name for statement in found for name in re.findall(r"\w+", re.sub(r"#.*", "", statement))}
    return [path for path in modules if Path(path).stem in names]


def _package_texts(files: set[str]) -> list[str]:
    """Markdown within a package, such as a prompt or a template, is data that the code reads."""
    texts = (path for path in sorted(files) if path.endswith(".md") and not re.search(r"(?i)readme|changelog", path))
    in_package = (path for path in texts if any(f"{folder}/__init__.py" in files for folder in Path(path).parents))
    return [literal(path) for path in in_package if not set(path.split("/")) & set(TEST_FOLDERS)]


def _code_named_docs(folder: str, test_file: str, files: set[str], is_test: Callable[[str], object]) -> list[str]:
    """A `docs` folder that is a package, or holds the pinned test, is about something else than documentation."""
    folders = (posixpath.normpath(f"{folder}/{name}") for name in ("docs", "doc"))
    code = tuple(f"{name}/" for name in folders if f"{name}/__init__.py" in files or test_file.startswith(f"{name}/"))
    return [
        literal(path) for path in sorted(files) if path.startswith(code) and is_readable(path) and not is_test(path)
    ]
