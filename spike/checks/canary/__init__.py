"""Whether the runner can still fail a test: spike adds some that must fail."""
