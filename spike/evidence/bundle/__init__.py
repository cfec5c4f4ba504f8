"""Reading and writing evidence."""
