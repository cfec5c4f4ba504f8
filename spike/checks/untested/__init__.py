"""The edits beside a fix that no test asks for."""
