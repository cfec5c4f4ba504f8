"""What is decided before anything is measured: which test, runner, folder and options."""

import os
import re
from dataclasses import replace
from pathlib import Path

from spike.model.durations import parse_duration
from spike.model.errors import BadData, CannotRun, Usage
from spike.model.facts import Holdout
from spike.model.frozen import frozen
from spike.model.hypothesis import clean_hypothesis, nearest_hypothesis
from spike.model.masking import Masker
from spike.model.paths import TEST_FOLDERS
from spike.model.strength import DEFAULT_MUTANTS
from spike.model.task import Options, file_of, files_of
from spike.pipeline.holdout import read_holdout
from spike.pipeline.settings import Settings
from spike.room.workbench import Withheld, Workbench
from spike.runners import detect_runner, runner_named
from spike.runners.base import Runner
from spike.runners.javascript_project import runners_set_up_in
from spike.system.files import read_if_file

_STOPS_EARLY = r"(?<!\S)(?:--bail|--?fail-?fast|--exitfirst|--maxfail|--stop-on-\w+|\S*skipAfterFailureCount)\b"


@frozen
class Plan:
    tests: list[str]
    test_file: str  # the first, which holds the hypothesis
    hypothesis: str
    runner: Runner
    folder: str
    settings: Settings
    holdout: Holdout | None


def isolate(bench: Workbench, settings: Settings, withheld: Withheld) -> None:
    settings.require_coherent()
    hidden = (*withheld.paths, *map(Path, filter(None, [settings.holdout])))
    bench.isolate(bool(settings.sandbox), settings.env or (), replace(withheld, paths=hidden))


def plan_for(
    tests: list[str],
    hypothesis: str | None,
    settings: Settings,
    bench: Workbench,
    files: Path,
    cwd: Path,
    pins: bool = True,
) -> Plan:
    """`files`: a folder that holds the tests and the project around them. `cwd` lies within it."""
    root, (test_file, *others) = bench.root or files, files_of(tests)
    runner = choose_runner(settings, bench, files, test_file, cwd)
    folder = project_folder(runner, files, test_file, cwd)
    for test in tests:
        if pins or not runner.is_among_the_code(file_of(test)):
            runner.require_pinnable(files, test, settings.command)
    for other in others:
        if project_folder(runner, files, other, cwd) != folder:
            raise Usage(f"{test_file} and {other} belong to different projects, so no one run has both; pin one.")
    for path in settings.expose or ():
        if not (root / path).exists() or root.is_relative_to((root / path).resolve()):
            raise Usage(
                f"--expose {path} is missing, or holds the whole project; name a file or folder that tests need."
            )
    whole = "" if settings.no_suite else settings.suite or settings.command or ""
    if runner.name == "junit" and (option := re.search(_STOPS_EARLY, whole)):
        raise Usage(f"A suite that stops at its first failure is no baseline; take {option[0]} out of the command.")
    chosen = choose_hypothesis(hypothesis, read_if_file(files / test_file) or b"", tests[0])
    if settings.holdout and Path(settings.holdout).resolve().is_relative_to(root):
        raise Usage(f"{settings.holdout} is inside the repository, where it is not hidden; move it outside.")
    holdout = read_holdout(Path(settings.holdout)) if settings.holdout else None
    return Plan(tests, test_file, chosen, runner, folder, settings, holdout)


def resolve_tests(selectors: list[str], cwd: Path, root: Path) -> list[str]:
    """From the root, each once. They may be written from the current folder or from the root."""
    return list(dict.fromkeys(_resolved(selector, cwd, root) for selector in selectors))


def _resolved(selector: str, cwd: Path, root: Path) -> str:
    written, separator, name = selector.partition("::")
    if not written.strip():
        raise Usage("The test is blank; give it as FILE::NAME, like tests/test_parser.py::test_empty.")
    path = next((folder / written for folder in (cwd, root) if (folder / written).exists()), None)
    if path is None or not path.is_file():
        what = f"There is no test file {written}" if path is None else f"{written} is a folder"
        raise BadData(f"{what}; give the test as FILE::NAME, like tests/test_parser.py::test_empty.")
    if not path.resolve().is_relative_to(root):
        raise Usage(f"{written} is outside the repository {root}; pin a test inside it.")
    return str(path.resolve().relative_to(root)) + (separator + name if name else "")


def choose_hypothesis(given: str | None, content: bytes, test: str) -> str:
    hypothesis = clean_hypothesis(given) if given is not None else nearest_hypothesis(content, test)
    if hypothesis is None:
        raise Usage(f'{test.partition("::")[0]} holds no hypothesis yet; state one with -H "what you expect".')
    return hypothesis


def choose_runner(settings: Settings, bench: Workbench, root: Path, test_file: str, cwd: Path) -> Runner:
    """pytest runs unittest modules too, so unittest is chosen only where the project's Python has no pytest."""
    if settings.runner:
        return runner_named(settings.runner)
    runner, unittest = detect_runner(root, test_file, settings.command), runner_named("unittest")
    if runner.name != "pytest" or not unittest.claims(root, test_file):
        return runner
    if settings.command and re.search(r"pytest|unittest|manage\.py test", settings.command):
        return runner if "pytest" in settings.command else unittest
    folder = project_folder(runner, root, test_file, cwd)
    python = replace(bench, program=settings.python).ecosystem("unittest", folder).program
    try:
        replace(bench, program=python).ecosystem("pytest", folder)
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


def _to_the_end(suite: str) -> str:
    """cargo alone cannot be told from within to go on after a failure."""
    return suite if "--no-fail-fast" in suite else re.sub(r"\bcargo test\b", r"\g<0> --no-fail-fast", suite)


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
        suite=settings.suite and portable(_to_the_end(settings.suite)),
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
        sandbox=bool(settings.sandbox),
        allow_hosts=settings.allow_host or [],
        env=settings.env or [],
        mutants=DEFAULT_MUTANTS
        if settings.mutants is None and settings.min_strength is not None
        else settings.mutants or 0,
        min_strength=settings.min_strength,
    )
