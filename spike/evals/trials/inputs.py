"""Everything that a trial needs, gathered once on the coordinator, with folders as bytes so that no disk is shared."""

import gzip
import io
import os
import tarfile
from collections.abc import Collection
from dataclasses import fields, replace
from pathlib import Path

from spike.evals.suites.suite import Agent, Case, CaseSpec, Overlay
from spike.git.command import GitFailed
from spike.git.repository import Repository, tags_behind
from spike.git.revisions import normalised_patch
from spike.git.snapshots import is_bundle
from spike.model import limits
from spike.model.errors import BadData, CannotRun, SpikeError, WriteFailed
from spike.model.frozen import frozen
from spike.model.pin import is_inside, sha256
from spike.model.submission import Guard
from spike.model.task import Tag
from spike.system.files import files_under, remove_tree, scratch_folder

_NEVER = {".git", ".spike", "__pycache__"}


def pack(contents: Overlay, follow_links: bool = True, without: Collection[str] = ()) -> bytes:
    """Make an archive, `without` some files and folders in it. The same files always give the same bytes."""
    buffer = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=1, mtime=0) as zipped,
        tarfile.open(fileobj=zipped, mode="w|") as tar,
    ):
        for target, source in contents.items():
            if isinstance(source, str) or not source.is_dir():
                _add(tar, target, source, follow_links)
                continue
            for name in files_under(source):
                if not (_NEVER & set(name.split("/")) or any(f"{name}/".startswith(f"{part}/") for part in without)):
                    _add(tar, os.path.normpath(f"{target}/{name}"), source / name, follow_links)
    return buffer.getvalue()


def unpack(archive: bytes, folder: Path) -> list[str]:
    """Lays the files over `folder`, never through a link that leads out of it. Returns their names."""
    folder.mkdir(parents=True, exist_ok=True)
    names, size = list[str](), 0
    with tarfile.open(fileobj=io.BytesIO(archive), mode="r:gz") as tar:
        for member in (each for each in tar if not each.isdir() and ".git" not in each.name.lower().split("/")):
            path, size = folder / os.path.normpath(member.name), size + member.size
            if size > limits.TREE_BYTES or len(names) >= limits.TREE_FILES:
                raise BadData(f"The files are over the limit of {limits.TREE_IN_WORDS}; leave the large ones out.")
            if not is_inside(os.path.normpath(member.name)) or not path.parent.resolve().is_relative_to(
                folder.resolve()
            ):
                raise BadData(f"{member.name} would land outside the trial's folder; correct the suite.")
            path.parent.mkdir(parents=True, exist_ok=True)
            remove_tree(path)
            if member.issym():
                path.symlink_to(member.linkname)
            elif content := tar.extractfile(member):
                path.write_bytes(content.read())
                path.chmod(member.mode & 0o755)
            names.append(member.name)
    return names


def _add(tar: tarfile.TarFile, name: str, source: Path | str, follow_links: bool) -> None:
    info = tarfile.TarInfo(name)
    if isinstance(source, Path) and source.is_symlink() and not (follow_links and source.is_file()):
        info.type, info.linkname = tarfile.SYMTYPE, os.readlink(source)
        tar.addfile(info)
    elif isinstance(source, str) or source.is_file():
        content = os.fsencode(source) if isinstance(source, str) else source.read_bytes()
        info.size = len(content)
        info.mode = 0o755 if isinstance(source, Path) and source.stat().st_mode & 0o100 else 0o644
        tar.addfile(info, io.BytesIO(content))


@frozen
class CaseInputs(CaseSpec):
    """The first three are archives. `tree` holds files alone: no commit, ref or object that could leak the fix."""

    tree: bytes
    files: bytes
    holdout: bytes | None  # `settings.holdout` is a name inside it
    tags: list[Tag]
    test_patch: bytes | None
    solution: bytes | None

    @property
    def guarded(self) -> Guard:
        """Only a benchmark's row has a suite that nobody chose."""
        is_partial = self.settings.suite and not self.settings.no_suite
        return (self.guard or ("row" if self.pass_to_pass is None else "related")) if is_partial else "row"

    @property
    def digest(self) -> str:
        archives = [sha256(archive or b"") for archive in (self.tree, self.files, self.holdout)]
        test = self.tests if self.tests[1:] else "".join(self.tests)  # as in results that are stored
        given = [archives, self.setup, test, self.hypothesis, self.settings.given(), self.prompt]
        return sha256(
            repr([*given, *filter(None, [self.test_patch, self.packages, self.pass_to_pass, self.guard])]).encode()
        )


