"""Whether a pass means anything: each of the test's assertions reports, as it runs, what it compared."""
