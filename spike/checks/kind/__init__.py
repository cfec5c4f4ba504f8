"""What kind of change a review judges, and what a change with no red test must show instead."""
