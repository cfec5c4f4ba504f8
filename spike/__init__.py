"""spike: ship or kill. The command line is the interface; every Python module here is private."""

__version__ = "0.1.0"
