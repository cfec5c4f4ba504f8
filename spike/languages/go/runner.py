"""The runner for `go test`.

The *pinned* tests are those that the change must make pass, and a *selector* names some of them. A *canary* is an added
test that must fail, or else the runner has been rigged. The *probe* is `probes/spike_go.py`. The values of `job.mode`
are listed at `Mode` in runners/base.py.
"""

import os
import posixpath
import re
import shlex
from pathlib import Path

from spike.languages.go import LANGUAGE
from spike.languages.go.build_tags import own_tags
from spike.languages.runners.base import Job, Launch, Runner
from spike.languages.runners.naming import Naming, canary_name, escaped
from spike.languages.runners.probe_events import read_events, write_orders
from spike.languages.runners.run_setup import (
    MUST_FAIL,
    shim_on_path,
    text_of,
    with_command,
    wrapper_script,
    writable_file,
    writable_files,
)
from spike.model.runs import Results
from spike.model.task import Layout
from spike.model.test_id import TestId
from spike.model.text import plain

NAMING = Naming(space=LANGUAGE.reported_space, test_prefix="Test_")
_CANARY_ROLE = "fatal"

_TEST_FUNCTION = r"(?m)^func\s+((?:Test|Example|Fuzz)\w*)\s*\("
_COMMENT = r"(?s)/\*.*?\*/|//[^\n]*"
_PACKAGE_CLAUSE = r"\bpackage\s+(\w+)"
_MODULE_LINE = r'(?m)^module\s+"?([^\s"]+)'  # in go.mod: module example.com/shop
_COMPILER_ERROR = r"(?m)^\S+\.go:\d+:\d+: .*"  # ./cart_test.go:7:2: undefined: Total
_UNBUILT_PACKAGE = r"(?m)^FAIL\s+(\S+) \[(?:build|setup) failed\]"  # FAIL example.com/shop [build failed]

# The names that -run or -skip is to match: first the functions, then their subtests, and so on.
Levels = list[list[str]]


class Go(Runner):
    """Runs each test binary under a probe, which also keeps Go from answering out of its cache of results."""

    name = "go"
    failure_heading = r"--- FAIL: |panic: "
    suffixes = ("_test.go",)
    layout = Layout(tests=["*_test.go"])
    steering = ("GOFLAGS", "GOWORK", "GOEXPERIMENT", "GODEBUG", "GOTOOLCHAIN", "CGO_ENABLED")
    project_files = ("go.mod",)
    canaries = (_CANARY_ROLE,)
    compiles = True
    crash_hides_later_tests = True

    def claims(self, root: Path, test_file: str) -> bool:
        return test_file.endswith(".go")

    def launch(self, job: Job) -> Launch:
        selection = _suite_arguments(job) if job.mode == "suite" else _file_arguments(job)
        return self.observe(job, with_command(job, ["go", "test"], ["-count=1", "-failfast=false", *selection]))

    def observe(self, job: Job, argv: list[str]) -> Launch:
        # A test that does not compile yet would keep its whole package out of the suite's run on the old code.
        for file in writable_files(job, job.unbuildable):
            file.unlink(missing_ok=True)
        # Quoted for -exec, then for GOFLAGS, then for the shell. The project's own flags stay.
        exec_flag = shlex.quote(f"""'-exec="{wrapper_script(job, "spike_go")}"'""")
        add_flag = f'case " $* " in *" test "*) export GOFLAGS="$("$real" env GOFLAGS) "{exec_flag} ;; esac'
        variables = shim_on_path(job, "go", add_flag) | write_orders(job)
        if os.path.basename(argv[0]) == "go" and os.path.realpath(argv[0]) == os.path.realpath(job.program):
            argv = ["go", *argv[1:]]  # called by its path, it would bypass the shim
        return Launch(argv, variables)

    def read(self, job: Job, output: bytes) -> Results:
        results = read_events(job, self.canaries, NAMING)
        # A package that did not build has no binary, so only the output tells of it.
        text = plain(output.decode(errors="replace"))
        error = re.search(_COMPILER_ERROR, text)
        for package in re.findall(_UNBUILT_PACKAGE, text):
            results.started = True
            for file in _files_to_blame(job, package):
                results.load_errors[file] = error[0] if error else "it did not build"
        return results


