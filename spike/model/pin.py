"""`pin.json`: a task and its clock, as `spike start` fixed them. The pin id is that file's SHA-256."""

import hashlib
from dataclasses import field, replace

from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.limits import MOST_MUTANTS, MOST_NEARBY
from spike.model.serialization import FLAT, decode
from spike.model.task import Task


@frozen
class Clock:
    deadline: float
    seconds: float  # 0 in a review, which has no clock


@frozen
class Pin:
    task: Task = field(metadata=FLAT)
    clock: Clock = field(metadata=FLAT)
    issue: str | None = None
    host_sha256: str = ""


@frozen
class Host:
    """This machine's side of a pin. It never enters a bundle."""

    program: str  # the interpreter or toolchain driver
    places: dict[str, str] = field(default_factory=dict)  # path -> placeholder
    nonce: str = ""  # keeps the digest in the pin from confirming a guessed path
    secrets: str | None = None  # a tree of the withheld files, as they were at start


MOST_REPEATS = 1000


def is_inside(path: str) -> bool:
    """Whether a relative path from a file stays under the folder that it is joined to."""
    return path == "." or ("\0" not in path and not {"", ".", "..", ".git"} & set(path.lower().split("/")))


def is_object_id(text: str) -> bool:
    return len(text) == 40 and not text.strip("0123456789abcdef")


def read_pin(content: bytes) -> Pin:
    pin = decode(Pin, content, "pin.json")
    task = pin.task
    paths = [task.id, task.test_file, *task.test_files, task.folder, *task.empty_folders, *task.toolchain.source_roots]
    paths += [path.removeprefix("../" * path.count("../")) for path in task.exposed]
    paths += [path for project in task.other_projects for path in (project.folder, project.test_file)]
    sound = all(map(is_inside, paths)) and is_object_id(task.base) and is_object_id(task.ignored_files)
    in_range = (
        1 <= task.options.repeat <= MOST_REPEATS
        and task.rules_version > 0
        and 0 <= task.options.mutants <= MOST_MUTANTS
        and 0 <= task.options.nearby <= MOST_NEARBY
    )
    is_whole = pin.clock.seconds > 0 and task.test if task.has_clock else is_object_id(task.reviewed_tree or "")
    first = next(iter(task.selectors), task.test_file)
    if not (sound and in_range and is_whole and first.startswith(task.test_file) and task.test in ("", first)):
        raise BadData("pin.json holds a path or value that spike never writes; get an intact copy.")
    return _migrated(pin)


def _migrated(pin: Pin) -> Pin:
    """Keep the meaning of an older pin's globs: before version 3, a list with a `!` in it was read as git reads it."""
    if pin.task.rules_version >= 3:
        return pin
    layout = pin.task.layout
    lists = (layout.tests, layout.config, layout.source)
    verbatim = [globs for globs in lists if any(glob.startswith("!") for glob in globs)]
    return replace(pin, task=replace(pin.task, layout=replace(layout, verbatim=verbatim)))


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def pinned_digest(contents: list[bytes], converts_line_ends: bool) -> str:
    """Of the pinned files. Where git converts line ends, a stash or checkout rewrites them with no edit by anyone."""
    digests = [sha256(content.replace(b"\r\n", b"\n") if converts_line_ends else content) for content in contents]
    return digests[0] if len(digests) == 1 else sha256(" ".join(digests).encode())


def require_pin_id(pin_id: str | None) -> None:
    if pin_id is not None and not (12 <= len(pin_id) <= 64 and not pin_id.lower().strip("0123456789abcdef")):
        raise Usage(f"{pin_id!r} is not a pin id; give at least the first 12 hex digits that `spike start` printed.")
