"""Whether the change breaks a test that passed before: in the suite, in related files, or in other projects."""
