"""Finding a test's assertions and making them report: what the languages share."""
