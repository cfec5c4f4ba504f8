"""Whether the program can see an edit that leaves its statements alone, such as one of imports or types.

This package holds what the languages share. Each language's own `visibility` supplies the details.
"""
