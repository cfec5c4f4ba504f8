"""One named function a rule."""
