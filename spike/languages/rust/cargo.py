"""`cargo test`. Each test binary runs under a probe."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from spike.languages.runners.base import Job, Launch, Runner
from spike.languages.runners.probe_events import canary_name, read_events, write_orders
from spike.languages.runners.run_setup import (
    MUST_FAIL,
    append_to_pinned_file,
    room_files,
    text_of,
    with_command,
    wrapper_script,
)
from spike.model.errors import BadData
from spike.model.runs import Outcome, Results
from spike.model.task import Layout
from spike.model.text import plain

HOST = "SPIKE_RUST_HOST"  # set in a clean room, which may be on another platform than the pin's
_DOCTEST = r"^test (\S+\.rs) - (.*?) ?\(line \d+\).* \.\.\. (ok|FAILED|ignored)$"
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


class Cargo(Runner):
    name = "cargo"
    ecosystem = "rust"
    suffixes = (".rs",)
    layout = Layout(
        tests=["tests.rs", "*_tests.rs", "*.snap"],
        config=["**/.cargo/config.toml", "**/.cargo/config", "**/.config/nextest.toml"],
        sections={
            "Cargo.toml": ["test", "profile.test", "package.autotests", "lib.test", "lib.doctest", "lib.harness"]
        },
    )
    steering = (
        *("RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_BUILD_RUSTFLAGS", "RUSTDOCFLAGS", "RUSTC", "RUSTC_WRAPPER"),
        *("RUSTC_WORKSPACE_WRAPPER", "RUST_TEST_THREADS", "RUST_TEST_NOCAPTURE", "INSTA_UPDATE", "INSTA_FORCE_PASS"),
    )
    project_files = ("Cargo.toml",)
    compiles = crash_hides_later_tests = True
    canaries = ("panic",)

    def is_among_the_code(self, test_file: str) -> bool:
        file = PurePosixPath(test_file)
        return "tests" not in file.parts and not re.fullmatch(r"(?:\w+_)?tests?", file.stem)

    def without_fail_fast(self, suite: str) -> str:
        if "--no-fail-fast" in suite:
            return suite
        return re.sub(r"\bcargo test\b", "cargo test --no-fail-fast", suite)

    def require_pinnable(self, root: Path, test: str, command: str | None) -> None:
        super().require_pinnable(root, test, command)
        if self.is_among_the_code(file := test.partition("::")[0]):
            raise BadData(
                f"{file} holds code as well as tests, and a pinned file may not change; "
                "move the test to a file of its own, such as tests/NAME.rs."
            )

    def launch(self, job: Job) -> Launch:
        leaves = [each.test_name.rpartition("::")[2] for each in job.task.singly()]
        if job.mode == "suite":
            skipped = [f"--skip={leaf}" for leaf in leaves if leaf and job.task.suite_leaves_out_pinned]
            suspects = (
                []
                if any(" " in test for test in job.tests.only)
                else [test.rpartition("::")[2] for test in job.tests.only]
            )
            argv = with_command(
                job, [job.program, "test"], ["--workspace", "--no-fail-fast", "--", *skipped, *suspects]
            )
            # rustdoc, not a test binary, reports the doctests.
            return self.observe(job, ["sh", "-c", f"{shlex.join(argv)} | tee {shlex.quote(str(job.scratch / 'out'))}"])
        filters = leaves if all(leaves) and job.mode != "files" else []
        if job.mode == "canary":
            name = canary_name("panic")
            append_to_pinned_file(job, f'#[test]\nfn {name}() {{ panic!("{MUST_FAIL}") }}')
            filters += [name] if filters else []
        # With one thread, a test is named before it runs, so that one which hangs or aborts is known.
        arguments = [*_targets(job), "--no-fail-fast", "--", "--test-threads=1", *filters]
        return self.observe(job, with_command(job, [job.program, "test"], arguments))

    def observe(self, job: Job, argv: list[str]) -> Launch:
        # A test that does not compile yet would keep every other out of the baseline.
        for file in room_files(job, job.unbuildable):
            file.write_bytes(b"")
        host = re.sub(r"\W", "_", job.variables.get(HOST, job.task.toolchain.platform)).upper()
        wrapper = wrapper_script(job, "spike_cargo")
        variables = {
            # By name, since cargo splits this value at spaces.
            f"CARGO_TARGET_{host}_RUNNER": wrapper.name,
            "PATH": os.pathsep.join([job.variables.get("PATH", os.defpath), str(wrapper.parent)]),
        }
        return Launch(argv, variables | rustup_homes(job.program, job.variables) | write_orders(job))

    def read(self, job: Job, output: bytes) -> Results:
        results, text = read_events(job, self.canaries), plain(output.decode(errors="replace"))
        for file, item, word in re.findall(_DOCTEST, plain(text_of(job.scratch / "out")), re.MULTILINE):
            results.add(f"{_from_root(job, file)}::{item} (doctest)", _OUTCOMES[word])
        if re.search(r"^error: could not compile ", text, re.MULTILINE) and not results.tests:
            results.started = True
            why = re.findall(r"^error\b.*", text, re.MULTILINE)[0]
            results.load_errors |= dict.fromkeys(job.task.test_files or [job.task.test_file], why)
        return results


def rustup_homes(program: str, variables: Mapping[str, str]) -> dict[str, str]:
    """rustup looks for its toolchains under HOME, which may be a scratch folder."""
    cargo_home = Path(program).parent.parent
    rustup_home = cargo_home.parent / ".rustup"
    at_home = Path(variables.get("HOME", "/"), ".rustup/toolchains").is_dir()
    if "RUSTUP_HOME" in variables or at_home or cargo_home.name != ".cargo" or not rustup_home.is_dir():
        return {}
    return {"RUSTUP_HOME": str(rustup_home), "CARGO_HOME": variables.get("CARGO_HOME", str(cargo_home))}


def _targets(job: Job) -> list[str]:
    """Only the test binaries that are needed, where cargo's own layout tells which those are."""
    targets: list[str] = []
    for file in job.tests.files or job.task.test_files:
        folder, name, *_ = (*PurePosixPath(job.relative(file)).parts, "")
        root = job.cwd / "tests" / (name if name.endswith(".rs") else f"{name}/main.rs")
        if folder != "tests" or not root.is_file() or "[[test]]" in text_of(job.cwd / "Cargo.toml"):
            return ["--tests"]
        targets += ["--test", name.removesuffix(".rs")]
    return targets


def _from_root(job: Job, file: str) -> str:
    """rustdoc names a file from the workspace's folder."""
    folders = (PurePosixPath(job.task.folder), *PurePosixPath(job.task.folder).parents)
    return next((str(folder / file) for folder in reversed(folders) if (job.root / folder / file).is_file()), file)


RUNNER = Cargo()
