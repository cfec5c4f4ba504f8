"""What is kept on disk: the open spike, its log and the evidence bundle."""
