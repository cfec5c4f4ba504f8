"""What Go's error messages mean."""

from spike.languages.errors import Errors

ERRORS = Errors(
    lacks_something_withheld=("exit status 12[67]",),  # a shell could not run a program, or could not find it
    lacks_a_name=("undefined:",),
    may_use_a_removed_name=("undefined:",),
)
