"""What start decides before it measures: which test, which folder, which files are protected."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from spike.core.durations import parse_duration
from spike.core.errors import BadData, CannotRun, Usage
from spike.core.globs import compile_globs, literal
from spike.core.hypothesis import clean_hypothesis, nearest_hypothesis
from spike.core.masking import Masker
from spike.core.paths import HOOK_SETTINGS, PRODUCTION, TEST_FOLDERS
from spike.core.pin import Layout, Options, Pin
from spike.core.settings import Settings
from spike.room.ecosystems import Project, find_ecosystem
from spike.runners import detect_runner, runner_named
from spike.runners.base import Runner
from spike.runners.javascript_project import configured_files, runners_set_up_in

_ALSO_FOR_TESTS = r"testing|specs?|e2e|t|unittests?|\w+[_-]tests?|tests?[_-]\w+"
_INTERPRETERS = ("sh", "bash", "zsh", "python", "python3", "node", "ruby", "perl")


def resolve_test(selector: str, cwd: Path, root: Path) -> tuple[str, str]:
    """The selector and its file, from the root. It may be written from the current folder or from the root."""
    written, separator, name = selector.partition("::")
    if not written.strip():
        raise Usage("The test is blank; give it as FILE::NAME, like tests/test_parser.py::test_empty.")
    path = next((folder / written for folder in (cwd, root) if (folder / written).exists()), None)
    if path is None or not path.is_file():
        what = f"There is no test file {written}" if path is None else f"{written} is a folder"
        raise BadData(f"{what}; give the test as FILE::NAME, like tests/test_parser.py::test_empty.")
    if not path.resolve().is_relative_to(root):
        raise Usage(f"{written} is outside the repository {root}; pin a test inside it.")
    test_file = str(path.resolve().relative_to(root))
    return test_file + (separator + name if name else ""), test_file


def choose_hypothesis(given: str | None, content: bytes, test: str) -> str:
    hypothesis = clean_hypothesis(given) if given is not None else nearest_hypothesis(content, test)
    if hypothesis is None:
        raise Usage(f'{test.partition("::")[0]} holds no hypothesis yet; state one with -H "what you expect".')
    return hypothesis


def choose_runner(settings: Settings, root: Path, test_file: str, cwd: Path) -> Runner:
    """pytest runs unittest modules too, so unittest is chosen only where the project's Python has no pytest."""
    if settings.runner:
        return runner_named(settings.runner)
    runner, unittest = detect_runner(root, test_file, settings.command), runner_named("unittest")
    if runner.name != "pytest" or not unittest.claims(root, test_file):
        return runner
    if settings.command:
        return unittest if "unittest" in settings.command else runner
    project = Project(root, project_folder(runner, root, test_file, cwd), "unittest", dict(os.environ), settings.python)
    python = find_ecosystem("python", project).program
    try:
        find_ecosystem("python", replace(project, runner="pytest", program=python))
    except CannotRun:
        return unittest
    return runner


def project_folder(runner: Runner, root: Path, test_file: str, cwd: Path) -> str:
    """Where the runner runs: the project that the test belongs to, which in a monorepo is not the root."""
    above = [folder for folder in Path(test_file).parents if not set(folder.parts) & set(TEST_FOLDERS)]
    if runner.ecosystem in ("go", "rust"):
        above = list(Path(test_file).parents)  # a module or crate is built apart, even one that holds only tests
    # The packages of a workspace often share one config, at its root.
    for folder in above if runner.ecosystem == "node" else ():
        if runner.name in runners_set_up_in(root / folder):
            return str(folder)
    for folder in above:
        if any((root / folder / name).is_file() for name in runner.project_files):
            return str(folder)
    holds_test_folder = [f for f in above if (root / f) == cwd and f != Path(test_file).parent]
    return str(holds_test_folder[0]) if holds_test_folder else "."


def options_from(settings: Settings, masker: Masker, root: Path, folder: str) -> Options:
    def portable(command: str) -> str:
        # `.venv/bin/ruff` is ignored by git, so a clean room has nothing at that relative path.
        def absolute(match: re.Match[str]) -> str:
            environment = os.path.normpath(root / folder / match[1])
            marked = masker.reversibly(environment)
            return f"{marked}/bin/" if marked == "<env>" else match[0]

        return re.sub(r"(?<![^\s;&|(])([\w./-]+)/bin/", absolute, masker.reversibly(command))

    return Options(
        command=settings.command and portable(settings.command),
        suite=settings.suite and portable(settings.suite),
        no_suite=bool(settings.no_suite),
        build=settings.build and portable(settings.build),
        checks=[portable(check) for check in settings.check or ()],
        scope=settings.scope or [],
        repeat=settings.repeat or Options.repeat,
        timeout=parse_duration(settings.timeout) if settings.timeout else None,
        max_steps=settings.max_steps,
        allow=sorted(set(settings.allow or ())),
        strict=bool(settings.strict),
        allow_import_error=bool(settings.allow_import_error),
    )


