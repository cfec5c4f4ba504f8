"""The user's own repository, through GitPython's command wrapper.

Only git's plumbing commands are used, so that no hook or setting of the user's interferes.

GitPython's object API is not used either, since it fails on SHA-256 and on sparse indexes.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from spike.git.command import NO_GIT, REDIRECTING, GitFailed, failure, names, nul_joined
from spike.git.formats import FURTHEST_TAG, entries_in
from spike.model.changes import SYMLINK, Entry
from spike.model.errors import CannotRun, Usage, WriteFailed
from spike.model.task import Tag
from spike.model.text import one_line
from spike.system.files import read_if_file, write_atomically
from spike.system.locate import STATE

_MOST_TAGS = 10
_EXCLUDE_LINE = f"/{STATE}/".encode()
# What lies in the git folder while an operation is unfinished.
_OPERATION_BY_MARKER = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}
_USUAL_GIT_PATHS = ("HEAD", "index", "info/exclude", "objects")
_FILESYSTEM_SETTINGS = r"^core\.(filemode|ignorecase|precomposeunicode)$"
_AUTOCRLF_ON = ("true", "input", "yes", "on", "1")


class _Staging(NamedTuple):
    """A tree that is about to be committed, and the rows of `git ls-files -sz` for the files that changed in it."""

    tree: str
    index_rows: bytes


class Repository:
    """The repository whose work tree is `root`."""

    def __init__(self, root: Path) -> None:
        if shutil.which("git") is None:
            raise CannotRun(NO_GIT)
        from git.cmd import Git

        self.root = root
        self._wrapper = Git()
        self._git_paths: dict[str, str] = {}
        # GitPython can add variables but not drop them.
        for name in REDIRECTING:
            os.environ.pop(name, None)

    @classmethod
    def around(cls, folder: Path) -> "Repository":
        """Find the repository whose work tree holds the folder."""
        try:
            root = cls(folder).text("rev-parse", "--show-toplevel")
        except GitFailed as error:
            if "not a git repository" in str(error) or "work tree" in str(error):
                raise Usage(f"{folder} is not in a git work tree; go to your project, or run `git init`.") from None
            raise
        return cls(Path(root).resolve())

    def git(self, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None) -> bytes:
        """Run git here and return its output. `variables` are added to the environment."""
        command = ["git", "-C", str(self.root), "-c", "core.hooksPath=/dev/null", "--literal-pathspecs", *arguments]
        with tempfile.TemporaryFile() as input_file:
            input_file.write(stdin)
            input_file.seek(0)
            exit_code, output, errors = self._wrapper.execute(
                command,
                istream=input_file,
                env=dict(variables or {}),
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
                start_new_session=True,  # so that a signal meant for spike leaves no index.lock behind
            )
        if exit_code:
            raise failure(arguments[0], errors)
        return output

    def text(self, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None) -> str:
        """Run git and return its output as text, without the final newline."""
        return os.fsdecode(self.git(*arguments, stdin=stdin, variables=variables)).removesuffix("\n")

    def optional(self, *arguments: str) -> str | None:
        """Run git as `text` does, but return None if it fails, which is how it says no."""
        try:
            return self.text(*arguments)
        except GitFailed:
            return None

    # Reading

    def path(self, name: str) -> Path:
        """Locate a file of the git folder, such as `index`. In a linked worktree, some are shared and some are not."""
        if name in _USUAL_GIT_PATHS and not self._git_paths:
            self._git_paths = self._usual_git_paths()
        return self.root / (self._git_paths.get(name) or self.text("rev-parse", "--git-path", name))

    def _usual_git_paths(self) -> dict[str, str]:
        options = []
        for name in _USUAL_GIT_PATHS:
            options += ["--git-path", name]
        lines = self.text("rev-parse", *options).split("\n")
        if len(lines) != len(_USUAL_GIT_PATHS):
            return {}  # a folder has a newline in its name
        return dict(zip(_USUAL_GIT_PATHS, lines, strict=True))

    def resolve(self, revision: str) -> str | None:
        """Return the id of the object that the revision names, if there is one."""
        if revision.startswith("-"):
            return self.optional("rev-parse", "-q", "--verify", "--end-of-options", revision)
        return self.optional("rev-parse", "-q", "--verify", revision)

    def first_existing(self, refs: Sequence[str]) -> str | None:
        """Return the first of these refs that names an object."""
        answers = self.text("cat-file", "--batch-check=exists", stdin="\n".join(refs).encode()).split("\n")
        return next((ref for ref, answer in zip(refs, answers, strict=True) if answer == "exists"), None)

    def head(self) -> str | None:
        """Return the commit that is checked out, or None before the first one."""
        return self.resolve("HEAD^{commit}")

    def entries(self, commit: str | None) -> dict[str, Entry]:
        """List the commit's files by path."""
        if not commit:
            return {}
        return entries_in(self.git("ls-tree", "-rz", "--full-tree", commit))

    def tracked(self) -> list[str]:
        """List the paths in the user's index."""
        return names(self.git("ls-files", "-z"))

    def operation_in_progress(self) -> str | None:
        """Name the merge, cherry-pick or rebase that is unfinished, if one is."""
        git_dir = self.path("HEAD").parent
        for marker, operation in _OPERATION_BY_MARKER.items():
            if (git_dir / marker).exists():
                return operation
        return None

    def ignore_rules(self) -> bytes:
        """Return the ignore rules that come from elsewhere than the tree's own .gitignore files."""
        config_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        personal = self.optional("config", "--path", "core.excludesFile") or f"{config_home}/git/ignore"
        return b"\n".join(read_if_file(path) or b"" for path in (self.root / personal, self.path("info/exclude")))

    def filesystem_settings(self) -> str:
        """Return what git found out about this file system, as lines of a git config."""
        rows = self.optional("config", "--bool", "--get-regexp", _FILESYSTEM_SETTINGS) or ""
        config = "[core]\n"
        for row in rows.splitlines():
            key, value = row.split()
            config += f"\t{key.removeprefix('core.')} = {value}\n"
        return config

    def converts_line_ends(self, path: str) -> bool:
        """Tell whether git may change this file's line ends when it is staged or checked out."""
        if (self.optional("config", "core.autocrlf") or "").lower() in _AUTOCRLF_ON:
            return True
        # Each answer has three fields: the path, the attribute and its value.
        values = names(self.git("check-attr", "-z", "text", "eol", "--", path))[2::3]
        return any(value not in ("unspecified", "unset") for value in values)

    # Writing

    @contextmanager
    def hiding_state(self, required: bool = True) -> Iterator[None]:
        """List spike's state folder in info/exclude, and remove it again if the block raises.

        If that file cannot be written, this raises WriteFailed or, unless it is `required`, does nothing.
        """
        exclude_file = self.path("info/exclude").resolve()
        before = read_if_file(exclude_file)
        rules = before or b""
        if _EXCLUDE_LINE in rules.splitlines():
            yield
            return
        folder = exclude_file.parent
        if not os.access(folder if folder.exists() else folder.parent, os.W_OK):
            if required:
                raise WriteFailed(
                    "The repository's .git is read-only, so the test cannot be committed; pass --no-commit."
                )
            yield
            return
        if rules[-1:].strip():
            rules += b"\n"
        write_atomically(exclude_file, rules + _EXCLUDE_LINE + b"\n")
        try:
            yield
        except BaseException:
            # Other worktrees share this file, and may have started a spike meanwhile.
            if not self._any_worktree_has_state():
                if before is None:
                    exclude_file.unlink()
                else:
                    write_atomically(exclude_file, before)
            raise

    def _any_worktree_has_state(self) -> bool:
        worktrees = re.findall(r"(?m)^worktree (.*)", self.text("worktree", "list", "--porcelain"))
        return any((Path(worktree) / STATE).exists() for worktree in worktrees)

    @contextmanager
    def committing_alone(self, paths: list[str], message: str) -> Iterator[str | None]:
        """Commit these files on the current branch, leaving whatever else is staged; on an error, take that back.

        Yields the commit, or None if there is nothing to commit.
        """
        head = self.head()
        staging = self._stage_privately(head, paths) if paths else None
        if staging is None:
            yield None
            return
        commit = self.commit_tree(staging.tree, message, head)
        staged_before = self.git("ls-files", "-sz", "--", *paths)
        self.git("update-index", "-z", "--index-info", stdin=staging.index_rows)
        try:
            self.git("update-ref", "-m", one_line(message), "HEAD", commit, head or "")
            self.optional("update-index", "-q", "--refresh")
            yield commit
        except BaseException:
            if head:
                self.optional("update-ref", "HEAD", head, commit)
            else:
                self.optional("update-ref", "-d", "HEAD", commit)
            self.git("update-index", "--force-remove", "--", *paths)
            self.git("update-index", "-z", "--index-info", stdin=staged_before)
            raise

    def _stage_privately(self, head: str | None, paths: list[str]) -> _Staging | None:
        """Stage the files on top of `head`, in a temporary index. Returns None if that is no change."""
        with self.private_index(head) as index:
            tree_before = self.text("write-tree", variables=index)
            self.git("update-index", "--add", "--", *paths, variables=index)
            tree = self.text("write-tree", variables=index)
            if tree == tree_before:
                return None
            return _Staging(tree, self.git("ls-files", "-sz", "--", *paths, variables=index))

    def working_tree(self) -> str:
        """Write the tree that `git add -A` would stage."""
        with self.private_index(self.head()) as index:
            with suppress(GitFailed):  # a nested repository with no commit, say; the rest was added
                self.git("add", "-A", "--ignore-errors", variables=index)
            return self.text("write-tree", variables=index)

    def tree_with(self, tree: str | None, files: Mapping[str, tuple[str, bytes] | None]) -> str:
        """Write the tree with these paths set to (mode, content), through git's usual filters, or removed."""
        no_object = "0" * len(self.text("hash-object", "--stdin"))  # as long as this repository's ids
        removals = []
        additions = []
        for path, file in files.items():
            if file is None:
                removals.append(f"0 {no_object}\t{path}")
                continue
            mode, content = file
            filters = ("--no-filters",) if mode == SYMLINK else ("--path", path)
            blob = self.text("hash-object", "-w", *filters, "--stdin", stdin=content)
            additions.append(f"{mode} {blob}\t{path}")
        with self.private_index(tree) as index:
            self.git("update-index", "-z", "--index-info", stdin=nul_joined(removals + additions), variables=index)
            return self.text("write-tree", variables=index)

    def commit_tree(self, tree: str, message: str, parent: str | None) -> str:
        """Write a commit, without moving any branch to it."""
        parents = ("-p", parent) if parent else ()
        return self.text("commit-tree", tree, *parents, stdin=os.fsencode(message + "\n"), variables=self.identity())

    def identity(self) -> dict[str, str]:
        """Return the variables that name spike as the author or committer, where git knows of none."""
        variables = {}
        for role in ("AUTHOR", "COMMITTER"):
            if not self.optional("var", f"GIT_{role}_IDENT"):
                variables[f"GIT_{role}_NAME"] = "spike"
                variables[f"GIT_{role}_EMAIL"] = "spike@localhost"
        return variables

    @contextmanager
    def private_index(self, commit: str | None) -> Iterator[dict[str, str]]:
        """Yield the variables that make git use a temporary index, which starts out holding the commit."""
        with tempfile.TemporaryDirectory(prefix="spike-index-") as folder:
            variables = {"GIT_INDEX_FILE": f"{folder}/index"}
            self.git("read-tree", commit or "--empty", variables=variables)
            yield variables


def tags_behind(repository: Repository, commit: str | None) -> list[Tag]:
    """List the newest tags in the commit's history, leaving out spike's own."""
    if commit is None:
        return []
    newest_first = ("for-each-ref", "--sort=-creatordate", "--format=%(objecttype) %(refname:strip=2)", "refs/tags")
    tags: list[Tag] = []
    for row in (repository.optional(*newest_first, "--merged", commit) or "").splitlines():
        object_type, name = row.split(" ", 1)
        if name.startswith("spike/"):
            continue
        distance = int(repository.optional("rev-list", "--count", f"refs/tags/{name}..{commit}") or 0)
        tags.append(Tag(name, min(distance, FURTHEST_TAG), annotated=object_type == "tag"))
        if len(tags) == _MOST_TAGS:
            break
    return tags
