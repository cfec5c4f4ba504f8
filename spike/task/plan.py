"""What is decided before anything is measured: which test, runner, folder and options."""

import os
import re
from dataclasses import replace
from pathlib import Path

from spike.git.snapshots import CACHES, LITTER
from spike.languages.runners import detect_runner, runner_named
from spike.languages.runners.base import Runner
from spike.languages.toolchains import ecosystem_of
from spike.model import limits
from spike.model.errors import BadData, CannotRun, Usage
from spike.model.frozen import frozen
from spike.model.globs import compile_globs
from spike.model.hypothesis import clean_hypothesis, nearest_hypothesis
from spike.model.limits import DEFAULT_MUTANTS
from spike.model.masking import Masker
from spike.model.pin import is_inside
from spike.model.submission import Holdout
from spike.model.task import Options, file_of
from spike.model.test_id import files_of
from spike.model.text import parse_duration
from spike.room.workbench import Withheld, Workbench
from spike.system.files import files_under, read_if_file
from spike.task.settings import Settings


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
    bench.isolate(
        bool(settings.sandbox), settings.env or (), settings.allow_host or (), replace(withheld, paths=hidden)
    )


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
    folder = runner.project_folder(files, test_file, cwd)
    for test in tests:
        if pins or not runner.is_among_the_code(file_of(test)):
            runner.require_pinnable(files, test, settings.command)
    for other in others:
        if runner.project_folder(files, other, cwd) != folder:
            raise Usage(f"{test_file} and {other} belong to different projects, so no one run has both; pin one.")
    for path in settings.expose or ():
        if not (root / path).exists() or root.is_relative_to((root / path).resolve()):
            raise Usage(
                f"--expose {path} is missing, or holds the whole project; name a file or folder that tests need."
            )
    runner.require_whole_suite("" if settings.no_suite else settings.suite or settings.command or "")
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
    runner = detect_runner(root, test_file, settings.command)
    if runner.fallback is None or not (fallback := runner_named(runner.fallback)).claims(root, test_file):
        return runner
    if named := [each for each in (runner, fallback) if each.is_named_in(settings.command or "")]:
        return named[0]
    folder = runner.project_folder(root, test_file, cwd)
    program = ecosystem_of(replace(bench, program=settings.python), fallback.name, folder).program
    try:
        ecosystem_of(replace(bench, program=program), runner.name, folder)
    except CannotRun:
        return fallback
    return runner


def _without_fail_fast(suite: str) -> str:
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

    same = {name: value for name, value in vars(settings).items() if name in vars(Options()) and value is not None}
    return replace(
        replace(Options(mutants=0 if settings.min_strength is None else DEFAULT_MUTANTS), **same),
        command=settings.command and portable(settings.command),
        suite=settings.suite and portable(_without_fail_fast(settings.suite)),
        build=settings.build and portable(settings.build),
        checks=[portable(check) for check in settings.check or ()],
        timeout=parse_duration(settings.timeout) if settings.timeout else None,
        allow=sorted(set(settings.allow or ())),
        allow_hosts=settings.allow_host or [],
    )


def read_holdout(path: Path) -> Holdout:
    if path.is_file():
        return Holdout({path.name: path.read_bytes()})
    litter = compile_globs((*CACHES, *LITTER))
    files = [
        name for name in files_under(path) if is_inside(name) and not litter.match(name) and (path / name).is_file()
    ]
    if not files:
        raise Usage(f"There are no hidden tests at {path}; give --holdout a test file or a folder of them.")
    if len(files) > limits.ARTIFACT_FILES or sum((path / n).stat().st_size for n in files) > limits.ARTIFACT_BYTES:
        raise Usage(f"{path} is too large for a holdout; give --holdout only the hidden tests and their data.")
    return Holdout({name: (path / name).read_bytes() for name in files})
