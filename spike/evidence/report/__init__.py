"""A verdict for people to read: HTML and Markdown."""
