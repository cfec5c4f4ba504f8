"""Commits that change both tests and code, and their own project's opinion of a tree. None of this uses spike."""

import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

_TEST = r"(?:^|/)(?:tests?|testdata)/|(?:^|/)test_[^/]*$|[._](?:test|spec)\.\w+$"
_CODE = r"(?<!setup)(?<!conf)(?<!\.config)\.(?:py|[jt]s|go)$"
_PLUGINS = Path(__file__).with_name("plugins")


def git(clone, *arguments):
    return subprocess.run(["git", "-C", clone, *arguments], capture_output=True, check=True).stdout


@dataclass(frozen=True)
class Commit:
    clone: Path
    id: str
    tests: list[str]
    code: list[str]

    def diff(self, *paths):
        return git(self.clone, "diff", "--binary", "--no-renames", f"{self.id}^", self.id, "--", *paths)

    def without_code(self):
        return self.diff(*(f":(exclude){path}" for path in self.code))

    def by_its_own_runner(self):
        if not self.passes_with(self.diff()):
            return "(fails)"
        return "(no red test)" if self.passes_with(self.without_code()) else "(red to green)"

    def calls_with(self, patch):
        """The calls that the commit's tests make with literals, and their answers."""
        with tempfile.NamedTemporaryFile("r") as calls:
            self.passes_with(patch, {"PYTEST_PLUGINS": "record_calls", "RECORDED_CALLS": calls.name})
            return [json.loads(line) for line in dict.fromkeys(calls)]

    def passes_with(self, patch, recording=None):
        """Whether the commit's tests pass on its parent with this patch, run the usual way. None: no fit."""
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["tar", "xC", folder], input=git(self.clone, "archive", f"{self.id}^"), check=True)
            if subprocess.run(["git", "apply"], cwd=folder, input=patch, capture_output=True, check=False).returncode:
                return None
            for name in git(self.clone, "ls-files", "-oi", "--exclude-standard", "--directory").decode().split():
                if name.endswith(("node_modules/", "version.py")) and Path(folder, name).parent.is_dir():
                    Path(folder, name).symlink_to(self.clone / name)
            files = [path for path in self.tests if re.search(_CODE, path) and Path(folder, path).exists()]
            command = {
                ".py": [self.clone / ".venv/bin/python", "-m", "pytest", *(() if recording else ["-x"]), *files],
                ".go": ["go", "test", "./..."],
            }.get(Path(self.code[0]).suffix, ["node_modules/.bin/vitest", "run", *files])
            env = os.environ | {"PYTHONPATH": f"{folder}/src:{folder}:{_PLUGINS}"} | (recording or {})
            try:
                return not subprocess.run(
                    command, cwd=folder, env=env, capture_output=True, timeout=60, check=False
                ).returncode
            except subprocess.TimeoutExpired:
                return False


def recent_commits(clone, most, of_any_kind=False):
    found = []
    for entry in git(clone, "log", "--no-merges", "--min-parents=1", "--name-only", "--format=%x00%H").split(b"\0")[1:]:
        commit, *paths = filter(None, entry.decode().splitlines())
        tests = [path for path in paths if re.search(_TEST, path)]
        code = [path for path in paths if re.search(_CODE, path) and path not in tests and not path.startswith("doc")]
        if (tests and code) or of_any_kind:
            found.append(Commit(clone, commit, tests, code))
    return found[:most]


def commits_that_change_code(clone, most):
    """List the newest commits that change source outside the tests and the docs, other than just a version number."""
    commits = recent_commits(clone, None, of_any_kind=True)
    return list(islice(filter(_changes_code, commits), most))


def _changes_code(commit):
    if not commit.code:
        return False
    lines = commit.diff(*commit.code).splitlines()
    changed = [line for line in lines if line.startswith((b"+", b"-")) and not line.startswith((b"+++", b"---"))]
    return any(b"__version__" not in line for line in changed)
