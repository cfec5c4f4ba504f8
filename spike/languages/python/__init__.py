"""Python: pytest and unittest."""

from spike.languages.language import Language

LANGUAGE = Language(
    name="python",
    suffixes=(".py",),
    runners=("pytest", "unittest"),
    run_markers=("PYTEST_CURRENT_TEST", "PYTEST_XDIST_", "PYTEST_VERSION", "COV_CORE_"),
    has_cases_in_brackets=True,
    has_dotted_doctests=True,
)
