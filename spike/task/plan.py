"""What is decided before anything is measured: the tests, the hypothesis, the runner and the project's folder.

`bench` holds what all runs of the tests share. The holdout is a set of hidden tests that the change's author never
sees. To pin a test is to fix it, before the work, as the one that must come to pass.
"""

import shutil
from dataclasses import replace
from pathlib import Path

from spike.checks.counter_tests.files import name_for_a_new_file, test_files_among
from spike.git.not_the_project import CACHES, LITTER
from spike.languages.hypothesis_comment import nearest_hypothesis
from spike.languages.runners import detect_runner, runner_named
from spike.languages.runners.base import Runner
from spike.languages.toolchains import ecosystem_of
from spike.model import limits
from spike.model.errors import BadData, CannotRun, Usage
from spike.model.frozen import frozen
from spike.model.globs import compile_globs
from spike.model.pin import is_inside
from spike.model.presets import keys_of_challenger, preset_of_challenger
from spike.model.submission import Holdout
from spike.model.test_id import TestId, files_of
from spike.room.workbench import Withheld, Workbench
from spike.system.files import files_under, read_if_file
from spike.task.settings import Settings

_HOW_TO_NAME_A_TEST = "FILE::NAME, like tests/test_parser.py::test_empty"


@frozen
class Plan:
    """The choices from which a task is prepared."""

    tests: list[str]  # selectors: each names a file, a group or a test, as `tests/test_a.py::test_b` does
    test_file: str  # the first selector's file, which holds the hypothesis
    hypothesis: str
    runner: Runner
    folder: str  # the project's folder, from the repository's root; the runner runs in it
    settings: Settings
    holdout: Holdout | None
    counter_tests: dict[str, bytes]  # the files that were given, by name


def isolate(bench: Workbench, settings: Settings, withheld: Withheld) -> None:
    """Set up the bench's sandbox as the settings ask, and hide other people's tests from whatever it runs."""
    settings.require_coherent()
    if settings.holdout:
        withheld = replace(withheld, paths=(*withheld.paths, Path(settings.holdout)))
    if settings.counter_tests and not (
        bench.root and Path(settings.counter_tests).resolve().is_relative_to(bench.root)
    ):
        withheld = replace(withheld, paths=(*withheld.paths, Path(settings.counter_tests)))
    withheld = replace(withheld, variables=keys_of_challenger(settings.challenger))
    bench.isolate(bool(settings.sandbox), settings.env or (), settings.allow_host or (), withheld)


def plan_for(
    tests: list[str],
    hypothesis: str | None,
    settings: Settings,
    bench: Workbench,
    files: Path,
    cwd: Path,
    pins_tests: bool = True,
    base_files: Path | None = None,
) -> Plan:
    """Make the plan, or raise for what could never work.

    `files` is a folder that holds the tests and the project around them, and `cwd` lies within it. `pins_tests` is
    False in a review, where a test may lie in a file of production code. `base_files` holds the base, if
    `files` does not.
    """
    root = bench.root or files
    test_file, *other_files = files_of(tests)
    runner = _choose_runner(settings=settings, bench=bench, root=files, test_file=test_file, cwd=cwd)
    folder = runner.project_folder(files, test_file, cwd)
    for test in map(TestId, tests):
        if pins_tests or not runner.is_among_the_code(test.file):
            runner.require_pinnable(files, test, settings.command)
    for other in other_files:
        if runner.project_folder(files, other, cwd) != folder:
            raise Usage(f"{test_file} and {other} belong to different projects, so no one run has both; pin one.")
    for path in settings.expose or ():
        _require_exposable(path, root)
    suite_command = settings.suite or settings.command or ""
    runner.require_whole_suite("" if settings.no_suite else suite_command)
    _require_challenger_installed(settings.challenger)
    hypothesis = _choose_hypothesis(hypothesis, files, TestId(tests[0]))
    return Plan(
        tests=tests,
        test_file=test_file,
        hypothesis=hypothesis,
        runner=runner,
        folder=folder,
        settings=settings,
        holdout=_holdout_outside(root, settings),
        counter_tests=_read_counter_tests(settings, runner, test_file, root, base_files or files),
    )


def resolve_tests(selectors: list[str], cwd: Path, root: Path) -> list[str]:
    """Write selectors from the root, each once. They may be given from the current folder or from the root."""
    resolved = [_from_the_root(TestId(selector), cwd, root) for selector in selectors]
    return list(dict.fromkeys(resolved))


def read_holdout(path: Path) -> Holdout:
    """Read the hidden tests, which are one file or a folder."""
    return Holdout(_read_tests(path, "hidden tests", "--holdout"))


