"""One file a command. Each returns values and prints nothing."""
