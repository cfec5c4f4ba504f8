"""Argument parsing and terminal output. No logic."""
