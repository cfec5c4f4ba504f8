"""Turning what a language's reader saw in the source into a finding.

A sign is a sentence about one thing that was seen. A certain sign fires the rule, and a suspect one only warns.
"""

from spike.judge.finding import Finding, finding_from, not_checked
from spike.languages.syntax.readers import Observations
from spike.model.text import listing


def finding_from_signs(signs: Observations) -> Finding:
    """Report the signs. If there are none, the rule is clear only if all the changed code could be read."""
    if signs.unread and not (signs.certain or signs.suspect):
        return not_checked(f"spike cannot read the code in {listing(signs.unread)}")
    return finding_from(signs.certain, signs.suspect)
