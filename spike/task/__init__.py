"""Preparing a task: its options, its tests, the proof that they fail, and the files that a change may not edit."""
