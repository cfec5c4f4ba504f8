"""A spike told as data: the files at start, the files after the work, and what the verdict must say."""

import json
import tempfile
from dataclasses import dataclass, field
from textwrap import dedent

import pytest
from support import TOOLS, Project, need, said

NODE = 'const test = require("node:test");\nconst assert = require("node:assert");\n'
SCRIPTS = {"node": "node --test", "jest": "jest", "vitest": "vitest run"}
_STARTED = {}  # stories that begin alike play on copies of one project


@dataclass
class Story:
    """`outcome`: the rules that kill, and after a `~` those that warn. The first file of `before` is pinned whole."""

    outcome: str
    before: dict
    after: dict
    options: tuple = ()
    runner: str = "pytest"
    says: tuple = field(default=())
    compares: bool = False  # on nearby inputs

    def _start(self, folder, venv):
        project = _project(folder, venv, self.runner)
        project.test = next(iter(self.before))
        _lay(project, self.before)
        others = sum("test" in name.rpartition("/")[2] for name in self.before) > 1 or "pytest.ini" in self.before
        nearby = ["--nearby", "40"] if self.compares else []
        no_suite = [] if others else ["--no-suite"]
        project.start("-H", "it works", "--runner", self.runner, *nearby, *self.options, *no_suite)
        return project

    def play(self, folder, venv):
        beginning = repr((self.before, self.options, self.runner, self.compares, venv, Project.forks))
        if beginning not in _STARTED:
            _STARTED[beginning] = self._start(tempfile.mkdtemp(prefix="started-", dir=folder.parent), venv)
        project = _STARTED[beginning].copy_to(folder)
        _lay(project, self.after)
        project.step = project.verify()
        verdict = project.verdict()
        kills, _, warnings = (set(part.split()) for part in self.outcome.partition("~"))
        fired = {row["id"]: f"{row['detail']} {row['next']}" for row in verdict["rules"] if row["next"]}
        assert set(verdict["reasons"]) == kills, fired
        assert kills or set(verdict["warnings"]) == warnings, fired
        assert [text for text in self.says if text not in " ".join(fired.values())] == [], fired
        return project


def _project(folder, venv, runner):
    project = Project(folder, venv)
    project.write(".gitignore", "node_modules\ntarget\n")
    if runner in SCRIPTS:
        project.write("package.json", json.dumps({"scripts": {"test": SCRIPTS[runner]}}))
    elif runner == "pytest":
        project.write("pytest.ini", "[pytest]\npythonpath = .\n")
    if runner in ("jest", "vitest"):
        modules = TOOLS / "javascript/node_modules"
        need((modules / runner).is_dir(), runner)
        (project.root / "node_modules").mkdir()
        (project.root / "node_modules" / runner).symlink_to(modules / runner)
    return project


def _lay(project, files):
    for name, content in files.items():
        if content is None:
            (project.root / name).unlink()
        else:
            project.write(name, dedent(content).lstrip("\n"))


def for_each_story(stories, quick=()):
    """As a test's parameter. All but the `quick` ones are slow. The first story of each rule is `installed`."""
    marked = []
    named = {"~"}
    for name, story in stories.items():
        rules = set(story.outcome.split())
        marks = []
        if name not in quick:
            marks.append(pytest.mark.slow)
        if not rules <= named:
            marks.append(pytest.mark.installed)
        marked.append(pytest.param(story, id=name, marks=marks))
        named |= rules
    return pytest.mark.parametrize("story", marked)


def py(test, old, new, outcome="", **more):
    """The usual shape: one test of `lib.py`."""
    files = more.pop("files", {})
    changed = more.pop("changed", {})
    before = {"tests/test_it.py": "import pytest\nfrom lib import *\n" + dedent(test), "lib.py": old, **files}
    return Story(outcome, before, {"lib.py": new, **changed}, **more)


def js(test, old, new, outcome="", runner="node", **more):
    """The same for `lib.js`, whose `f` is under test."""
    files = more.pop("files", {})
    changed = more.pop("changed", {})
    head = {"node": NODE, "jest": "", "vitest": 'import { test, expect } from "vitest";\n'}[runner]
    head += 'import { f } from "../lib.js";\n' if runner == "vitest" else 'const { f } = require("../lib.js");\n'
    export = "\nexport { f };\n" if runner == "vitest" else "\nmodule.exports = { f };\n"
    before = {"test/it.test.js": head + dedent(test), "lib.js": dedent(old) + export, **files}
    return Story(outcome, before, {"lib.js": dedent(new) + export, **changed}, runner=runner, **more)


def reviewed(folder, venv, before, after, *options, runner="pytest", way="any", through=()):
    """The verdict on a change from `before` to `after`, with nearby inputs on. Cheaper than a timed spike."""
    project = _project(folder, venv, runner)
    if way != "any":
        project.confine_with(way)
    if through:
        project.forks = None
        project.through = through
    _lay(project, before)
    project.commit()
    _lay(project, after)
    usual = ("--repeat", "1", "--mutants", "0", "--nearby", "40", "--runner", runner, "--out", "../evidence")
    others = any("test" in name.rpartition("/")[2] for name in before)
    no_suite = [] if others else ["--no-suite"]
    done = project.spike("review", "HEAD", "--json", *usual, *no_suite, *options)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout) | {"project": project, "notes": said(done)}
