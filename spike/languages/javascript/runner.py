"""What `node --test`, jest and vitest share: a preloaded probe, protected files, name patterns and canaries.

The *probe* is a script that reports each test to spike from inside the runner. A *protected* file is a test, its data
or the runner's config, which spike runs as it was before the change. The *pinned* tests are those that the change must
make pass. A *canary* is an added test that must fail, or else the runner has been rigged. The values of `job.mode` are
listed at `Mode` in runners/base.py.
"""

import json
import re
import shlex
from pathlib import Path

from spike.languages.javascript import LANGUAGE
from spike.languages.javascript.options import OptionNames
from spike.languages.javascript.project import (
    SETUP_KEYS,
    configured_files,
    has_coverage_threshold,
    runner_for,
    runners_set_up_in,
    script_for,
)
from spike.languages.runners.base import Job, Launch, Runner, is_in_test_folder
from spike.languages.runners.naming import TYPED_SEPARATOR, canary_name, escaped
from spike.languages.runners.probe_events import read_events, write_orders
from spike.languages.runners.run_setup import (
    MUST_FAIL,
    append_to_pinned_file,
    shim_on_path,
    text_of,
    with_command,
    writable_files,
)
from spike.model.errors import BadData
from spike.model.runs import Results, Run
from spike.model.task import Layout, Task
from spike.model.test_id import TestId, files_of
from spike.model.text import last_lines

# The bodies of canaries, each under its role, which is the name under which its result is reported.
THROW = {"throw": f'throw new Error("{MUST_FAIL}")'}
_FALSE_EXPECTATIONS = {
    "toBe": "expect(1).toBe(2)",
    "toEqual": "expect([1]).toEqual([2])",
    "toStrictEqual": "expect([1]).toStrictEqual([2])",
    "toBeNull": "expect(1).toBeNull()",
    "toThrow": "expect(() => {}).toThrow()",
}

_TEST_FILES = ("*.test.[jt]s", "*.test.[jt]sx", "*.test.[cm][jt]s", "*.spec.[jt]s", "*.spec.[jt]sx", "*.spec.[cm][jt]s")
_SUPPORT_FILES = ("__snapshots__/", "__mocks__/", "__fixtures__/", "*.snap", "*.snapshot")
_FOCUSED_TEST = r"\.only\b|\bf(?:it|describe)\("  # test.only(, fit(, fdescribe(


def layout_with(config: list[str], sections: list[str]) -> Layout:
    """Add a runner's own config files, and its sections of package.json, to what every runner protects."""
    return Layout(
        tests=[*_TEST_FILES, *_SUPPORT_FILES],
        config=[".npmrc", *config],
        sections={"package.json": ["scripts.test", "scripts.pretest", "scripts.posttest", *sections]},
    )


def installed_script(folder: Path, script: str) -> Path | None:
    """Find a file of an installed package as Node would: in the nearest node_modules that has it."""
    for parent in (folder, *folder.parents):
        path = parent / "node_modules" / script
        if path.is_file():
            return path
    return None


class JavaScriptRunner(Runner):
    """A runner that runs in Node, where NODE_OPTIONS loads the probe into every process."""

    suffixes = LANGUAGE.suffixes
    steering = ("NODE_OPTIONS", "NODE_PATH", "NODE_ENV", "BABEL_ENV", "UPDATE_SNAPSHOT")
    project_files = ("package.json",)
    canaries = ("throw",)
    reports_outside_errors = True

    canary_bodies: dict[str, str]  # by role
    setup_options: OptionNames  # those whose values name config or set-up files
    script: str | None = None  # the runner's program in node_modules; None if it is part of Node

    def claims(self, root: Path, test_file: str) -> bool:
        return runner_for(root, test_file) == self.name

    def project_folder(self, root: Path, test_file: str, cwd: Path) -> str:
        # The packages of a workspace often share one config, at its root.
        for folder in Path(test_file).parents:
            if not is_in_test_folder(folder) and self.name in runners_set_up_in(root / folder):
                return str(folder)
        return super().project_folder(root, test_file, cwd)

    def configured_files(self, root: Path, folder: str) -> list[str]:
        return configured_files(root, folder, self.name, self.setup_options)

    def observe(self, job: Job, argv: list[str]) -> Launch:
        return self.with_probe(job, argv, {}, filters_unknown=True)

    def read(self, job: Job, output: bytes) -> Results:
        results = read_events(job, self.canary_bodies)
        if job.mode == "suite":
            configs = [job.root / path for path in self.configured_files(job.root, job.task.folder)]
            configs += job.cwd.glob(f"{self.name}.config.*")
            results.has_coverage_threshold = has_coverage_threshold(job.cwd, configs)
        return results

    def with_probe(self, job: Job, argv: list[str], variables: dict[str, str], filters_unknown: bool = False) -> Launch:
        """Set up a command so that its tests are recorded.

        `variables` are those that the test script sets. `filters_unknown` says that the command is somebody else's,
        so a test that is reported as skipped may only have been filtered out.
        """
        if job.leaves_out_pinned:
            for file in writable_files(job, job.task.test_files):
                file.write_bytes(b"")
        preload = f"--require {json.dumps(str(LANGUAGE.probes / 'spike_preload.cjs'), ensure_ascii=False)}"
        node_options = [preload, job.variables.get("NODE_OPTIONS"), variables.get("NODE_OPTIONS")]
        return Launch(
            argv,
            {
                **variables,
                **_preloading_shim(job, preload),
                **write_orders(job, runner=self.name, preload=preload, filters_unknown=filters_unknown),
                "NODE_OPTIONS": " ".join(filter(None, node_options)),
            },
        )

    def files_to_run(self, job: Job) -> list[str]:
        """List the job's files, from the runner's folder. There are none for the whole suite."""
        files = files_of(job.tests.only) if job.mode == "suite" else job.test_files
        return [job.relative(file) for file in files]

    def add_canaries(self, job: Job, tools: str, imports: str = "") -> list[str]:
        """Append the canaries to the pinned file, if the job is for them, and return their names.

        `tools` is an expression for an object that holds `test`, and `expect` or `assert`.
        """
        if job.mode != "canary":
            return []
        declare = self.test_function(job)
        tests = "".join(
            f'{declare}("{canary_name(role)}", () => {{ {body}; }}); ' for role, body in self.canary_bodies.items()
        )
        call = f";(({{ test, expect, assert }}) => {{ {tests}}})({tools});"
        append_to_pinned_file(job, f"{imports}\n// @ts-ignore\n{call}")
        return [canary_name(role) for role in self.canary_bodies]

    def test_function(self, job: Job) -> str:
        """Name the function that declares a test which will run in the pinned file."""
        return "test"


