"""The names that Python's import statements bind."""

import sys
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.python.parsing import code_parts
from spike.languages.syntax.trees import code, field_text

IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
# Those that only some versions of Python have are spelt out, so that spike's own version makes no difference.
_IN_SOME_VERSIONS = """aifc annotationlib asynchat asyncore audioop cgi cgitb chunk compression concurrent crypt
    distutils imghdr imp lib2to3 mailcap msilib nis nntplib ossaudiodev pipes smtpd sndhdr spwd sunau telnetlib uu
    xdrlib typing_extensions"""
_STANDARD_MODULES = sys.stdlib_module_names | frozenset(_IN_SOME_VERSIONS.split())


class Import(NamedTuple):
    """One name that an import statement binds."""

    name: str
    module: str  # what stands after `from`; empty for a plain `import`
    imported: str  # what stands after `import`

    @property
    def dotted(self) -> str:
        """The whole name of what is imported, such as `os.path` or `..rules.limit`."""
        separator = "" if self.module.endswith(".") or not self.module else "."
        return self.module + separator + self.imported

    @property
    def bound(self) -> str:
        """The whole name of what `name` stands for. After `import os.path` that is `os`."""
        binds_the_package = not self.module and self.imported.startswith(self.name + ".")
        return self.name if binds_the_package else self.dotted


def imports_of(statement: Node) -> list[Import]:
    """List the names that an import statement binds."""
    if any(part.type == "wildcard_import" for part in code_parts(statement)):
        return [Import("*", _module_of(statement), "*")]
    imports = []
    for entry in statement.children_by_field_name("name"):
        imported = code(entry.child_by_field_name("name") or entry)
        name = field_text(entry, "alias") or imported.partition(".")[0]
        imports.append(Import(name, _module_of(statement), imported))
    return imports


def is_standard(dotted: str) -> bool:
    """Tell whether a name lies in the standard library, or in its backport `typing_extensions`."""
    return dotted.partition(".")[0] in _STANDARD_MODULES


def _module_of(statement: Node) -> str:
    if statement.type == "future_import_statement":
        return "__future__"
    return code(statement.child_by_field_name("module_name"))
