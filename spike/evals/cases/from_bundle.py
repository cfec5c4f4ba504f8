"""`spike eval --add`: turn an evidence bundle into a case of a suite."""

import re
import shlex
import shutil
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from spike.evals.cases.writing import SuiteFile
from spike.evidence.bundle.base_bundle import BASE_BUNDLE
from spike.evidence.bundle.receiving import receive
from spike.evidence.replay.trees import rebuild_trees
from spike.git.objects import ObjectStore
from spike.languages.runners import runner_named
from spike.model.errors import BadData, Usage
from spike.model.paths import HOOK_SETTINGS
from spike.model.task import Options, Task, Toolchain
from spike.room.installing import requirements
from spike.system.files import scratch_folder
from spike.task.settings import Settings


def add_case(source: Path, suite: Path) -> dict[str, Any]:
    with SuiteFile.opened(suite) as file, scratch_folder() as scratch:
        evidence = receive(source, scratch).evidence
        store = ObjectStore(scratch / "trees.git").create()
        task = rebuild_trees(evidence, store, None)
        if task is None:
            raise BadData("This bundle is thin and holds no base; ask for one made without --thin.")
        if not task.pins_tests:
            raise Usage(
                "This is a review's bundle, whose base lacks the tests; add a spike's, or write the case by hand."
            )
        base = store.commit(task.base, "Base")
        test = task.selectors if task.selectors[1:] else task.test
        if twin := next((case for case in file.cases if (case.get("base"), case.get("test")) == (base, test)), None):
            raise Usage(f"{suite} already has this spike, as case {twin.get('id')}; there is nothing to add.")
        keys = {"id": _free_name(task, file), "repo": "", "base": base, "test": test, "hypothesis": task.hypothesis}
        with file.drafting(keys) as case:
            case.keys |= _settings(task).given() | environment_keys(task.folder, evidence.facts.toolchain)
            shutil.copyfile(evidence.folder / BASE_BUNDLE, case.path("repo", BASE_BUNDLE))
            if evidence.verdict.ships:
                shutil.copyfile(evidence.folder / "code.diff", case.path("solution", "solution.patch"))
            if (evidence.folder / "holdout").is_dir():
                shutil.copytree(evidence.folder / "holdout", case.path("holdout", "holdout"))
            case.add_ignored_files(store, task.ignored_files)
            file.add(case)
    return case.keys


def _free_name(task: Task, suite: SuiteFile) -> str:
    words = task.test_name.rpartition("::")[2] or Path(task.test_file).stem
    stem = re.sub(r"[^a-z0-9]+", "-", words.lower().removeprefix("test")).strip("-")[:50] or "case"
    return next(name for number in count(1) if not suite.has(name := stem if number == 1 else f"{stem}-{number}"))


def _settings(task: Task) -> Settings:
    """The pinned rules. The time and the isolation are left to the suite."""
    options, layout = task.options, runner_named(task.runner).layout
    usual = {*layout.config, *layout.source, *HOOK_SETTINGS, "spike.toml"}
    chosen = {name: value for name, value in vars(options).items() if value != getattr(Options(), name)}
    return replace(
        Settings(**{name: chosen[name] for name in chosen.keys() & vars(Settings()).keys() - {"sandbox", "env"}}),
        runner=task.runner,
        check=options.checks or None,
        protect=[glob for glob in task.layout.config if glob not in usual] or None,
        source=[glob for glob in task.layout.source if glob not in usual] or None,
        timeout=f"{options.timeout:f}".rstrip("0").rstrip(".") + "s" if options.timeout else None,
    )


def environment_keys(folder: str, toolchain: Toolchain) -> dict[str, list[str]]:
    """A Python project that was itself installed imports in no environment but one made for it."""
    if not toolchain.own:
        return {"packages": requirements(toolchain)} if toolchain.name == "python" else {}
    project = "." if folder == "." else f"./{folder}"
    install = [".venv/bin/pip", "install", "-q", "--no-deps", *requirements(toolchain), "-e", project]
    return {"setup": ["python3 -m venv .venv", shlex.join(install)]}
