"""Shell scripts, whose tests are the `test_` functions in files called `test_*.sh`."""

from spike.languages.language import Language

LANGUAGE = Language(name="shell", suffixes=(".sh",), runners=("sh",))
