"""What the checks ask of a language whose tests they watch, or give other inputs."""


class Watching:
    """One language's way of seeing what its tests give and assert."""