def _read_tests(path: Path, what: str, flag: str) -> dict[str, bytes]:
    """Read one file or a folder of tests, by name. `what` and `flag` name them in an error."""
    if path.is_file():
        files = {path.name: path}
    else:
        litter = compile_globs((*CACHES, *LITTER))
        names = [name for name in files_under(path) if is_inside(name) and not litter.match(name)]
        files = {name: path / name for name in names if (path / name).is_file()}
    if not files:
        raise Usage(f"There are no {what} at {path}; give {flag} a test file or a folder of them.")
    size = sum(file.stat().st_size for file in files.values())
    if len(files) > limits.ARTIFACT_FILES or size > limits.ARTIFACT_BYTES:
        raise Usage(f"{path} is too large; give {flag} only the {what} and their data.")
    return {name: file.read_bytes() for name, file in files.items()}


def _read_counter_tests(settings: Settings, runner: Runner, test_file: str, root: Path, base: Path) -> dict[str, bytes]:
    """Read the given counter-tests. If the base has them, they are read there, so that the change cannot edit them."""
    if not settings.counter_tests:
        return {}
    path = Path(settings.counter_tests).resolve()
    if path.is_relative_to(root) and (base / path.relative_to(root)).exists():
        path = base / path.relative_to(root)
    files = _read_tests(path, "counter-tests", "--counter-tests")
    if not test_files_among(files, runner, test_file):
        example = name_for_a_new_file(test_file)
        raise Usage(f"{settings.counter_tests} holds no test file for {runner.name}; name one like {example}.")
    return files


def _require_challenger_installed(challenger: str | None) -> None:
    preset = preset_of_challenger(challenger)
    if preset and shutil.which(preset.words[0]) is None:
        raise CannotRun(f"The challenger {preset.name} is not an executable on PATH; install it, or choose another.")


def _from_the_root(selector: TestId, cwd: Path, root: Path) -> TestId:
    written = selector.file
    if not written.strip():
        raise Usage(f"The test is blank; give it as {_HOW_TO_NAME_A_TEST}.")
    path = cwd / written if (cwd / written).exists() else root / written
    if not path.exists():
        raise BadData(f"There is no test file {written}; give the test as {_HOW_TO_NAME_A_TEST}.")
    if not path.is_file():
        raise BadData(f"{written} is a folder; give the test as {_HOW_TO_NAME_A_TEST}.")
    if not path.resolve().is_relative_to(root):
        raise Usage(f"{written} is outside the repository {root}; pin a test inside it.")
    file = str(path.resolve().relative_to(root))
    return TestId.of(file, selector.name) if selector.name else TestId(file)


def _choose_runner(settings: Settings, bench: Workbench, root: Path, test_file: str, cwd: Path) -> Runner:
    """Take the runner that is named, or else the one that claims the test file.

    pytest runs unittest modules too, so such a fallback is chosen only where the command names it, or where the
    project's toolchain lacks the first choice.
    """
    if settings.runner:
        return runner_named(settings.runner)
    runner = detect_runner(root, test_file, settings.command)
    if runner.fallback is None:
        return runner
    fallback = runner_named(runner.fallback)
    if not fallback.claims(root, test_file):
        return runner
    for candidate in (runner, fallback):
        if candidate.is_named_in(settings.command or ""):
            return candidate
    folder = runner.project_folder(root, test_file, cwd)
    program = ecosystem_of(replace(bench, program=settings.python), fallback.name, folder).program
    try:
        ecosystem_of(replace(bench, program=program), runner.name, folder)
    except CannotRun:
        return fallback
    return runner


def _require_exposable(path: str, root: Path) -> None:
    if not (root / path).exists() or root.is_relative_to((root / path).resolve()):
        raise Usage(f"--expose {path} is missing, or holds the whole project; name a file or folder that tests need.")


def _choose_hypothesis(given: str | None, files: Path, test: TestId) -> str:
    """Take the hypothesis that is given, as one line, or else the one that the test's file states."""
    if given is not None:
        line = " ".join(given.split())
        if not line or not line.isprintable():
            raise Usage('The hypothesis must be printable text; give it as -H "what you expect".')
        return line
    stated = nearest_hypothesis(read_if_file(files / test.file) or b"", test)
    if stated is None:
        raise Usage(f'{test.file} holds no hypothesis yet; state one with -H "what you expect".')
    return stated


def _holdout_outside(root: Path, settings: Settings) -> Holdout | None:
    """Read the holdout if there is one. Raises Usage if it lies in the repository."""
    if not settings.holdout:
        return None
    if Path(settings.holdout).resolve().is_relative_to(root):
        raise Usage(f"{settings.holdout} is inside the repository, where it is not hidden; move it outside.")
    return read_holdout(Path(settings.holdout))
