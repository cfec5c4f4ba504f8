"""The test files that may reach a change, although a benchmark's suite leaves them out."""
