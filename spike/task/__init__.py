"""Preparing a task: its options, its protected files, its tests, and the proof that they are red."""
