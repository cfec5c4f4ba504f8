"""Python: pytest and unittest."""

from spike.languages.language import Language

LANGUAGE = Language(
    name="python",
    suffixes=(".py",),
    runners={"pytest": "pytest", "unittest": "unittest"},
    has_cases_in_brackets=True,
)
