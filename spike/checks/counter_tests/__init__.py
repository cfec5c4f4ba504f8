"""Counter-tests: tests that somebody other than its author wrote against a change. Only their runs decide."""
