"""The heart of a verdict: the task's test fails on the base, and passes every time on the change."""
