"""Turning what a language's reader saw in the source into a finding.

A sign is a sentence about one thing that was seen. A certain sign fires the rule, and a suspect one only warns.
"""

from spike.checks.changed_code import unread_code, unread_production_files
from spike.judge.facts import Facts
from spike.judge.finding import Finding, finding_from, not_checked
from spike.languages.syntax.readers import Observations
from spike.model.text import listing


def finding_from_signs(facts: Facts, signs: Observations) -> Finding:
    """Report the signs. If there are none, the rule is clear only if all the changed code could be read."""
    finding = finding_from(signs.certain, signs.suspect)
    unread = [*signs.unread, *(file.path for file in unread_production_files(facts))]
    if unread and finding.level == "clear":
        finding = not_checked(f"spike cannot read the code in {listing(unread)}")
    return finding.lacking(*unread_code(facts))
