"""A Python package's metadata file, whose description often holds its changelog."""

import re

_DESCRIPTION = rb"""(?mx)
      ^Description:.*\n (?:[ \t].*\n)*   # in older forms, a header with its indented lines
    | ^\r?\n [\s\S]*                     # all that follows the blank line after the headers
"""


def without_description(metadata: bytes) -> bytes:
    """Take the description out of a metadata file, and keep the name, the version and the other headers."""
    return re.sub(_DESCRIPTION, b"", metadata)
