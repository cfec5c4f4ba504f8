"""Whether a change asks for other packages, so that the base does not run with its own."""

from spike.checks.kind.files import files_by_kind
from spike.judge.facts import Facts


def changes_packages(facts: Facts) -> bool:
    """Tell whether a lock file or a list of dependencies changed. A submodule is none: each side has its own."""
    return any(not change.is_submodule for change in files_by_kind(facts).get("dependencies", []))
