"""The other tests that a change adds, edits or deletes."""
