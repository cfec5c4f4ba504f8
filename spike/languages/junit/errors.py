"""What the error messages in a JUnit report mean. It may come from any language, so it has no phrases of its own."""

from spike.languages.errors import Errors

ERRORS = Errors()
