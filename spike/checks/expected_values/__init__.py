"""Changing the value that a test expects. If the test still passes, the code takes its answer from the test."""
