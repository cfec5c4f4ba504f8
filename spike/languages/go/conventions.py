"""How Go projects name and arrange their files."""

import re
from collections.abc import Callable, Collection

from spike.languages.conventions import Conventions, path_beside
from spike.languages.go import LANGUAGE

_IMPORTS = r"(?m)^import\s*(\([^)]*|.*)"  # `import "a"`, or a list in brackets
_USES = r"(?m)^use\s*(\([^)]*|.*)"  # in go.work: `use ./a`, or a list in brackets
_QUOTED = r'["`]([^"`\n]+)["`]'


class GoConventions(Conventions):
    """The conventions of the `go` command."""

    manifests = ("go.mod",)
    manifest_rank = 1
    project_name_key = "module "
    dependency_files = (r"(?:^|/)go\.(?:mod|sum|work|work\.sum)$",)
    comment_prefixes = (("//", LANGUAGE.suffixes),)
    folder_is_the_module = True
    test_data_folders = ("testdata",)

    reaching_outside = r"HomeDir"

    def workspace_members(self, read: Callable[[str], str]) -> list[str] | None:
        uses = re.findall(_USES, re.sub(r"//.*", "", read("go.work")))
        return re.findall(r'[^\s("`]+', " ".join(uses))

    def holds_only_tests(self, folder: str, files: Collection[str]) -> bool:
        """Go's tests lie beside the code that they test."""
        return False

    def holds_tests(self, source: str) -> bool:
        return '"testing"' in source

    def module_path(self, path: str) -> str | None:
        return None if path.endswith("_test.go") else super().module_path(path)

    def references(self, path: str, source: str) -> set[str]:
        """A file is built with the others in its folder. An import ends in a folder's path, after the module's name."""
        found = {path_beside(path, ".")}
        for imported in re.findall(_QUOTED, "\n".join(re.findall(_IMPORTS, source))):
            parts = imported.split("/")
            found.update("/".join(parts[start:]) for start in range(1, len(parts)))
        return found


CONVENTIONS = GoConventions()
