"""What Rust's error messages mean."""

from spike.languages.errors import Errors

ERRORS = Errors(
    # The compiler's codes from E0400 on are for names that do not resolve. E0599 is for a missing method.
    may_use_a_removed_name=("E04", "E0599"),
)
