"""What the languages' error messages mean."""

# How a test fails for want of something that a sandbox withholds.
WITHHELD = (
    r"(?i:FileNotFound|ENOENT|No such file|not found|not on PATH|Permission ?(?:Error|denied)|EACCES|Read-only file"
    r"|EROFS|exit status 12[67]|unreachable|name resolution|gaierror|\bENOTFOUND|EAI_AGAIN"
    r"|Connection ?(?:Error|refused)|ECONNREFUSED|<home>|~/|\bhome\b)|KeyError: '[A-Z][A-Z\d_]{2,}'"
)


class Errors:
    """One language's error messages."""
