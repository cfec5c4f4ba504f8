"""The runner for `cargo test`.

The *pinned* tests are those that the change must make pass. A *canary* is an added test that must fail, or else the
runner has been rigged. The *probe* is `probes/spike_cargo.py`. The values of `job.mode` are listed at `Mode` in
runners/base.py.
"""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from spike.languages.runners.base import Job, Launch, Runner
from spike.languages.runners.naming import canary_name
from spike.languages.runners.probe_events import read_events, write_orders
from spike.languages.runners.run_setup import (
    MUST_FAIL,
    append_to_pinned_file,
    text_of,
    with_command,
    wrapper_script,
    writable_files,
)
from spike.languages.test_names import DOCTEST_MARK, is_doctest
from spike.model.errors import BadData
from spike.model.runs import Outcome, Results
from spike.model.task import Layout, Task
from spike.model.test_id import TestId
from spike.model.text import plain

# This variable names the platform of a clean room (a fresh copy of the project). In a replay, that may differ from the
# platform that the task recorded.
HOST = "SPIKE_RUST_HOST"
_CANARY_ROLE = "panic"

_STEM_OF_A_TEST_FILE = r"(?:\w+_)?tests?"  # tests.rs, parser_test.rs
# test src/lib.rs - Cart::total (line 12) ... ok
_DOCTEST_RESULT = r"(?m)^test (\S+\.rs) - (.*?) ?\(line \d+\).* \.\.\. (ok|FAILED|ignored)$"
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_NOT_COMPILED = r"(?m)^error: could not compile "
_COMPILER_ERROR = r"(?m)^error\b.*"


class Cargo(Runner):
    """Runs each test binary under a probe, which cargo takes for the runner of the host's target."""

    name = "cargo"
    failure_heading = r"---- .+ stdout ----|error(?:\[\w+\])?: (?!test failed|\d+ targets? failed)"
    suffixes = (".rs",)
    layout = Layout(
        tests=["tests.rs", "*_tests.rs", "*.snap"],
        config=["**/.cargo/config.toml", "**/.cargo/config", "**/.config/nextest.toml"],
        sections={
            "Cargo.toml": ["test", "profile.test", "package.autotests", "lib.test", "lib.doctest", "lib.harness"]
        },
    )
    steering = (
        "RUSTFLAGS",
        "CARGO_ENCODED_RUSTFLAGS",
        "CARGO_BUILD_RUSTFLAGS",
        "RUSTDOCFLAGS",
        "RUSTC",
        "RUSTC_WRAPPER",
        "RUSTC_WORKSPACE_WRAPPER",
        "RUST_TEST_THREADS",
        "RUST_TEST_NOCAPTURE",
        "INSTA_UPDATE",
        "INSTA_FORCE_PASS",
    )
    project_files = ("Cargo.toml",)
    canaries = (_CANARY_ROLE,)
    compiles = True
    crash_hides_later_tests = True

    def is_among_the_code(self, test_file: str) -> bool:
        file = PurePosixPath(test_file)
        return "tests" not in file.parts and not re.fullmatch(_STEM_OF_A_TEST_FILE, file.stem)

    def folder_for_new_tests(self, task: Task) -> str:
        return str(PurePosixPath(task.folder, "tests"))  # anywhere else, a module would have to declare the file

    def without_fail_fast(self, suite: str) -> str:
        if "--no-fail-fast" in suite:
            return suite
        return re.sub(r"\bcargo test\b", "cargo test --no-fail-fast", suite)

    def require_pinnable(self, root: Path, test: str, command: str | None) -> None:
        super().require_pinnable(root, test, command)
        file = TestId(test).file
        if self.is_among_the_code(file):
            raise BadData(
                f"{file} holds code as well as tests, and a pinned file may not change; "
                "move the test to a file of its own, such as tests/NAME.rs."
            )

    def launch(self, job: Job) -> Launch:
        argv = _suite_command(job) if job.mode == "suite" else _file_command(job)
        if job.mode == "suite" or _pins_a_doctest(job):
            # The output is kept, since rustdoc reports the doctests only there.
            argv = _keeping_output(job, argv)
        return self.observe(job, argv)

    def observe(self, job: Job, argv: list[str]) -> Launch:
        # A test that does not compile yet would keep every other out of the suite's run on the old code.
        for file in writable_files(job, job.unbuildable):
            file.write_bytes(b"")
        host = job.variables.get(HOST, job.task.toolchain.platform)
        target = re.sub(r"\W", "_", host).upper()
        wrapper = wrapper_script(job, "spike_cargo")
        variables = {
            f"CARGO_TARGET_{target}_RUNNER": wrapper.name,  # not its path, since cargo splits this value at spaces
            "PATH": os.pathsep.join([job.variables.get("PATH", os.defpath), str(wrapper.parent)]),
        }
        return Launch(argv, variables | rustup_homes(job.program, job.variables) | write_orders(job))

    def read(self, job: Job, output: bytes) -> Results:
        results = read_events(job, self.canaries)
        for file, item, word in re.findall(_DOCTEST_RESULT, plain(text_of(_kept_output(job)))):
            test = TestId.of(_from_root(job, file), item + DOCTEST_MARK)
            if job.mode == "suite" or job.task.selects(test):
                results.add(test, _OUTCOMES[word])
        text = plain(output.decode(errors="replace"))
        if re.search(_NOT_COMPILED, text) and not results.tests:
            results.started = True
            first_error = re.findall(_COMPILER_ERROR, text)[0]
            for file in job.task.test_files or [job.task.test_file]:
                results.load_errors[file] = first_error
        return results


