"""Publishing a pin or a verdict, as a comment on a tracker's issue or as a git tag."""
