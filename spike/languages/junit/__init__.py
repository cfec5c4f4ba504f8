"""Any other language, through a command that writes JUnit XML."""

from spike.languages.language import Language

LANGUAGE = Language(name="junit", suffixes=(), runners=("junit",))
