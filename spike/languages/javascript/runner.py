"""What `node --test`, jest and vitest share: a preloaded probe, protected files, name patterns and canaries."""

import json
import re
import shlex
from pathlib import Path

from spike.languages.javascript import LANGUAGE
from spike.languages.javascript.project import SETUP_KEYS, SUFFIXES, configured_files, runner_for, runners_set_up_in
from spike.languages.runners.base import Job, Launch, Runner
from spike.languages.runners.probe_events import SEPARATOR, canary_name, escaped, read_events, write_orders
from spike.languages.runners.run_setup import MUST_FAIL, append_to_pinned_file, room_files, shim_on_path, text_of
from spike.model.errors import BadData
from spike.model.paths import TEST_FOLDERS
from spike.model.runs import Results, Run
from spike.model.task import Layout, Task
from spike.model.text import last_lines

THROW = {"throw": f'throw new Error("{MUST_FAIL}")'}
FALSE_EXPECTATIONS = {
    "toBe": "expect(1).toBe(2)",
    "toEqual": "expect([1]).toEqual([2])",
    "toStrictEqual": "expect([1]).toStrictEqual([2])",
    "toBeNull": "expect(1).toBeNull()",
    "toThrow": "expect(() => {}).toThrow()",
}
_ENDINGS = ("[jt]s", "[jt]sx", "[cm][jt]s")


def layout_with(config: list[str], sections: list[str]) -> Layout:
    tests = [f"*.{word}.{ending}" for word in ("test", "spec") for ending in _ENDINGS]
    return Layout(
        tests=[*tests, "__snapshots__/", "__mocks__/", "__fixtures__/", "*.snap", "*.snapshot"],
        config=[".npmrc", *config],
        sections={"package.json": ["scripts.test", "scripts.pretest", "scripts.posttest", *sections]},
    )


class JavaScriptRunner(Runner):
    canary_bodies: dict[str, str]
    script: str | None = None  # the runner's program in node_modules; None if it is part of Node
    setup_options = f"config|c|{SETUP_KEYS}"  # those whose values name config or set-up files
    ecosystem = "node"
    suffixes = SUFFIXES
    steering = ("NODE_OPTIONS", "NODE_PATH", "NODE_ENV", "BABEL_ENV", "UPDATE_SNAPSHOT")
    project_files = ("package.json",)
    canaries = ("throw",)

    def claims(self, root: Path, test_file: str) -> bool:
        return runner_for(root, test_file) == self.name

    def project_folder(self, root: Path, test_file: str, cwd: Path) -> str:
        # The packages of a workspace often share one config, at its root.
        above = (folder for folder in Path(test_file).parents if not set(folder.parts) & set(TEST_FOLDERS))
        configured = (str(folder) for folder in above if self.name in runners_set_up_in(root / folder))
        return next(configured, None) or super().project_folder(root, test_file, cwd)

    def configured_files(self, root: Path, folder: str) -> list[str]:
        return configured_files(root, folder, self.name, self.setup_options)

    def require_heard(self, task: Task, run: Run, is_alone: bool) -> None:
        is_silent = not any(map(task.selects, run.results.tests))
        if self.script and is_silent and is_alone and run.exit and not run.timed_out:
            raise BadData(
                f"{self.name} exited {run.exit} and reported nothing on {task.test}; "
                "check that its config takes that file, and that the test does not end the process.",
                last_lines(run.output),
                run.output,
            )

    def observe(self, job: Job, argv: list[str]) -> Launch:
        return self.probed(job, argv, {}, filters_unknown=True)

    def read(self, job: Job, output: bytes) -> Results:
        return read_events(job, self.canary_bodies)

    def probed(self, job: Job, argv: list[str], variables: dict[str, str], filters_unknown: bool = False) -> Launch:
        for file in room_files(job, job.task.test_files * (job.mode == "suite" and job.task.suite_leaves_out_pinned)):
            file.write_bytes(b"")  # it would hang the suite, or end it
        preload = f"--require {json.dumps(str(LANGUAGE.probes / 'spike_preload.cjs'), ensure_ascii=False)}"
        options = " ".join(filter(None, [preload, job.variables.get("NODE_OPTIONS"), variables.get("NODE_OPTIONS")]))
        # For a script that sets NODE_OPTIONS of its own, as those of ES module projects do.
        again = f'export NODE_OPTIONS={shlex.quote(preload)}" $NODE_OPTIONS"'
        shim = shim_on_path(
            job, "node", f'case "$SPIKE_PROBE:$NODE_OPTIONS" in :* | *spike_preload*) ;; *) {again} ;; esac'
        )
        orders = write_orders(job, runner=self.name, preload=preload, filters_unknown=filters_unknown)
        return Launch(argv, variables | shim | orders | {"NODE_OPTIONS": options})

    def files_of(self, job: Job) -> list[str]:
        """From the runner's folder; none means the whole suite."""
        suspects = dict.fromkeys(test.partition("::")[0] for test in job.tests.only)
        files = {"suite": list(suspects), "files": [*job.tests.files]}.get(job.mode, job.task.test_files)
        return [job.relative(file) for file in files]

    def add_canaries(self, job: Job, tools: str, imports: str = "") -> list[str]:
        """`tools` is an expression that holds `test`, and `expect` or `assert`. Returns the canaries' names."""
        if job.mode != "canary":
            return []
        focused = self.script and re.search(r"\.only\b|\bf(?:it|describe)\(", text_of(job.root / job.task.test_file))
        tests = "".join(
            f'test{".only" if focused else ""}("{canary_name(role)}", () => {{ {body}; }}); '
            for role, body in self.canary_bodies.items()
        )
        call = f";(({{ test, expect, assert }}) => {{ {tests}}})({tools});"
        append_to_pinned_file(job, f"{imports}\n// @ts-ignore\n{call}")
        return [canary_name(role) for role in self.canary_bodies]

    def name_filter(self, job: Job, canaries: list[str]) -> list[str]:
        """For jest and vitest, which match it against the names of a test and its groups, joined by " " or " > "."""
        names = [each.test_name for each in job.task.singly()]
        if job.mode in ("suite", "files") or not all(names):
            return []
        return ["--testNamePattern=" + "|".join([*map(_name_pattern, names), *canaries])]


def _name_pattern(typed: str) -> str:
    pieces = re.split(f"({SEPARATOR})", typed)
    joints = (f"(?:{escaped(piece)}| > | )" for piece in pieces[1::2])
    name = escaped(pieces[0]) + "".join(j + escaped(p) for j, p in zip(joints, pieces[2::2], strict=True))
    return rf"(?:^| ){name}(?:$| |\[)"


def installed_script(folder: Path, script: str) -> Path | None:
    """A file of a package, found as Node would find it."""
    paths = (parent / "node_modules" / script for parent in (folder, *folder.parents))
    return next((path for path in paths if path.is_file()), None)
