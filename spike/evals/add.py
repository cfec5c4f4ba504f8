"""`spike eval --add`: turn an evidence bundle into a case of a suite."""

import re
import shlex
import shutil
from itertools import count
from pathlib import Path
from typing import Any

import tomlkit

from spike.bundle.base_bundle import BASE_BUNDLE
from spike.bundle.evidence import Evidence
from spike.bundle.receiving import receive
from spike.git.objects import EMPTY_TREE, ObjectStore
from spike.model.errors import BadData, Usage
from spike.model.paths import HOOK_SETTINGS
from spike.model.task import Options, Task, Toolchain
from spike.pipeline.replay_trees import rebuild_trees
from spike.pipeline.settings import Settings
from spike.room.ecosystems.python_setup import requirements
from spike.runners import runner_named
from spike.system.files import folder_appearing, remove_tree, scratch_folder, write_atomically
from spike.system.toml import read_toml


def add_case(source: Path, suite: Path) -> dict[str, Any]:
    """Appends the case, leaving the rest of the file as it is. Its files go in `cases/ID/` beside the suite."""
    cases = read_toml(suite).get("cases", []) if suite.exists() else []
    if not isinstance(cases, list) or not all(isinstance(case, dict) for case in cases):
        raise BadData(f"cases in {suite} must be [[cases]] tables; correct it.")
    with scratch_folder() as scratch:
        evidence = receive(source, scratch).evidence
        store = ObjectStore(scratch / "trees.git")
        store.create()
        task = rebuild_trees(evidence, store, None)
        if task is None:
            raise BadData("This bundle is thin and holds no base; ask for one made without --thin.")
        if task.review:
            raise Usage(
                "This is a review's bundle, whose base lacks the tests; add a spike's, or write the case by hand."
            )
        base = store.commit(task.base, "Base")
        test = task.selectors if task.selectors[1:] else task.test
        if twin := next((case for case in cases if (case.get("base"), case.get("test")) == (base, test)), None):
            raise Usage(f"{suite} already has this spike, as case {twin.get('id')}; there is nothing to add.")
        name = _free_name(task, {str(case.get("id")).casefold() for case in cases}, suite.parent / "cases")
        case: dict[str, Any] = {"id": name, "repo": f"cases/{name}/{BASE_BUNDLE}", "base": base, "test": test}
        case |= {"hypothesis": task.hypothesis, **_settings(task).given(), **_setup(task, evidence.facts.toolchain)}
        with folder_appearing(suite.parent / "cases" / name) as folder:
            case |= {key: f"cases/{name}/{file}" for key, file in _copy_files(evidence, store, folder).items()}
    try:
        _append(suite, case)
    except BaseException:
        remove_tree(suite.parent / "cases" / name)
        raise
    return case


def _free_name(task: Task, taken: set[str], folder: Path) -> str:
    words = task.test_name.rpartition("::")[2] or Path(task.test_file).stem
    stem = re.sub(r"[^a-z0-9]+", "-", words.lower().removeprefix("test")).strip("-")[:50] or "case"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name not in taken and not (folder / name).exists())


def _settings(task: Task) -> Settings:
    """The pinned rules. The time is left to the suite."""
    options, layout = task.options, runner_named(task.runner).layout
    usual = {*layout.config, *layout.source, *HOOK_SETTINGS, "spike.toml"}
    return Settings(
        max_steps=options.max_steps,
        runner=task.runner,
        command=options.command,
        suite=options.suite,
        no_suite=options.no_suite or None,
        build=options.build,
        check=options.checks or None,
        protect=[glob for glob in task.layout.config if glob not in usual] or None,
        source=[glob for glob in task.layout.source if glob not in usual] or None,
        scope=options.scope or None,
        repeat=None if options.repeat == Options.repeat else options.repeat,
        timeout=f"{options.timeout:f}".rstrip("0").rstrip(".") + "s" if options.timeout else None,
        allow=options.allow or None,
        strict=options.strict or None,
        allow_import_error=options.allow_import_error or None,
    )


def _setup(task: Task, toolchain: Toolchain) -> dict[str, list[str]]:
    """For a Python project that was itself installed, and so imports in no environment but one made for it."""
    if not toolchain.own:
        return {}
    project = "." if task.folder == "." else f"./{task.folder}"
    install = [".venv/bin/pip", "install", "-q", "--no-deps", *requirements(toolchain), "-e", project]
    return {"setup": ["python3 -m venv .venv", shlex.join(install)]}


def _copy_files(evidence: Evidence, store: ObjectStore, folder: Path) -> dict[str, str]:
    """Returns the case's keys that name them."""
    shutil.copyfile(evidence.folder / BASE_BUNDLE, folder / BASE_BUNDLE)
    keys = {}
    if evidence.verdict.ships:
        keys["solution"] = Path(shutil.copyfile(evidence.folder / "code.diff", folder / "solution.patch")).name
    if (evidence.folder / "holdout").is_dir():
        keys["holdout"] = Path(shutil.copytree(evidence.folder / "holdout", folder / "holdout")).name
    if evidence.task.carried != EMPTY_TREE:
        keys["files"] = "files"
        (folder / "files").mkdir()
        ObjectStore(store.git_dir, folder / "files").git("read-tree", "--reset", "-u", evidence.task.carried)
    return keys


def _append(suite: Path, case: dict[str, Any]) -> None:
    text = suite.read_bytes().decode("utf-8-sig") if suite.exists() else ""
    addition = "\n[[cases]]\n" + tomlkit.dumps(case)
    text = (text + "\n" * (not text.endswith("\n")) + addition).lstrip("\n")
    if "\r\n" in text:
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    try:
        tomlkit.parse(text)
    except ValueError:
        raise BadData(f"{suite} writes its cases inline; write them as [[cases]] tables to add one.") from None
    write_atomically(suite.resolve(), text.encode())
