"""The runner for `node --test`.

Its *probe*, `probes/spike_node.cjs`, reports each test to spike. The *pinned* tests are those that the change must make
pass. A *canary* is an added test that must fail, or else the runner has been rigged.
"""

import glob
import re

from spike.languages.javascript.npm_script import Script
from spike.languages.javascript.project import script_for
from spike.languages.javascript.runner import THROW, JavaScriptRunner, layout_with
from spike.languages.runners.base import Job, Launch
from spike.languages.runners.naming import escaped
from spike.languages.runners.run_setup import text_of, with_command

# The bodies of canaries, each under its role, which is the name under which its result is reported.
_FALSE_ASSERTIONS = {
    "ok": "assert.ok(false)",
    "equal": "assert.equal(1, 2)",
    "strictEqual": "assert.strictEqual(1, 2)",
    "deepEqual": "assert.deepEqual(1, 2)",
    "deepStrictEqual": "assert.deepStrictEqual(1, 2)",
    "strict.equal": "assert.strict.equal(1, 2)",
    "strict.strictEqual": "assert.strict.strictEqual(1, 2)",
    "strict.deepEqual": "assert.strict.deepEqual(1, 2)",
    "strict.deepStrictEqual": "assert.strict.deepStrictEqual(1, 2)",
    "throws": "assert.throws(() => {})",
}
_VERSIONS_THAT_SKIP_GROUPS = r"20\.[0-4]\."  # they skip a group whose own name does not match the pattern
_SUBTEST = r"\b(?:t|ctx|context)\.test\(|await (?:test|it)\("  # it runs only if its parent matches too


class NodeRunner(JavaScriptRunner):
    """Runs Node's built-in runner, with a probe that listens in each test file's process."""

    name = "node"
    failure_heading = r"\s*not ok \d|test at \S+:\d"  # in TAP, and in the default report of newer versions
    layout = layout_with(config=["node.config.json"], sections=[])
    setup_options = ("import", "require", "r", "testglobalsetup")
    canary_bodies = THROW | _FALSE_ASSERTIONS

    def launch(self, job: Job) -> Launch:
        script = script_for(job.cwd, self.name)
        canaries = self.add_canaries(job, tools='globalThis[Symbol.for("spike.tools")]()')
        name_filter = _name_filter(job, canaries)
        files = [f"./{file}" for file in self.files_to_run(job)]
        if job.command:
            return self.with_probe(job, with_command(job, [], name_filter + files), script.variables)
        loader = ["--import", "tsx"] if script.program == "tsx" else []
        coverage = script.coverage_options() if job.tests.keeps_coverage else []
        # Node reads no option after a file, and the script's last word may be one, so the filter comes first.
        options = [*loader, "--test", *name_filter, *coverage, *script.kept(narrowing=not files)]
        return self.with_probe(job, [job.program, *options, *(files or _suite_files(job, script))], script.variables)


def _name_filter(job: Job, canaries: list[str]) -> list[str]:
    """Build the option that selects the pinned tests and the canaries, unless whole files are to run."""
    names = _pinned_names(job)
    if not names:
        return []
    return [f"--test-name-pattern=^(?:{'|'.join(map(escaped, names + canaries))})$"]


def _pinned_names(job: Job) -> list[str]:
    """List the pinned tests' own names, or none if a filter might miss one of them.

    Node matches one level of a name at a time, and differently by version. When in doubt the whole file runs.
    """
    if job.mode in ("suite", "files") or re.match(_VERSIONS_THAT_SKIP_GROUPS, job.task.toolchain.version):
        return []
    names = []
    for selector in job.task.selectors:
        name = selector.last_name.split(" > ")[-1] if selector.name else ""
        source = text_of(job.root / selector.file)
        if not _declares(source, name) or re.search(_SUBTEST, source):
            return []
        names.append(name)
    return names


def _declares(source: str, name: str) -> bool:
    """Tell whether the source spells out `test("NAME"` or `it("NAME"`."""
    return re.search(rf"""(?<![.\w])(?:test|it)\(\s*["'`]{re.escape(name)}["'`]""", source) is not None


def _suite_files(job: Job, script: Script) -> list[str]:
    """List the files that the test script names. If there are none, Node looks for them itself."""
    paths = []
    for pattern in script.operands:
        paths += sorted(glob.glob(pattern, root_dir=job.cwd, recursive=True))
    return [path for path in paths if "node_modules" not in path]


RUNNER = NodeRunner()