def rustup_homes(program: str, variables: Mapping[str, str]) -> dict[str, str]:
    """Point rustup at its toolchains if it would miss them. It looks under HOME, which may be a scratch folder."""
    if "RUSTUP_HOME" in variables or Path(variables.get("HOME", "/"), ".rustup/toolchains").is_dir():
        return {}
    cargo_home = Path(program).parent.parent
    rustup_home = cargo_home.parent / ".rustup"
    if cargo_home.name != ".cargo" or not rustup_home.is_dir():
        return {}
    return {"RUSTUP_HOME": str(rustup_home), "CARGO_HOME": variables.get("CARGO_HOME", str(cargo_home))}


def _suite_command(job: Job) -> list[str]:
    """Build the command for the whole workspace."""
    arguments = ["--workspace", "--no-fail-fast", "--"]
    if job.leaves_out_pinned:
        arguments += [f"--skip={selector.last_name}" for selector in job.task.selectors if selector.name]
    # A doctest has a space in its id, and no name to filter by.
    if not any(" " in test for test in job.tests.only):
        arguments += [TestId(test).last_name for test in job.tests.only]
    return with_command(job, [job.program, "test"], arguments)


def _keeping_output(job: Job, argv: list[str]) -> list[str]:
    """Wrap a command so that its output is also written to a file. A pipe alone would lose its exit code."""
    output, status = (shlex.quote(str(path)) for path in (_kept_output(job), job.scratch / "status"))
    return ["sh", "-c", f'{{ {shlex.join(argv)}; echo $? > {status}; }} | tee {output}; exit "$(cat {status})"']


def _kept_output(job: Job) -> Path:
    return job.scratch / "out"


def _pins_a_doctest(job: Job) -> bool:
    return job.mode in ("pinned", "canary") and any(map(is_doctest, job.task.selectors))


def _filter_for(selector: TestId) -> str:
    """Give a part of the name under which a test runs. The doctest of a whole file has only that file's name."""
    return selector.last_name.removesuffix(DOCTEST_MARK) or PurePosixPath(selector.file).name


def _file_command(job: Job) -> list[str]:
    """Build the command for the job's files or the pinned tests."""
    selectors = job.task.selectors
    runs_whole_files = job.mode == "files" or not all(selector.name for selector in selectors)
    filters = [] if runs_whole_files else list(map(_filter_for, selectors))
    if job.mode == "canary":
        canary = canary_name(_CANARY_ROLE)
        append_to_pinned_file(job, f'#[test]\nfn {canary}() {{ panic!("{MUST_FAIL}") }}')
        if filters:
            filters.append(canary)
    # With one thread, a test is named before it runs, so that one which hangs or aborts is known.
    arguments = [*_targets(job), "--no-fail-fast", "--", "--test-threads=1", *filters]
    return with_command(job, [job.program, "test"], arguments)


def _targets(job: Job) -> list[str]:
    """Ask for only the test binaries that are needed, or for all if cargo's usual layout does not tell which."""
    if _pins_a_doctest(job):
        return ["--workspace"]  # cargo takes `--doc` together with no other target
    targets = []
    for file in job.tests.files or job.task.test_files:
        binary = _test_binary_of(job, file)
        if binary is None:
            return ["--tests"]
        targets += ["--test", binary]
    return targets


def _test_binary_of(job: Job, file: str) -> str | None:
    """Name the integration test that holds a file. Its root is `tests/NAME.rs` or `tests/NAME/main.rs`."""
    parts = PurePosixPath(job.relative(file)).parts
    if len(parts) < 2 or parts[0] != "tests" or "[[test]]" in text_of(job.cwd / "Cargo.toml"):
        return None
    entry = parts[1]
    crate_root = entry if entry.endswith(".rs") else f"{entry}/main.rs"
    return entry.removesuffix(".rs") if (job.cwd / "tests" / crate_root).is_file() else None


def _from_root(job: Job, file: str) -> str:
    """Find a file that rustdoc names from the workspace's folder, which is the crate's or one above it."""
    crate = PurePosixPath(job.task.folder)
    for folder in (*reversed(crate.parents), crate):
        if (job.root / folder / file).is_file():
            return str(folder / file)
    return file


RUNNER = Cargo()
