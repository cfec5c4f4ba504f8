"""spike: ship or kill. The command line and `spike.api` are the interface; every other module is private."""

__version__ = "0.2.0"
