"""Records, errors and limits. Pure: no I/O."""
