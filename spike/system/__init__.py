"""Git, processes, clocks and files."""
