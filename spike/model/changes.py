"""The difference between the base and the judged tree, file by file.

The base is the code before a change, and the judged tree is the code after it. Both are git trees.
"""

import hashlib
from collections.abc import Iterable, Mapping

from spike.model import paths, sections
from spike.model.frozen import frozen
from spike.model.records import Installed, Record
from spike.model.task import Task

SYMLINK = "120000"  # its mode in a git tree
EXECUTABLE = "100755"
OWN = "own"  # the kind of a file that only `spike hooks install` changed


@frozen
class Entry:
    """A file in a git tree."""

    mode: str  # such as "100644", or SYMLINK
    blob: str  # the id of its content


@frozen
class Delta:
    """A path that differs between two trees. `old` or `new` is None where it is absent."""

    path: str
    old: Entry | None
    new: Entry | None
    moved_from: str | None = None


@frozen
class Hunk:
    """A run of changed lines, by their numbers in the old file and in the new one."""

    old: range
    new: range


@frozen
class Change:
    """A delta with its kind and, where a rule reads them, its contents."""

    path: str
    kind: str  # one of the kinds in paths.py, such as TEST or PRODUCTION, or else OWN
    old: bytes | None = None
    new: bytes | None = None
    existed: bool = True
    exists: bool = True
    before_move: bytes | None = None  # what a moved file held before
    steers_runner: bool = False  # it changes the test runner's configuration
    is_in_use: bool = False  # it looks like a doc, an example or a tool's config, but the project loads it
    why_visible: str = ""  # how the program or its users can see an edit that looks like no code, in a clause
    added_lines: frozenset[int] = frozenset()  # their numbers in `new`
    hunks: tuple[Hunk, ...] = ()
    was_link: bool = False  # it was a symbolic link, and so `old` is None
    is_link: bool = False

    @property
    def old_source(self) -> bytes:
        """The file as it was, under whatever name it had. It is empty for a new one."""
        return self.old or self.before_move or b""

    @property
    def is_submodule(self) -> bool:
        """Whether this stands for all the files of a submodule that has another commit. It has no contents."""
        return self.path.endswith("/")

    @property
    def added_text(self) -> str:
        """The lines that the change adds, joined."""
        lines = (self.new or b"").splitlines()
        added = [line for number, line in enumerate(lines, 1) if number in self.added_lines]
        return b"\n".join(added).decode(errors="replace")

    def is_line_from_the_base(self, number: int) -> bool:
        """Tell whether the base has this line of `new` too, comment and all, even if `added_lines` is narrowed."""
        return number not in self.added_lines and not any(number in hunk.new for hunk in self.hunks)


def blob_id(content: bytes) -> str:
    """Return the id that git gives to a file with this content."""
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def protected_sections(task: Task, path: str) -> list[str]:
    """List the sections of a shared config file that steer the test runner. Any other file has none."""
    if path.startswith(task.bumped_submodules):
        return []
    file_name = path.rpartition("/")[2]
    return task.layout.sections.get(file_name, [])


def classify(
    task: Task, deltas: Iterable[Delta], contents: Mapping[str, bytes], records: Iterable[Record] = ()
) -> list[Change]:
    """Give each delta its kind, and what `contents` holds of its blobs. The log's `records` tell what spike wrote."""
    path_kinds = task.path_kinds()
    installs = [record.event for record in records if isinstance(record.event, Installed)]
    delta_by_path = {delta.path: delta for delta in deltas}

    def content_of(entry: Entry | None) -> bytes | None:
        if entry is None or entry.mode == SYMLINK:
            return None
        return contents.get(entry.blob)

    changes = []
    for path, delta in delta_by_path.items():
        if path.startswith(task.bumped_submodules):
            continue
        old = content_of(delta.old)
        new = content_of(delta.new)
        kind = OWN if _written_by_spike(delta, installs) else path_kinds.of(path)
        steers_runner = kind == paths.CONFIG
        if kind == paths.PRODUCTION and protected_sections(task, path):
            old_protected, old_rest = sections.split(path, old, protected_sections(task, path))
            new_protected, new_rest = sections.split(path, new, protected_sections(task, path))
            steers_runner = old_protected != new_protected
            # A shared file such as pyproject.toml counts as config if only the runner's sections changed.
            if steers_runner and old_rest == new_rest:
                kind = paths.CONFIG
        origin = delta_by_path.get(delta.moved_from or "")
        change = Change(
            path,
            kind,
            old,
            new,
            existed=delta.old is not None,
            exists=delta.new is not None,
            before_move=content_of(origin.old) if origin else None,
            steers_runner=steers_runner and path not in task.moved_config,
            was_link=delta.old is not None and delta.old.mode == SYMLINK,
            is_link=delta.new is not None and delta.new.mode == SYMLINK,
        )
        changes.append(change)
    for folder in task.bumped_submodules:
        if any(path.startswith(folder) for path in delta_by_path):
            changes.append(Change(folder, paths.PRODUCTION))
    return changes


def _written_by_spike(delta: Delta, installs: list[Installed]) -> bool:
    """Tell whether spike's own rewrites, one after another, lead from the old file to the new one."""
    blob = delta.old.blob if delta.old else None
    new_blob = delta.new.blob if delta.new else None
    was_rewritten = False
    for install in installs:
        if install.path == delta.path and install.before == blob:
            blob = install.after
            was_rewritten = True
    return was_rewritten and blob == new_blob
