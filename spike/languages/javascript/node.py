"""`node --test`."""

import glob
import re

from spike.languages.javascript.project import Script, script_for
from spike.languages.javascript.runner import THROW, JavaScriptRunner, layout_with
from spike.languages.runners.base import Job, Launch
from spike.languages.runners.probe_events import escaped
from spike.languages.runners.run_setup import text_of, with_command

_FALSE_ASSERTIONS = {
    "ok": "assert.ok(false)",
    **{name: f"assert.{name}(1, 2)" for name in ("equal", "strictEqual", "deepEqual", "deepStrictEqual")},
    **{f"strict.{name}": f"assert.strict.{name}(1, 2)" for name in ("equal", "strictEqual", "deepEqual")},
    "strict.deepStrictEqual": "assert.strict.deepStrictEqual(1, 2)",
    "throws": "assert.throws(() => {})",
}


class Node(JavaScriptRunner):
    name = "node"
    layout = layout_with(["node.config.json"], [])
    setup_options = "import|require|r|testglobalsetup"
    canary_bodies = THROW | _FALSE_ASSERTIONS

    def launch(self, job: Job) -> Launch:
        script = script_for(job.cwd, self.name)
        canaries = self.add_canaries(job, 'globalThis[Symbol.for("spike.tools")]()')
        names = _pinned_names(job)
        pattern = [f"--test-name-pattern=^(?:{'|'.join(map(escaped, names + canaries))})$"] if names else []
        named = [f"./{file}" for file in self.files_of(job)]
        files = named or ([] if job.command else _suite_files(job, script))
        loader = ["--import", "tsx"] if script.program == "tsx" else []
        # Node reads no option after a file, and the script's last word may be one.
        default = [job.program, *loader, "--test", *pattern, *script.kept(narrowing=not named)]
        return self.probed(job, with_command(job, default, [*pattern * bool(job.command), *files]), script.variables)


def _pinned_names(job: Job) -> list[str]:
    """Node matches one level of a name at a time, and differently by version. When in doubt the whole file runs."""
    if re.match(r"20\.[0-4]\.", job.task.toolchain.version):
        return []  # these skip a group whose own name does not match
    leaves = []
    for each in () if job.mode in ("suite", "files") else job.task.singly():
        source, leaf = text_of(job.root / each.test_file), re.split("::| > ", each.test_name)[-1]
        declared = re.search(rf"""(?<![.\w])(?:test|it)\(\s*["'`]{re.escape(leaf)}["'`]""", source)
        if not declared or re.search(r"\b(?:t|ctx|context)\.test\(|await (?:test|it)\(", source):
            return []
        leaves.append(leaf)
    return leaves


def _suite_files(job: Job, script: Script) -> list[str]:
    """What the test script names; with nothing, Node looks for itself."""
    found = (path for each in script.operands for path in sorted(glob.glob(each, root_dir=job.cwd, recursive=True)))
    return [path for path in found if "node_modules" not in path]


RUNNER = Node()