def layout_from(settings: Settings, runner: Runner, root: Path, folder: str, test_file: str, files: set[str]) -> Layout:
    """`files`: every path in the base."""
    configured = map(literal, configured_files(root, folder, runner.name) if runner.ecosystem == "node" else ())
    sections = {name: list(parts) for name, parts in runner.layout.sections.items()}
    sections.setdefault("pyproject.toml", []).append("tool.spike")
    own_folders = [
        literal(str(parent)) + "/"
        for parent in Path(test_file).parents
        if re.fullmatch(_ALSO_FOR_TESTS, parent.name) and _holds_only_tests(str(parent), test_file, files)
    ]
    return Layout(
        tests=[*(name + "/" for name in TEST_FOLDERS), *runner.layout.tests, *own_folders],
        oracle=[*runner.layout.oracle, *configured, "spike.toml", *HOOK_SETTINGS, *(settings.protect or ())],
        sections=sections,
        source=[
            *(settings.source or ()),
            *runner.layout.source,
            *_libraries_named_test(runner, test_file, files),
            *_package_texts(files),
        ],
    )


def judging_scripts(pin: Pin, files: set[str]) -> list[str]:
    """Scripts in the tree that the suite or a check consists of. Editing one would redefine success."""
    kinds, scripts = pin.path_kinds(), []
    for command in filter(None, (pin.options.command, pin.options.suite, *pin.options.checks)):
        try:
            words = [word for word in shlex.split(command) if "=" not in word][:2]
        except ValueError:
            continue
        interpreted = len(words) > 1 and posixpath.basename(words[0]) in _INTERPRETERS
        program = (words[interpreted] if words else "").replace("<repo>/", "/")
        path = posixpath.normpath(posixpath.join("/", pin.folder, program)).lstrip("/")
        if path in files and kinds.of(path) == PRODUCTION and re.search(r"check|lint|test|verif|review|\bci\b", path):
            scripts.append(path)
    # A Makefile that also builds the code may have to change with it.
    builds = re.search(r"\bmake\b", f"{pin.options.build} {pin.options.command} {pin.options.suite}")
    if not builds and any(check.split()[0] == "make" for check in pin.options.checks):
        scripts += {posixpath.normpath(posixpath.join(pin.folder, "Makefile"))} & files
    declared = compile_globs(pin.layout.source)
    return [path for path in dict.fromkeys(scripts) if not declared.match(path)]


def with_protected(pin: Pin, scripts: list[str], suite_tests: Iterable[str]) -> Layout:
    """Adds those scripts, and test files that the runner found under names of the project's own choosing."""
    kinds = pin.path_kinds()
    pairs = ((test.partition("::")[0], test.partition("[")[0].rpartition("::")[2]) for test in suite_tests)
    found = {path for path, name in pairs if "." not in name and name != Path(path).stem}  # not doctests
    # Elsewhere tests may lie among the code, as Rust's do in a `checker.rs`.
    sign = {"python": r"test|check|spec", "node": r"(?:^|[._-])(?:test|spec)s?[._-]"}.get(pin.toolchain.name, "(?!)")
    named = (path for path in sorted(found) if re.search(sign, posixpath.basename(path).lower()))
    tests = [
        literal(path) for path in named if path.endswith(Path(pin.test_file).suffix) and kinds.of(path) == PRODUCTION
    ]
    return replace(pin.layout, tests=[*pin.layout.tests, *tests], oracle=[*pin.layout.oracle, *map(literal, scripts)])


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


def _package_texts(files: set[str]) -> list[str]:
    """Markdown beside a package's modules, such as a prompt, is data that the code reads."""
    texts = (path for path in sorted(files) if path.endswith(".md") and not re.search(r"(?i)readme|changelog", path))
    in_package = (path for path in texts if posixpath.join(posixpath.dirname(path), "__init__.py") in files)
    return [literal(path) for path in in_package if not set(path.split("/")) & set(TEST_FOLDERS)]
