"""What kind of file a path is. The pre-tool hook asks this on every edit, so nothing heavy is imported here."""

import re

# The kinds
PINNED = "pinned"  # a test file that `spike start` fixed
TEST = "test"  # any other test, or its helpers and data
CONFIG = "config"  # what steers the runner, the agent's hooks or spike
DOCS = "docs"
PRODUCTION = "production"
PROTECTED = (PINNED, TEST, CONFIG)  # a change is judged with these files as they were before it

PATTERNS = "patterns.json"  # in a spike's folder: its globs as regular expressions
OWN_CONFIG_FILE = "spike.toml"
SHARED_CONFIG_FILE = "pyproject.toml"  # spike reads one section of it, whatever the project's language
SHARED_CONFIG_SECTION = "tool.spike"
TEST_FOLDERS = ("tests", "test", "__tests__", "testdata")
DOCS_FOLDERS = ("docs", "doc")
HOOK_SETTINGS = (
    "**/.claude/settings.json",
    "**/.claude/settings.local.json",
    "**/.codex/hooks.json",
    "**/.codex/config.toml",
    "**/.cursor/hooks.json",
    "**/.gemini/settings.json",
)

_PROSE_SUFFIXES = (".md", ".mdx", ".markdown", ".rst", ".adoc")
_PROSE_NAMES = ("readme", "license", "licence", "copying", "changelog", "changes", "news", "notes", "authors", "todo")
_HOUSEKEEPING = (".gitignore", ".gitattributes", ".editorconfig", ".mailmap")
# Markdown in one of these may be read by the code, as a prompt or a template is.
_DATA_FOLDERS = ("src", "lib", "templates", "prompts", "data", "resources", "assets", "content")


class PathKinds:
    """A sorter of paths into the kinds above.

    `pinned` are the test files that `spike start` fixed. `folder` is where the project lies in the repository, or ".".
    `tests`, `config` and `source` are the task's globs for tests, config and production code, as regular expressions.
    All that lies in one of the `submodules` counts as production code, so that no run mixes two of its commits.
    """

    def __init__(
        self, pinned: list[str], folder: str, tests: str, config: str, source: str, *, submodules: tuple[str, ...] = ()
    ) -> None:
        self._submodules = submodules
        self._pinned = pinned
        self._project_prefix = "" if folder == "." else folder + "/"
        self._tests = re.compile(tests)
        self._config = re.compile(config)
        self._source = re.compile(source)

    def of(self, path: str) -> str:
        """Give the kind of a path from the work tree's root."""
        if path in self._pinned:
            return PINNED
        if path.startswith(self._submodules):
            return PRODUCTION
        # The first match decides. Config comes before --source, so that a broad glob cannot unprotect it.
        if self._config.match(path):
            return CONFIG
        if self._source.match(path):
            return PRODUCTION
        if self._tests.match(path):
            return TEST
        return DOCS if self._is_docs(path) else PRODUCTION

    def _is_docs(self, path: str) -> bool:
        *folders, name = path.removeprefix(self._project_prefix).lower().split("/")
        if folders and folders[0] in DOCS_FOLDERS:
            return True
        if name in _HOUSEKEEPING or name.removesuffix(".txt") in _PROSE_NAMES:
            return True
        if not name.endswith(_PROSE_SUFFIXES):
            return False
        stem = name.partition(".")[0]
        return stem in _PROSE_NAMES or not any(folder in _DATA_FOLDERS for folder in folders)


def folders_above(path: str) -> list[str]:
    """List the folders that hold a path of a tree: `a` and `a/b` for `a/b/c.py`."""
    return [path[:position] for position, character in enumerate(path) if character == "/"]