class PackagedRunner(JavaScriptRunner):
    """What jest and vitest share. Each is a program in node_modules, and has `expect`."""

    script: str
    without_coverage: str  # the option that turns it off
    setup_options: OptionNames = ("config", "c", *SETUP_KEYS)
    canary_bodies = THROW | _FALSE_EXPECTATIONS

    def require_heard(self, task: Task, run: Run, is_alone: bool) -> None:
        was_reported = any(task.selects(test) for test in run.results.tests)
        if is_alone and run.exit and not run.timed_out and not was_reported:
            raise BadData(
                f"{self.name} exited {run.exit} and reported nothing on {task.test}; "
                "check that its config takes that file, and that the test does not end the process.",
                last_lines(run.output),
                run.output,
            )

    def test_function(self, job: Job) -> str:
        # In a file that focuses on some of its tests, no other runs.
        return "test.only" if re.search(_FOCUSED_TEST, text_of(job.root / job.task.test_file)) else "test"

    def name_filter(self, job: Job, canaries: list[str]) -> list[str]:
        """Build the option that selects the pinned tests and the canaries, unless whole files are to run."""
        if left_out := [TestId(test).name for test in job.tests.left_out]:
            return [f"--testNamePattern=^(?!.*(?:{'|'.join(map(_name_pattern, left_out))}))"]
        names = [selector.name for selector in job.task.selectors]
        if job.mode in ("suite", "files") or not all(names):
            return []
        return ["--testNamePattern=" + "|".join([*map(_name_pattern, names), *canaries])]

    def launch_with(self, job: Job, arguments: list[str]) -> Launch:
        """Call the installed runner with the test script's options, and then these arguments."""
        test_script = script_for(job.cwd, self.name)
        program = str(installed_script(job.cwd, self.script) or self.script)
        options = test_script.kept(narrowing=not self.files_to_run(job))
        if job.tests.keeps_coverage:
            options += test_script.coverage_options()
        else:
            arguments = [self.without_coverage, *arguments]
        default = [job.program, *test_script.kept_for_node(), program, *options]
        return self.with_probe(job, with_command(job, default, arguments), test_script.variables)


def _preloading_shim(job: Job, preload: str) -> dict[str, str]:
    """Put a `node` on PATH that restores the probe after a script has set NODE_OPTIONS, as ES module projects do."""
    restore = f'export NODE_OPTIONS={shlex.quote(preload)}" $NODE_OPTIONS"'
    # It does nothing once the runner has taken the orders, or if the probe is still there.
    return shim_on_path(
        job, "node", f'case "$SPIKE_PROBE:$NODE_OPTIONS" in :* | *spike_preload*) ;; *) {restore} ;; esac'
    )


def _name_pattern(typed: str) -> str:
    """Write a pattern that finds a typed name among the names of a test and its groups.

    The runners join those by " " or " > ". What looks like a separator may also be a part of one name.
    """
    first, *rest = re.split(f"({TYPED_SEPARATOR})", typed)
    pattern = escaped(first)
    for separator, word in zip(rest[::2], rest[1::2], strict=True):
        pattern += f"(?:{escaped(separator)}| > | ){escaped(word)}"
    return rf"(?:^| ){pattern}(?:$| |\[)"
