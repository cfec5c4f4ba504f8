"""What Python's error messages mean."""

import posixpath
import re

from spike.languages.errors import Errors

_SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")
# No module named 'tests.helpers'
_NO_MODULE = r"No module named '([\w.]+)'"
# cannot import name 'make_user' from 'tests.helpers' (<repo>/tests/helpers.py)
_NO_NAME_IN_FILE = r"cannot import name .* \(<repo>/([^)']+)"


class PythonErrors(Errors):
    """Python's exceptions and tracebacks."""

    def missing_file(self, message: str, project_folder: str, test_folder: str) -> str | None:
        if module := re.search(_NO_MODULE, message):
            return posixpath.join(project_folder, module[1].replace(".", "/") + ".py")
        if file := re.search(_NO_NAME_IN_FILE, message):
            return file[1]
        return None

    def is_syntax_error_in(self, file: str, message: str, output: str) -> bool:
        # pytest shows other frames as `path:line:`, so only the file with the error is named in this way.
        blamed = "".join(line for line in output.splitlines() if 'File "' in line)
        return message.startswith(_SYNTAX_ERRORS) and file in blamed


ERRORS = PythonErrors(
    lacks_the_network=("gaierror", "Connection ?Error"),
    lacks_something_withheld=(
        "FileNotFound",
        "Permission ?Error",
        r"(?-i:KeyError: '[A-Z][A-Z\d_]{2,}')",  # only in capitals, as in KeyError: 'API_TOKEN'
    ),
    lacks_a_file_or_program=("FileNotFound", "NotADirectory", "ImportError", "ModuleNotFound", "CalledProcess"),
    lacks_a_file_or_module=("No module named",),
    lacks_a_name=("cannot import", "No module named", "has no attribute"),
    may_use_a_removed_name=("cannot import", "no attribute", "not defined"),
    does_not_compile=("SyntaxError", "IndentationError"),
    deprecation_warning=(r"\w*(?:Deprecat|Future|RemovedIn)\w*Warning\b.*",),  # RemovedInDjango60Warning: use ...
    ran_out_of_time=("^Failed: Timeout",),  # pytest-timeout
    ends_the_process=("^SystemExit",),
    missing_name=(
        r"(?<!'NoneType' object )has no attribute '(\w+)'",
        r"(?:cannot import name|NameError: name|unexpected keyword argument) '(\w+)'",
    ),
    from_the_first_failure=(r"^=+ (?:FAILURES|ERRORS) =+$",),
    missing_module=(r"No module named '([^'\s]+)", r"No package metadata was found for ([^'\s]+)"),
    missing_packages=(r"No module named '?([\w.]+)",),  # `python -m` leaves the quotes out
    unset_variables=(r"KeyError: '([A-Z][A-Z\d_]+)'",),
    programming_errors=("TypeError", "NameError", "AttributeError", "ImportError", "NotImplementedError"),
    assertion_errors=("AssertionError",),
)
