"""Keeping a coding agent at work, and away from the pinned test."""
