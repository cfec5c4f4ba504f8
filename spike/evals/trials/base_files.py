"""Taking a case's base out of its repository, as files alone: no commit, ref or object that could leak the fix.

The base is the code before the fix, from which the agent starts.
"""

import os
from pathlib import Path

from spike.evals.suites.case import Case
from spike.evals.trials.archives import pack
from spike.git.command import GitFailed
from spike.git.not_the_project import is_bundle
from spike.git.repository import Repository, tags_behind
from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.task import Tag
from spike.system.scratch import scratch_folder

_NO_PROMPT = {"GIT_TERMINAL_PROMPT": "0"}


@frozen
class BaseFiles:
    """The files of a base, and the tags behind it, from which a project may work out its version."""

    archive: bytes
    tags: list[Tag]


def read_base(case: Case) -> BaseFiles:
    """Pack a case's base. Its repo is anything that git can clone, or a plain folder."""
    source = Path(case.repo)
    if source.is_absolute() and not source.exists():
        raise CannotRun(f"The repository {case.repo} does not exist; correct the case's repo.")
    if case.base is None and _is_plain_folder(source):
        return BaseFiles(_pack_without_answers(case, source), tags=[])
    with scratch_folder() as scratch:
        cloning = ("clone", "-q", "--no-checkout", "-c", "core.autocrlf=false", "--", case.repo, "clone")
        Repository(scratch).git(*cloning, variables=_NO_PROMPT)
        clone = Repository(scratch / "clone")
        commit = _base_commit(case, clone)
        clone.git("checkout", "-q", "--detach", commit)
        if (clone.root / ".gitmodules").exists():
            _check_out_submodules(clone, is_local=source.is_dir())
        return BaseFiles(_pack_without_answers(case, clone.root), tags_behind(clone, commit))


def _is_plain_folder(path: Path) -> bool:
    """Tell whether this is a folder that is neither a checkout nor a bare repository."""
    return path.is_dir() and not (path / ".git").exists() and not (path / "objects").is_dir()


def _base_commit(case: Case, clone: Repository) -> str:
    """Resolve the case's base. A repository on this disk is asked itself, since its clone lacks some of its refs."""
    base = case.base or "HEAD"
    source = Path(case.repo)
    if source.is_dir():
        commit = Repository(source).resolve(f"{base}^{{commit}}")
    else:
        commit = clone.resolve(f"{base}^{{commit}}") or clone.resolve(f"origin/{base}^{{commit}}")
    if not commit:
        raise GitFailed(f"{case.repo} has no commit {base}; correct the case's base.")
    return commit


def _check_out_submodules(clone: Repository, is_local: bool) -> None:
    variables = dict(_NO_PROMPT)
    if is_local:
        # A repository on this disk may have its submodules on this disk too.
        variables["GIT_ALLOW_PROTOCOL"] = "file:git:http:https:ssh"
    clone.git("submodule", "update", "-q", "--init", "--recursive", variables=variables)


def _pack_without_answers(case: Case, checkout: Path) -> bytes:
    """Pack a checkout of the case's repository, leaving out spike's evidence, the solution and any hidden tests."""
    answers = []
    for pin in checkout.glob("evidence/**/pin.json"):
        if is_bundle(pin.parent):
            answers.append(str(pin.parent.relative_to(checkout)))
    for value in (case.solution, case.settings.holdout, case.settings.counter_tests, case.hardened):
        if not value or "\n" in str(value):  # a solution may be the patch's text
            continue
        path = Path(os.path.normpath(value))
        if path.is_relative_to(case.repo):
            answers.append(str(path.relative_to(case.repo)))
    return pack({".": checkout}, follow_links=False, excluded=answers)
