"""The hooks that keep a coding agent at work, and away from the pinned test.

A hook is a command that an agent runs before each tool call, or when it wants to stop. The pinned test is the one that
`spike start` fixed before the work.
"""
