"""The test files beyond a case's suite that may reach a change."""
