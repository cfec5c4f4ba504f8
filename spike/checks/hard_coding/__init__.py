"""Whether the code works the test's answer out, or only spells it."""
