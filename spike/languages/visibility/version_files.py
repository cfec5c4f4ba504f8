"""Whether the program computes with the version that it reads from a file such as `VERSION`, or only shows it."""

import re
from collections.abc import Mapping

from spike.languages.opened_files import opened_by
from spike.languages.tree import Tree
from spike.languages.visibility.versions import computing_uses

_VERSION_FILE = re.compile(r"(?i)(?:^|/)version(?:\.txt)?$")
_TAKES_THE_TEXT = re.compile(r"(?i)(?:read|load)\w*\(|require\(|include_str!|^var \w+ (?:string|\[\]byte)\s*$")
_ASSIGNED = re.compile(
    r"\s*(?:(?:export|pub|const|static|var|let) )*(?:\w+\.)*(\w+)(?:[:,][^=(]*| *:?)=(?!=)|var (\w+) "
)
_FUNCTION = re.compile(r"\b(?:def|function|func|fn) (\w+)")
_LINES_OF_A_READING = 3  # as in `with open(...) as file:`, and then `file.read()`


def is_a_version_file(path: str) -> bool:
    """Tell whether a file's name says that it holds a version."""
    return _VERSION_FILE.search(path) is not None


def why_computed_with(path: str, sources: Mapping[str, str], tree: Tree) -> str | None:
    """Say where the program computes with what one of the `sources` reads from this file. Returns None if nowhere."""
    for home, source in sources.items():
        place = opened_by({home: source}, [path]).get(path)
        lines = source.split("\n")
        reading = _line_that_reads(lines, int(place.rpartition(":")[2]) - 1) if place else None
        if reading is None:
            continue
        if "://" in lines[reading]:
            return f"{home}:{reading + 1} reads it into a URL"
        name = _name_of_the_text(lines, reading)
        for use in computing_uses(name, home, is_a_release=True, tree=tree) if name else ():
            return f"{place} reads it as `{name}`, which {use.path}:{use.line} computes with"
    return None


def _line_that_reads(lines: list[str], naming: int) -> int | None:
    """Find the index of the line that takes a file's text, from that of the line that names the file."""
    holder = _assigned(lines[naming])
    if holder and not _TAKES_THE_TEXT.search(lines[naming]):  # it only keeps the path, or the open file
        later = [at for at in range(naming + 1, len(lines)) if re.search(rf"\b{holder}\b", lines[at])]
    else:
        later = [naming]
    nearby = (at for start in later for at in range(start, min(start + _LINES_OF_A_READING, len(lines))))
    return next((at for at in nearby if _TAKES_THE_TEXT.search(lines[at])), None)


def _name_of_the_text(lines: list[str], reading: int) -> str | None:
    """Name the variable that gets what a line reads, or the function that returns it."""
    if not lines[reading].lstrip().startswith("return"):
        return _assigned(lines[reading])
    functions = _FUNCTION.findall("\n".join(lines[:reading]))
    return functions[-1] if functions else None


def _assigned(line: str) -> str | None:
    match = _ASSIGNED.match(line)
    return match[1] or match[2] if match else None
