"""The old tests, on the base and on the change."""
