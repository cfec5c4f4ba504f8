"""The copy of a case's project that its environment has installed from the repository, and so from after the fix.

Such a copy would give the fix away. The answers are the paths that an agent must not read, among them that repository.
"""

from pathlib import Path

from spike.evals.suites.case import CaseSpec
from spike.git.objects import ObjectStore
from spike.languages import language_of
from spike.room.workbench import Workbench


def replace_installed_copies(case: CaseSpec, root: Path, answers: tuple[Path, ...]) -> tuple[Path, ...]:
    """List the modules and descriptions that were installed from among the answers, so that they can be hidden.

    Code may still ask for its own version, so the trial at `root` gets the metadata without the description.
    """
    if not case.tests:
        return ()
    test_file = case.tests[0].file
    language = language_of(test_file)
    if language is None:
        return ()
    bench = Workbench(ObjectStore(root / ".git", root), root, case.settings.python, hidden=answers)
    return tuple(language.toolchains.replace_installed_copies(test_file, bench))
