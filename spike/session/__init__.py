"""The timed spike: its state and its log, and the commands that work on them."""
