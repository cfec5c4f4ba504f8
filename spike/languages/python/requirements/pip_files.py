"""Reading pip's files of requirements and constraints, with those that they include."""

import posixpath
import re
from dataclasses import replace

from spike.languages.python.requirements.notation import Entry, entries_from
from spike.languages.requirements import ReadFile

_COMMENT = r"(?:^|\s)#.*"
_OPTIONS_AT_THE_END = r"\s--\w.*"  # as in `attrs==23.1 --hash=sha256:...`
_INCLUSION = r"""(?P<option>-r|-c|--requirement|--constraint)[\s=]*["']?(?P<file>[^"']+)"""  # `-r base.txt`
_ARCHIVES = (".whl", ".zip", ".tar.gz")  # the name of such a file would pass for that of a package
# A file lists what the code itself needs if its name has no other words than these.
_RUN_TIME_WORDS = {"requirements", "base", "common", "core", "default", "lock", "main", "prod", "production", "runtime"}


def entries_of_pip_file(path: str, read: ReadFile) -> list[Entry]:
    """List what a file such as `requirements.txt` asks for."""
    stem = posixpath.splitext(posixpath.basename(path))[0]
    is_for_run_time = _RUN_TIME_WORDS.issuperset(re.findall(r"[a-z]+", stem.lower()))
    return _entries_with_inclusions(path, read, is_for_run_time, including=())


def _entries_with_inclusions(
    path: str, read: ReadFile, is_for_run_time: bool, including: tuple[str, ...]
) -> list[Entry]:
    """List a file's entries. `including` are the files that led to this one."""
    if path in including:
        return []
    entries = []
    for line in _logical_lines(read(path)):
        if inclusion := re.match(_INCLUSION, line):
            included = posixpath.normpath(posixpath.join(posixpath.dirname(path), inclusion["file"]))
            installs = inclusion["option"] in ("-r", "--requirement")
            entries += _entries_with_inclusions(included, read, is_for_run_time and installs, (*including, path))
        elif "@" in line or not line.endswith(_ARCHIVES):
            requirement = re.sub(_OPTIONS_AT_THE_END, "", line)
            entries += [replace(entry, file=path) for entry in entries_from([requirement], is_for_run_time)]
    return entries


def _logical_lines(text: str) -> list[str]:
    """Drop the comments, and join each line that ends in a backslash to the next."""
    without_comments = "\n".join(re.sub(_COMMENT, "", line) for line in text.splitlines())
    return [line.strip() for line in without_comments.replace("\\\n", " ").splitlines()]
