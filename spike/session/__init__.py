"""The timed spike: its state and its log, and the commands that work on them.

A spike is a timed piece of work, from `spike start` to its verdict.
"""
