"""The timed spike: its state and log, and the commands that work on them."""
