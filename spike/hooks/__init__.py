"""The hooks that keep a coding agent at work, and away from the pinned test."""
