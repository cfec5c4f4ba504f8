"""Putting a pin or a verdict on a tracker's issue or a git tag."""