@frozen
class AgentInputs:
    command: list[str]
    overlay: bytes
    scripts: bytes  # files beside the suite that the command names, each under its position in the command
    patch: bytes | None = None  # a prediction, in place of the command
    files: bytes | None = None  # or an archive of the project, as an agent in another framework left it

    @property
    def is_finished_work(self) -> bool:
        return self.patch is not None or self.files is not None

    @property
    def digest(self) -> str:
        if self.patch is not None:
            return sha256(self.patch)
        return sha256(repr([self.command, sha256(self.overlay), sha256(self.scripts)]).encode())


NO_AGENT = AgentInputs(["true"], pack({}), pack({}))


def inputs_or_error(case: Case) -> CaseInputs | str:
    try:
        return case_inputs(case)
    except WriteFailed:
        raise
    except SpikeError as error:
        return str(error)


def case_inputs(case: Case) -> CaseInputs:
    tree, tags = _base(case)
    holdout = Path(case.settings.holdout) if case.settings.holdout else None
    case = replace(case, settings=replace(case.settings, holdout=holdout.name if holdout else None))
    return CaseInputs(
        tree=tree,
        files=pack(case.files),
        holdout=pack({holdout.name: holdout}) if holdout else None,
        tags=tags,
        test_patch=None if case.test_patch is None else _content(case.test_patch),
        solution=None if case.solution is None else normalised_patch(_content(case.solution)),
        **{field.name: getattr(case, field.name) for field in fields(CaseSpec)},
    )


def agent_inputs(agent: Agent, folder: Path) -> AgentInputs:
    named = ((at, word) for at, word in enumerate(agent.command) if at or "/" in word)
    scripts: Overlay = {
        script_name(at, word): folder / word
        for at, word in named
        if not os.path.isabs(word) and os.path.isfile(folder / word)
    }
    return AgentInputs(agent.command, pack(agent.overlay), pack(scripts))


def solution_inputs(case: Case) -> AgentInputs:
    """An agent that applies the case's solution, or with none does nothing."""
    if case.solution is None:
        return NO_AGENT
    command = ["sh", "-c", 'git apply --whitespace=nowarn "$0" && spike verify', ".spike-solution.patch"]
    patch = os.fsdecode(normalised_patch(_content(case.solution)))
    return AgentInputs(command, pack({}), pack({script_name(3, command[3]): patch}))


def script_name(position: int, word: str) -> str:
    return f"{position}/{os.path.basename(word)}"


def _content(source: Path | str) -> bytes:
    return source.encode() if isinstance(source, str) else source.read_bytes()


def _base(case: Case) -> tuple[bytes, list[Tag]]:
    source = Path(case.repo)
    if source.is_absolute() and not source.exists():
        raise CannotRun(f"The repository {case.repo} does not exist; correct the case's repo.")
    if source.is_dir() and case.base is None and not (source / ".git").exists() and not (source / "objects").is_dir():
        return pack({".": source}, follow_links=False, without=_answers_within(case, source)), []
    base = case.base or "HEAD"
    with scratch_folder() as scratch:
        quiet = {"GIT_TERMINAL_PROMPT": "0"}
        cloning = ("clone", "-q", "--no-checkout", "-c", "core.autocrlf=false", "--", case.repo, "clone")
        Repository(scratch).git(*cloning, variables=quiet)
        clone = Repository(scratch / "clone")
        asked = [(Repository(source), base)] if source.is_dir() else [(clone, base), (clone, f"origin/{base}")]
        found = (r.resolve(f"{n}^{{commit}}") for r, n in asked)
        commit = next(filter(None, found), None)
        if commit is None:
            raise GitFailed(f"{case.repo} has no commit {base}; correct the case's base.")
        clone.git("checkout", "-q", "--detach", commit)
        if (clone.root / ".gitmodules").exists():
            # A repository on this disk may have its submodules on this disk too.
            local = {"GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"} if source.is_dir() else {}
            clone.git("submodule", "update", "-q", "--init", "--recursive", variables=quiet | local)
        files = pack({".": clone.root}, follow_links=False, without=_answers_within(case, clone.root))
        return files, tags_behind(clone, commit)


def _answers_within(case: Case, checkout: Path) -> list[str]:
    """List what a checkout of the case's repository must not give an agent: evidence, the solution and the holdout."""
    bundles = (marker.parent for marker in checkout.glob("evidence/**/pin.json") if is_bundle(marker.parent))
    named = [Path(path) for path in (case.solution, case.settings.holdout) if path and "\n" not in str(path)]
    inside = (Path(os.path.normpath(path)) for path in named if Path(os.path.normpath(path)).is_relative_to(case.repo))
    return [str(path.relative_to(checkout)) for path in bundles] + [str(path.relative_to(case.repo)) for path in inside]
