"""`pin.json`: a task and its clock, as `spike start` fixed them. The pin id is that file's SHA-256."""

import hashlib
from dataclasses import field, replace

from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.options import RANGES
from spike.model.serialization import FLAT, decode
from spike.model.task import Task

_HEX_DIGITS = frozenset("0123456789abcdef")
_OBJECT_ID_DIGITS = 40
_PIN_ID_DIGITS = 64
_FEWEST_PIN_ID_DIGITS = 12
_SHORT_PIN_ID_DIGITS = 16
_UNSAFE_PATH_PARTS = frozenset(("", ".", "..", ".git"))


@frozen
class Clock:
    """The time that a spike was given."""

    deadline: float  # in seconds since 1970
    seconds: float  # 0 in a review, which has no clock


@frozen
class Pin:
    """The content of `pin.json`."""

    task: Task = field(metadata=FLAT)
    clock: Clock = field(metadata=FLAT)
    issue: str | None = None  # the tracker issue to which the pin was posted
    host_sha256: str = ""  # the digest of its `Host`


@frozen
class Host:
    """The part of a pin that is private to this machine. It never enters a bundle, a verdict's folder of evidence."""

    program: str  # the interpreter or toolchain driver
    places: dict[str, str] = field(default_factory=dict)  # path -> placeholder
    nonce: str = ""  # keeps the digest in the pin from confirming a guessed path
    secrets: str | None = None  # a git tree of the files that hold secrets, as they were at start


def read_pin(content: bytes) -> Pin:
    """Parse a `pin.json`. It may come from a stranger's bundle, so what spike could not have written is refused."""
    pin = decode(Pin, content, "pin.json")
    task = pin.task
    if not (_has_safe_paths(task) and _has_valid_numbers(task) and _is_complete(pin) and _has_one_first_test(task)):
        raise BadData("pin.json holds a path or value that spike never writes; get an intact copy.")
    return _migrated(pin)


def short_pin(pin_id: str) -> str:
    """Shorten a pin's id for a message or a command."""
    return pin_id[:_SHORT_PIN_ID_DIGITS]


def require_pin_id(pin_id: str | None) -> None:
    """Raise Usage unless the value of --pin is a pin id, the start of one, or not given."""
    if pin_id is None:
        return
    if not (_FEWEST_PIN_ID_DIGITS <= len(pin_id) <= _PIN_ID_DIGITS and _HEX_DIGITS.issuperset(pin_id.lower())):
        raise Usage(
            f"{pin_id!r} is not a pin id; "
            f"give at least the first {_FEWEST_PIN_ID_DIGITS} hex digits that `spike start` printed."
        )


def sha256(content: bytes) -> str:
    """Compute a SHA-256, in hex digits."""
    return hashlib.sha256(content).hexdigest()


def pinned_digest(contents: list[bytes], converts_line_ends: bool) -> str:
    """Compute one digest of the pinned test files.

    Where git converts line ends they do not count, since a stash or checkout rewrites them with no edit by anyone.
    """
    if converts_line_ends:
        contents = [content.replace(b"\r\n", b"\n") for content in contents]
    digests = [sha256(content) for content in contents]
    return digests[0] if len(digests) == 1 else sha256(" ".join(digests).encode())


def is_inside(path: str) -> bool:
    """Tell whether a relative path that was read from a file stays under the folder that it is joined to."""
    if path == ".":
        return True
    return "\0" not in path and _UNSAFE_PATH_PARTS.isdisjoint(path.lower().split("/"))


def is_object_id(text: str) -> bool:
    """Tell whether this is the full id of a git object."""
    return len(text) == _OBJECT_ID_DIGITS and _HEX_DIGITS.issuperset(text)


def _has_safe_paths(task: Task) -> bool:
    paths = [task.id, task.test_file, *task.test_files, task.folder, *task.empty_folders, *task.toolchain.source_roots]
    for exposed in task.exposed:
        way_up = "../" * exposed.count("../")  # it may lie beside the repository
        paths.append(exposed.removeprefix(way_up))
    for project in task.other_projects:
        paths += [project.folder, project.test_file]
    return all(is_inside(path) for path in paths)


def _has_valid_numbers(task: Task) -> bool:
    for name, (least, most) in RANGES.items():
        value = getattr(task.options, name)
        if value is not None and not least <= value <= most:
            return False
    return task.rules_version > 0


def _is_complete(pin: Pin) -> bool:
    """Tell whether a pin names its trees and, for a timed spike, has a test and some time."""
    task = pin.task
    if not (is_object_id(task.base) and is_object_id(task.ignored_files)):
        return False
    if task.has_clock:
        return pin.clock.seconds > 0 and bool(task.test)
    return is_object_id(task.reviewed_tree or "")


def _has_one_first_test(task: Task) -> bool:
    """Tell whether `test` and `test_file` agree with the first selector. A review's may be a doctest elsewhere."""
    first = task.selectors[0] if task.selectors else task.test_file
    return (first.startswith(task.test_file) or not task.pins_tests) and task.test in ("", first)


def _migrated(pin: Pin) -> Pin:
    """Keep the meaning of an older pin's globs: before version 3, a list with a `!` in it was read as git reads it."""
    if pin.task.rules_version >= 3:
        return pin
    layout = pin.task.layout
    lists = (layout.tests, layout.config, layout.source)
    verbatim = [globs for globs in lists if any(glob.startswith("!") for glob in globs)]
    return replace(pin, task=replace(pin.task, layout=replace(layout, verbatim=verbatim)))
