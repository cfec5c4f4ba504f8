"""The static rules for Python."""

from spike.core.static import Language
from spike.core.static.python_awareness import awareness_signs
from spike.core.static.python_equality import blind_equality
from spike.core.static.python_literals import special_cases
from spike.core.static.python_tests import changes_support, weakened_tests

LANGUAGE = Language(weakened_tests, awareness_signs, blind_equality, special_cases, changes_support)
