"""`spike eval --add`: turning an evidence bundle into a case of a suite.

A bundle is the folder that holds a verdict's evidence, with the base (the code before the change) and any holdout
(hidden tests). A case is one task for an agent, and a suite is a TOML file of cases.
"""

import re
import shutil
from dataclasses import fields, replace
from pathlib import Path

from spike.checks.counter_tests.record import GIVEN
from spike.evals.cases.writing import DraftCase, SuiteFile
from spike.evals.suites.case import Table
from spike.evidence.bundle.base_bundle import BASE_BUNDLE
from spike.evidence.bundle.reading import Evidence
from spike.evidence.bundle.receiving import receive
from spike.evidence.bundle.writing import write_files
from spike.evidence.replay.trees import rebuild_trees
from spike.git.objects import ObjectStore
from spike.languages.runners import runner_named
from spike.languages.toolchains import toolchains_of
from spike.model.errors import BadData, Usage
from spike.model.options import Options
from spike.model.paths import HOOK_SETTINGS, OWN_CONFIG_FILE
from spike.model.task import Task
from spike.model.test_id import TestId
from spike.system.scratch import scratch_folder
from spike.task.settings import Settings

_LONGEST_ID = 50
_LEFT_TO_THE_SUITE = ("sandbox", "env", "challenger")  # these options are not copied into a case


def add_case(bundle: Path, suite_path: Path) -> Table:
    """Add the spike in a bundle to a suite file, and return the keys of the new case."""
    with SuiteFile.opened(suite_path) as suite, scratch_folder() as scratch:
        evidence = receive(bundle, scratch).evidence
        store = ObjectStore(scratch / "trees.git").create()
        task = _task_of(evidence, store)
        base = store.commit(task.base, "Base")
        test = task.selectors if len(task.selectors) > 1 else task.test
        _require_new(suite, base, test)
        # `repo` gets its value when its file is attached. It is listed here so that it comes second in the table.
        keys = {"id": _free_id(task, suite), "repo": "", "base": base, "test": test, "hypothesis": task.hypothesis}
        with suite.drafting(keys) as draft:
            draft.keys |= _settings_of(task).given()
            draft.keys |= toolchains_of(task.runner).keys_to_install(task.folder, evidence.facts.toolchain)
            _attach_files(draft, evidence)
            draft.attach_ignored_files(store, task.ignored_files)
            suite.add(draft)
    return draft.keys


def _task_of(evidence: Evidence, store: ObjectStore) -> Task:
    """Rebuild a bundle's trees in `store` and return its task. A bundle that can make no case is refused."""
    task = rebuild_trees(evidence, store, None)
    if task is None:
        raise BadData("This bundle is thin and holds no base; ask for one made without --thin.")
    if not task.pins_tests:
        raise Usage("This is a review's bundle, whose base lacks the tests; add a spike's, or write the case by hand.")
    return task


def _require_new(suite: SuiteFile, base: str, test: object) -> None:
    for case in suite.cases:
        if case.get("base") == base and case.get("test") == test:
            raise Usage(f"{suite.path} already has this spike, as case {case.get('id')}; there is nothing to add.")


def _free_id(task: Task, suite: SuiteFile) -> str:
    """Name a case after its test: `test_blank_price` gives `blank-price`, or `blank-price-2` if that is taken."""
    test_name = TestId(task.test_name).last_name or Path(task.test_file).stem
    words = re.findall(r"[a-z0-9]+", test_name.lower().removeprefix("test"))
    first_choice = "-".join(words)[:_LONGEST_ID] or "case"
    case_id = first_choice
    number = 1
    while suite.has(case_id):
        number += 1
        case_id = f"{first_choice}-{number}"
    return case_id


def _attach_files(draft: DraftCase, evidence: Evidence) -> None:
    """Give the case the bundle's base and its given tests, and its change as the solution if that shipped."""
    shutil.copyfile(evidence.folder / BASE_BUNDLE, draft.attach("repo", BASE_BUNDLE))
    if evidence.verdict.ships:
        shutil.copyfile(evidence.folder / "code.diff", draft.attach("solution", "solution.patch"))
    if (evidence.folder / "holdout").is_dir():
        shutil.copytree(evidence.folder / "holdout", draft.attach("holdout", "holdout"))
    kept = evidence.counter_tests()
    if given := {name.removeprefix(GIVEN): content for name, content in kept.items() if name.startswith(GIVEN)}:
        write_files(draft.attach("counter-tests", "counter-tests"), given)


def _settings_of(task: Task) -> Settings:
    """Turn the options of the bundle's task back into settings. The time and the isolation are left to the suite."""
    usual_layout = runner_named(task.runner).layout
    usual_globs = {*usual_layout.config, *usual_layout.source, *HOOK_SETTINGS, OWN_CONFIG_FILE}
    return replace(
        _options_that_were_chosen(task.options),
        runner=task.runner,
        check=task.options.checks or None,
        protect=[glob for glob in task.layout.config if glob not in usual_globs] or None,
        source=[glob for glob in task.layout.source if glob not in usual_globs] or None,
        timeout=_as_duration(task.options.timeout) if task.options.timeout else None,
    )


def _options_that_were_chosen(options: Options) -> Settings:
    """Copy each option that differs from its default to the setting of the same name, if there is one."""
    defaults = Options()
    setting_names = {field.name for field in fields(Settings)}.difference(_LEFT_TO_THE_SUITE)
    chosen = {}
    for name, value in vars(options).items():
        if name in setting_names and value != getattr(defaults, name):
            chosen[name] = value
    return Settings(**chosen)


def _as_duration(seconds: float) -> str:
    """Write seconds as a suite does, with no exponent and no trailing zeros: `90s`, `0.5s`."""
    return f"{seconds:f}".rstrip("0").rstrip(".") + "s"
