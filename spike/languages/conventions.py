"""How a language's projects name and arrange their files."""


class Conventions:
    """One language's conventions."""
