"""A Python package's metadata, whose description often holds its changelog."""

import re

FILE_NAMES = ("PKG-INFO", "METADATA")
# It is all that follows the headers or, in older forms, a header with indented lines.
_DESCRIPTION = rb"(?m)^Description:.*\n(?:[ \t].*\n)*|^\r?\n[\s\S]*"


def without_description(metadata: bytes) -> bytes:
    return re.sub(_DESCRIPTION, b"", metadata)
