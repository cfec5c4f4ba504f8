"""`node --test`."""

import glob
import re

from spike.runners.base import Job, Launch
from spike.runners.javascript import THROW, JavaScriptRunner, layout_with
from spike.runners.javascript_project import Script, script_for
from spike.runners.naming import escaped
from spike.runners.staging import text_of, with_command

_WITH_VALUE = ("--import", "--require", "-r", "--loader", "--experimental-loader", "--conditions", "-C", "--env-file")
_FLAGS = (
    *("--experimental-strip", "--experimental-transform", "--experimental-test-module", "--experimental-vm"),
    *("--expose-", "--no-", "--test-force-exit"),
)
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
    canary_bodies = THROW | _FALSE_ASSERTIONS

    def launch(self, job: Job) -> Launch:
        script = script_for(job.cwd, self.name)
        canaries = self.add_canaries(job, 'globalThis[Symbol.for("spike.tools")]()')
        names = _pinned_names(job)
        pattern = [f"--test-name-pattern=^(?:{'|'.join(map(escaped, names + canaries))})$"] if names else []
        files = [f"./{file}" for file in self.files_of(job)] or ([] if job.command else _suite_files(job, script))
        loader = ["--import", "tsx"] if script.words[:1] == ["tsx"] else []
        default = [job.program, *loader, *script.options(_WITH_VALUE, _FLAGS), "--test"]
        return self.probed(job, with_command(job, default, [*pattern, *files]), script.variables)


def _pinned_names(job: Job) -> list[str]:
    """Node matches one level of a name at a time, and differently by version. When in doubt the whole file runs."""
    leaves = []
    for each in () if job.mode in ("suite", "holdout") else job.task.singly():
        source, leaf = text_of(job.root / each.test_file), re.split("::| > ", each.test_name)[-1]
        declared = re.search(rf"""(?<![.\w])(?:test|it)\(\s*["'`]{re.escape(leaf)}["'`]""", source)
        if not declared or re.search(r"\b(?:t|ctx|context)\.test\(|await (?:test|it)\(", source):
            return []
        leaves.append(leaf)
    return leaves


def _suite_files(job: Job, script: Script) -> list[str]:
    """What the test script names; with nothing, Node looks for itself."""
    pairs = zip(script.words, script.words[1:], strict=False)
    valued = (*_WITH_VALUE, "--test-reporter", "--test-reporter-destination")
    after_test = script.words[script.words.index("--test") :] if "--test" in script.words else []
    patterns = [word for before, word in pairs if word in after_test and word[:1] != "-" and before not in valued]
    found = (path for pattern in patterns for path in sorted(glob.glob(pattern, root_dir=job.cwd, recursive=True)))
    return [path for path in found if "node_modules" not in path]


RUNNER = Node()
