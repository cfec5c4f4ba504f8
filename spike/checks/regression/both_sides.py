"""The tests that fail on the base, the code before the change, and on the change too.

They are excused unless the change asks for other packages. Both sides run with those that are installed, so then the
base's failure may be the change's doing.
"""

from spike.checks.dependencies.changed import changes_packages
from spike.checks.kind.files import files_by_kind
from spike.checks.suite.old_failures import failing_on_both_sides
from spike.judge.facts import Facts
from spike.judge.finding import Finding, clear, fired
from spike.languages import errors
from spike.model.text import agreeing, listing


def failures_on_both_sides(facts: Facts, may_be_uninstalled: bool = False) -> Finding:
    """Fire if the packages changed and any test fails on both sides. Otherwise be clear, and name those tests.

    In a project that `may_be_uninstalled`, a test may lack a package that the change has nothing to do with.
    """
    failing = failing_on_both_sides(facts)
    blamed = list(failing.values()) if changes_packages(facts) else []
    if may_be_uninstalled:
        blamed = [why for why in blamed if not _lacks_an_unchanged_package(facts, why)]
    if blamed:
        return fired(
            f"the dependencies changed, and with these packages {listing(blamed, separator='; ')}",
            "Make these tests pass with the new dependencies.",
        )
    return clear(f"{listing(failing)} {agreeing(len(failing), 'fails', 'fail')} on the base too" if failing else "")


def _lacks_an_unchanged_package(facts: Facts, why: str) -> bool:
    """Tell whether a failure is for want of a package that no changed line of the dependencies names."""
    lines: set[bytes] = set()
    for change in files_by_kind(facts).get("dependencies", []):
        lines |= set((change.old or b"").splitlines()) ^ set((change.new or b"").splitlines())
        # A lock file gives the version on the line below the name.
        new_lines = (change.new or b"").splitlines()
        lines |= {line for hunk in change.hunks for line in new_lines[max(hunk.new.start - 2, 0) : hunk.new.start]}
    changed = b"\n".join(lines).decode(errors="replace").lower().replace("-", "_")
    missing = {name.partition(".")[0].lower().replace("-", "_") for name in errors.missing_packages(why)}
    return bool(missing) and not any(name in changed for name in missing)
