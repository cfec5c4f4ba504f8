"""What the error messages of Node, TypeScript and the bundlers mean."""

import posixpath
import re

from spike.languages.errors import Errors

# Cannot find module '<repo>/test/helpers.js'
_NO_FILE_IN_TREE = r"Cannot find module '<repo>/([^)']+)"
# Cannot find module './helpers', or Vite's: Failed to load url ../helpers, Failed to resolve import "./helpers"
_NO_RELATIVE_FILE = r"""(?:Cannot find module|load url|resolve import) ['"]?(\.\.?/[^\s'"]+)"""
_NOT_EXPORTED = ("not a function", "not a constructor", "export named")


class JavaScriptErrors(Errors):
    """JavaScript's exceptions, and the codes that Node gives to the system's errors."""

    def missing_file(self, message: str, project_folder: str, test_folder: str) -> str | None:
        if file := re.search(_NO_FILE_IN_TREE, message):
            return file[1]
        if relative := re.search(_NO_RELATIVE_FILE, message):
            return posixpath.join(test_folder, relative[1])
        return None


ERRORS = JavaScriptErrors(
    lacks_the_network=(r"\bENOTFOUND", "EAI_AGAIN", "ECONNREFUSED"),
    lacks_something_withheld=("ENOENT", "EACCES", "EROFS"),
    lacks_a_file_or_program=("ENOENT", "Cannot find"),
    lacks_a_file_or_module=("ENOENT", "Cannot find"),
    lacks_a_name=_NOT_EXPORTED,
    may_use_a_removed_name=(*_NOT_EXPORTED, "not defined"),
    does_not_compile=("SyntaxError", r"\bTS\d{4}\b", "Transform failed"),
    ran_out_of_time=("Exceeded timeout of", "[Tt]est timed out", "Promise resolution is still pending"),
    ends_the_process=(r"process\.exit (?:unexpectedly )?called",),
    missing_name=(r"(\w+)\)? is not (?:a function|a constructor|defined)",),
    missing_module=(r"Cannot find (?:module|package) '([^'\s]+)",),
    missing_packages=(r"Cannot find (?:module|package) '([^'./][^']*)'",),  # a path begins with a dot or a slash
    programming_errors=("TypeError", "ReferenceError"),
    assertion_errors=("AssertionError",),
)
