"""Scripts that run in the project's own Python (3.8+, without spike): standard library only."""
