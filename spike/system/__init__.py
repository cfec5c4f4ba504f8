"""Processes, files and clocks."""
