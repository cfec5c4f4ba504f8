"""How Go projects name and arrange their files."""

from collections.abc import Collection

from spike.languages.conventions import Conventions
from spike.languages.go import LANGUAGE


class GoConventions(Conventions):
    """The conventions of the `go` command."""

    manifests = ("go.mod",)
    manifest_rank = 1
    project_name_key = "module "
    dependency_files = (r"(?:^|/)go\.(?:mod|sum)$",)
    comment_prefixes = (("//", LANGUAGE.suffixes),)
    folder_is_the_module = True
    test_data_folders = ("testdata",)

    reaching_outside = r"HomeDir"

    def holds_only_tests(self, folder: str, files: Collection[str]) -> bool:
        """Go's tests lie beside the code that they test."""
        return False


CONVENTIONS = GoConventions()
