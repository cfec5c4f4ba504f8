"""The gaps in the evidence that several checks can meet, so that all word them alike. This is no check itself.

Code or input that spike made up runs *confined*, which means in a sandbox.
"""

from spike.judge.observation import Inconclusive
from spike.model.text import one_line

_LONGEST_FAILURE = 200


def no_sandbox(reason: str) -> Inconclusive:
    """Describe a machine on which nothing can confine code, for this reason."""
    return Inconclusive(
        f"nothing can confine code here ({reason})",
        "judge it on Linux 6.2 or later with Landlock, or with bubblewrap; a container will do",
    )


def fails_when_confined(failure: str) -> Inconclusive:
    """Describe tests that pass as the user runs them, but fail like this in a sandbox."""
    return Inconclusive(
        f"the tests do not pass when they are confined ({one_line(failure, _LONGEST_FAILURE)})",
        "give confined tests a server with --allow-host localhost:PORT, or a socket or a file to read with "
        "--expose PATH; what they write must lie in the project or under $TMPDIR",
    )


def out_of_time(what: str) -> Inconclusive:
    """Describe runs that were ended by a time limit. `what` names them, as in "the related tests"."""
    return Inconclusive(f"{what} did not end in time", "judge it on an idle machine, or with a longer --timeout")
