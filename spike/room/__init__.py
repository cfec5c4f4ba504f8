"""Building a clean room and running in it."""
