"""How Python projects name and arrange their files."""

import posixpath
import re
from collections.abc import Callable, Collection

from spike.languages.conventions import Conventions
from spike.languages.python.package_description import without_description
from spike.languages.python.references import references

_SERVES_TESTS = r"test|helper|util|fixture|__init__"  # in the name of a module
_SIGN_OF_TESTS = r"""(?mx) ^\s*
    (?: (?:async\ )? def\ test
      | class\ Test
      | (?:import|from)\ (?:pytest|unittest)\b
    )"""


class PythonConventions(Conventions):
    """The conventions of Python's packaging tools, of pytest and of unittest."""

    manifests = ("pyproject.toml", "setup.py", "setup.cfg")
    manifests_with_dependencies = ("pyproject.toml", "setup.cfg")
    dependency_sections = (
        "project.dependencies",
        "project.optional-dependencies",
        "dependency-groups",
        "build-system",
        "tool.uv",
        "tool.poetry.dependencies",
        "tool.poetry.dev-dependencies",
        "tool.poetry.group",
        "tool.pdm.dev-dependencies",
        "options",
        "options.extras_require",
    )
    dependency_files = (
        r"(?:^|/)[\w.-]*(?:requirements|constraints)[\w./-]*\.(?:txt|in)$",  # also requirements/dev.txt
        r"(?:^|/)(?:Pipfile|setup\.py|environment\.ya?ml)$",
    )
    lock_files = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock")
    shared_config = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".coveragerc", ".python-version")

    no_code_files = (
        r"\.pyi$",
        r"(?:^|/)(?:py\.typed|MANIFEST\.in|noxfile\.py|tox\.ini|mypy\.ini|\.?ruff\.toml)$",
    )
    other_source_suffixes = (".pyx", ".pxd")
    compiled_suffixes = (".pyx", ".pxd")
    extension_suffixes = (".so", ".dylib")
    interpreters = ("python", "python3")
    leading_lines = (r"[ \t\f]*#.*?coding[:=]",)

    package_markers = ("__init__.py",)
    folder_stems = ("__init__", "__main__")

    test_declaration = r"(?:async )?def test"
    test_libraries = ("pytest", "unittest")
    own_test_file_names = r"test|check|spec"
    fixture_files = ("conftest.py",)
    tests_may_have_any_name = False
    location_keys = ("tool", "pytest", "ini_options", "pythonpath", "testpaths")

    cache_folders = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox")
    litter_globs = ("*.pyc", ".coverage", ".coverage.*")
    bytecode_suffixes = (".pyc",)
    bytecode_folders = ("__pycache__",)
    output_globs = (".eggs", "htmlcov", "*.whl")
    environment_folders = (".venv", "venv")
    bulky_caches = ("__pycache__", ".tox")
    run_caches = ("__pycache__",)
    environment_marks = ("pyvenv.cfg",)
    metadata_files = ("PKG-INFO", "METADATA")
    installed_path_marks = ("-packages/",)  # site-packages and dist-packages

    reaching_outside = r"\bhome\(|expanduser|\burlopen\b"
    reading_variables = r"environ"

    def workspace_members(self, read: Callable[[str], str]) -> list[str] | None:
        import tomllib  # which `spike verify` does not need

        workspace = tomllib.loads(read("pyproject.toml")).get("tool", {}).get("uv", {}).get("workspace")
        if workspace is None:
            return None
        return [*workspace.get("members", ()), *(f"!{glob}" for glob in workspace.get("exclude", ()))]

    def without_description(self, metadata: bytes) -> bytes:
        return without_description(metadata)

    def is_test_by_its_name(self, source: str) -> bool:
        """A class may inherit all of its tests."""
        return "class " in source

    def holds_only_tests(self, folder: str, files: Collection[str]) -> bool:
        """A package with code of its own does not, such as `mypkg/testing/` or a library named `spec`."""
        if f"{folder}/__init__.py" not in files:
            return True
        modules = [path for path in files if posixpath.dirname(path) == folder and path.endswith(".py")]
        return all(re.search(_SERVES_TESTS, posixpath.basename(module)) for module in modules)

    def holds_tests(self, source: str) -> bool:
        return bool(re.search(_SIGN_OF_TESTS, source))

    def references(self, path: str, source: str) -> set[str]:
        return references(path, source)


CONVENTIONS = PythonConventions()
