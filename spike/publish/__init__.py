"""Publishing a pin or a verdict, as a comment on a tracker's issue or as a git tag.

The pin is what `spike start` fixes before the work: the tests, the base, the options and the deadline.
"""