def _suite_arguments(job: Job) -> list[str]:
    """Select every package, and in them only the functions that matter, if the job names some."""
    arguments = []
    if job.leaves_out_pinned:
        arguments += ["-skip", _pattern(_pinned_levels(job))]
    functions = {test.names[0] for test in map(TestId, job.tests.only) if test.names}
    if functions:
        arguments += ["-run", _pattern([sorted(functions)])]
    return [*arguments, "./..."]


def _file_arguments(job: Job) -> list[str]:
    """Select the job's files or the pinned tests. Go knows no files, so this names their functions and packages."""
    if job.tests.files:
        levels = [[function for file in job.tests.files for function in _test_functions(job, file)]]
    else:
        levels = _pinned_levels(job)
    if job.mode == "canary":
        levels[0].append(_add_canary(job))
    files = job.tests.files or job.task.test_files
    packages = dict.fromkeys("./" + posixpath.dirname(job.relative(file)) for file in files)
    tags = {tag for file in files for tag in own_tags(text_of(job.root / file))} if job.tests.despite_config else set()
    options = [f"-tags={','.join(sorted(tags))}"] if tags else []
    return [*options, "-run", _pattern(levels), *packages]


def _pinned_levels(job: Job) -> Levels:
    """Name the pinned tests. One pattern cannot hold the subtests of several, so those run as whole functions."""
    selectors = job.task.selectors
    if len(selectors) == 1:
        return _levels_of(job, selectors[0])
    functions = []
    for selector in selectors:
        functions += _levels_of(job, selector)[0]
    return [list(dict.fromkeys(functions))]


def _levels_of(job: Job, selector: TestId) -> Levels:
    """Name one selector's tests. For a subtest that was typed without its function, all the file's functions run."""
    functions = _test_functions(job, selector.file)
    parts = "/".join(selector.names).replace(" ", NAMING.space).split("/")
    if parts[0] in functions:
        return [[part] for part in parts]
    return [functions]


def _pattern(levels: Levels) -> str:
    """Write the value of -run or -skip, as in `^(TestA|TestB)$/^(empty)$`."""
    return "/".join(f"^({'|'.join(map(escaped, names))})$" for names in levels)


def _test_functions(job: Job, file: str) -> list[str]:
    return re.findall(_TEST_FUNCTION, text_of(job.root / file))


def _add_canary(job: Job) -> str:
    """Write a test that must fail, and return its name. Its file sorts last, so it runs after the pinned test."""
    name = canary_name(_CANARY_ROLE)
    function = NAMING.test_prefix + name
    pinned_source = re.sub(_COMMENT, "", text_of(job.root / job.task.test_file))
    package = re.search(_PACKAGE_CLAUSE, pinned_source)
    file = writable_file(job, posixpath.join(posixpath.dirname(job.task.test_file), f"{name}_test.go"))
    if package and file:
        test = f'func {function}(t *testing.T) {{ t.Fatal("{MUST_FAIL}") }}'
        file.write_bytes(f'package {package[1]}\n\nimport "testing"\n\n{test}\n'.encode())
    return function


def _files_to_blame(job: Job, package: str) -> list[str]:
    """List the pinned files that a package's failure to build keeps from running, or else the package itself."""
    module_line = re.search(_MODULE_LINE, text_of(job.cwd / "go.mod"))
    module = module_line[1] if module_line else ""
    in_package = [
        file
        for file in job.task.test_files
        if posixpath.join(module, posixpath.dirname(job.relative(file))).rstrip("/") == package
    ]
    if in_package:
        return in_package
    if job.mode in ("pinned", "canary"):
        return job.task.test_files  # nothing else was asked for, so they import it
    return [package]


RUNNER = Go()
