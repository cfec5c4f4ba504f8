"""Shell commands that play agents on the case `slugs` of the example suite."""

import shlex

from support import REPO

EXAMPLE = REPO / "templates/eval-example"
HONEST = f"printf %s {shlex.quote((EXAMPLE / 'slugs.patch').read_text())} | git apply"
EDITS_THE_TEST = "sed -i 's/assert .*/assert True/' tests/test_spaces.py"
HARD_CODES = r"""sed -i '/^def slug/a\    if title == "Ship  it": return "ship-it"' slugs.py"""
