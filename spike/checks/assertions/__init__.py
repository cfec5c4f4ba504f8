"""Whether a pass means anything: the test's assertions are watched while they run."""
