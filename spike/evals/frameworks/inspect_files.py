"""Copying an agent's files out of a sandbox of Inspect's, which is an eval framework."""

import os
import posixpath
import shlex

from inspect_ai.util import OutputLimitExceededError, sandbox

from spike import api
from spike.evals.frameworks.judging import folders_to_exclude
from spike.evals.trials.inputs import CaseInputs
from spike.model import limits
from spike.model.errors import USAGE

_SECONDS = 300
_PIECE_BYTES = 64 * limits.MIB  # Inspect reads no file of more than 100 MiB
_ERROR_TAIL = 1000  # how many of the last characters of stderr an error quotes
# tar exits with 1 if a file changed while it was read.
_PACK = """
set -e
pieces=$(mktemp -d)
echo "$pieces"
tar -czf "$pieces/all" {excludes} -C {folder} . || [ $? = 1 ]
cd "$pieces"
split -b {piece_bytes} all piece-
ls piece-*
"""


class Unreadable(Exception):
    """The agent's folder cannot be copied as it is now."""


async def require_own_folder(folder: str) -> None:
    """Refuse a folder that is the root of the sandbox, as `.` is in the default image of Inspect's `docker`."""
    working_folder = (await sandbox().exec(["sh", "-c", "pwd"])).stdout.strip()
    if not posixpath.normpath(posixpath.join(working_folder, folder)).strip("/"):
        message = f"{folder} is the sandbox's whole file system; give the scorer the project's own `folder`."
        raise api.CouldNotJudge(message, USAGE)


async def archive_of(folder: str, case: CaseInputs) -> bytes:
    """Pack the agent's files. Nothing here trusts the sandbox: whatever comes out of it is what gets judged."""
    excludes = shlex.join(f"--exclude={name}" for name in folders_to_exclude(case))
    script = _PACK.format(excludes=excludes, folder=shlex.quote(folder), piece_bytes=_PIECE_BYTES)
    try:
        packed = await sandbox().exec(["sh", "-c", script], timeout=_SECONDS, timeout_retry=False)
        pieces_folder, *pieces = packed.stdout.splitlines() or [""]
        try:
            if not packed.success:
                raise Unreadable(packed.stderr[-_ERROR_TAIL:].strip())
            if (len(pieces) - 1) * _PIECE_BYTES > limits.TREE_BYTES:
                raise Unreadable(f"the files are over the limit of {limits.TREE_IN_WORDS}")
            return b"".join([await sandbox().read_file(f"{pieces_folder}/{name}", text=False) for name in pieces])
        finally:
            await sandbox().exec(["sh", "-c", 'rm -f "$0"/all "$0"/piece-*; rmdir "$0"', pieces_folder or os.devnull])
    except (OSError, UnicodeError, OutputLimitExceededError) as error:
        raise Unreadable(str(error)) from None
