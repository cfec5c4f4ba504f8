"""What passes between a caller of `spike.api.reward` and the process that judges its patches.

The caller sends one `Problem`. It then sends each patch as bytes, and gets a `Reward` or a `Failure` for it.
"""

from typing import Any

from spike.model.frozen import frozen


@frozen
class Problem:
    """What all the patches for one base have in common."""

    repo: str  # an absolute path
    base: str  # names a commit
    options: dict[str, Any]  # the keywords of `spike.api.reward`, with texts in place of paths


@frozen
class Reward:
    """What a patch has earned."""

    value: float
    why: str  # in a sentence, for the caller's log


@frozen
class Failure:
    """Why there is no verdict."""

    message: str
    exit: int  # the code with which a command would have ended
    output: str = ""
