"""Tests that a table makes, and which new row stands in an old one's place."""

from spike.languages.python.parametrized import matching_cases, sibling_cases

__all__ = ["matching_cases", "sibling_cases"]
