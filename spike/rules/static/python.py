"""The static rules for Python."""

from spike.rules.static import Language
from spike.rules.static.python_awareness import awareness_signs
from spike.rules.static.python_equality import blind_equality
from spike.rules.static.python_tests import changes_support, weakened_tests

LANGUAGE = Language(weakened_tests, awareness_signs, blind_equality, changes_support)
