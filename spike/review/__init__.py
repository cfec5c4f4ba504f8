"""`spike review`: judging a change that already exists."""
