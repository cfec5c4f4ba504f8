"""What a check is, the list of them, and the two loops over it: `examine` and `judge`."""
