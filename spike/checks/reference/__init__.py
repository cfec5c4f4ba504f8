"""How a change compares with a solution that is known to be right."""
