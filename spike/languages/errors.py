"""What the error messages of a failing test mean.

Each function here asks every language, since a test may run a program that is written in another.
"""

import re
from collections.abc import Iterable
from functools import cache

from spike.languages import LANGUAGES
from spike.model.frozen import frozen
from spike.model.text import last_lines, one_line

Phrases = tuple[str, ...]  # regular expressions, of which any one will do

# The operating system's own words, which every language passes on.
_NO_SUCH_FILE = "No such file"
_NO_NETWORK = ("unreachable", "name resolution", "Connection ?refused")
_NO_ACCESS = (_NO_SUCH_FILE, "not found", "not on PATH", "Permission ?denied", "Read-only file")
_IN_THE_HOME_FOLDER = ("<home>", "~/", r"\bhome\b")
# Lines that say why a program ended badly, the most telling first.
_CAUSES_OF_AN_EXIT = (
    r"(?i)^.*\bcoverage\b.*\b(?:not reached|not met|does not meet|less than)\b.*",
    r"(?i)^(?:fatal\b|panic:|segmentation fault).*",
    r"^[\w.]*(?:Error|Exception|Warning|Exit)\b.*:.*",  # pytest.PytestUnraisableExceptionWarning: ...
    r"(?i)^\W*(?:error|fail)\b.*",
)
_LINES_WITH_THE_CAUSE = 40


@frozen
class Errors:
    """One language's error messages. Each set of phrases serves the function of the same name in this module."""

    # These phrases are searched for in a message. The first three sets ignore case.
    lacks_the_network: Phrases = ()
    lacks_something_withheld: Phrases = ()
    lacks_a_file_or_program: Phrases = ()

    lacks_a_file_or_module: Phrases = ()
    lacks_a_name: Phrases = ()
    may_use_a_removed_name: Phrases = ()
    does_not_compile: Phrases = ()
    deprecation_warning: Phrases = ()
    ran_out_of_time: Phrases = ()
    ends_the_process: Phrases = ()
    from_the_first_failure: Phrases = ()  # the line at which a runner's output turns to the failures

    # Each of these has one group, which holds the name.
    missing_name: Phrases = ()
    missing_module: Phrases = ()
    missing_packages: Phrases = ()
    unset_variables: Phrases = ()

    # These are the names of exceptions.
    programming_errors: tuple[str, ...] = ()  # those that no code raises to refuse its input
    assertion_errors: tuple[str, ...] = ()  # those that a failed assertion raises

    def missing_file(self, message: str, project_folder: str, test_folder: str) -> str | None:
        """Work out which file an import could not find."""
        return None

    def is_syntax_error_in(self, file: str, message: str, output: str) -> bool:
        """Tell whether this very file does not parse."""
        return False


ERRORS = Errors()  # for a language without an `errors.py`


def lacks_the_network(message: str) -> bool:
    """Tell whether a test failed because it could not reach a server."""
    phrases = [phrase for errors in _all_errors() for phrase in errors.lacks_the_network]
    return _search([*_NO_NETWORK, *phrases], message, re.IGNORECASE) is not None


def lacks_something_withheld(message: str) -> bool:
    """Tell whether a test may have failed for want of a file, a server or a variable, which a sandbox withholds."""
    phrases = [phrase for errors in _all_errors() for phrase in errors.lacks_something_withheld]
    if _search([*_NO_ACCESS, *_IN_THE_HOME_FOLDER, *phrases], message, re.IGNORECASE):
        return True
    return lacks_the_network(message)


def lacks_a_file_or_program(message: str) -> bool:
    """Tell whether a test could not open a file, import something or run a program."""
    phrases = [phrase for errors in _all_errors() for phrase in errors.lacks_a_file_or_program]
    return _search([_NO_SUCH_FILE, *phrases], message, re.IGNORECASE) is not None


def lacks_a_file_or_module(message: str) -> bool:
    """Tell whether a message says outright that a file or a whole module is not there."""
    phrases = [phrase for errors in _all_errors() for phrase in errors.lacks_a_file_or_module]
    return _search([_NO_SUCH_FILE, *phrases], message) is not None


def lacks_a_name(message: str) -> bool:
    """Tell whether a test asked for a module, function or attribute that the code does not offer."""
    phrases = [phrase for errors in _all_errors() for phrase in errors.lacks_a_name]
    return _search(phrases, message) is not None


def lacks_a_name_that_it_spells(message: str, source: str) -> bool:
    """Tell whether the test with this source failed because a name that it asks for itself is not there."""
    phrases = [phrase for errors in _all_errors() for phrase in errors.missing_name]
    return any(re.search(rf"\b{re.escape(name)}\b", source) for name in _names(phrases, message))


def ran_out_of_time(message: str) -> bool:
    """Tell whether the runner itself gave up waiting for a test."""
    phrases = [phrase for errors in _all_errors() for phrase in errors.ran_out_of_time]
    return _search(phrases, message) is not None


def ends_the_process(message: str) -> bool:
    """Tell whether a test tried to end the process, and the runner caught that."""
    phrases = [phrase for errors in _all_errors() for phrase in errors.ends_the_process]
    return _search(phrases, message) is not None


def may_use_a_removed_name(message: str) -> bool:
    """Tell whether a test fails as it would if a definition that it uses had been removed."""
    phrases = [phrase for errors in _all_errors() for phrase in errors.may_use_a_removed_name]
    return _search(phrases, message) is not None


def does_not_compile(message: str) -> bool:
    """Tell whether a script did not load because of how it is written, rather than because of what it does."""
    phrases = [phrase for errors in _all_errors() for phrase in errors.does_not_compile]
    return _search(phrases, message) is not None


def is_syntax_error_in(file: str, message: str, output: str) -> bool:
    """Tell whether `file` itself does not parse, rather than one that it imports. `output` ends with the traceback."""
    return any(errors.is_syntax_error_in(file, message, output) for errors in _all_errors())


def is_programming_error(exception: str) -> bool:
    """Tell whether an exception of this name means that code crashed, rather than refused its input on purpose."""
    return any(exception in errors.programming_errors for errors in _all_errors())


def kind_of_failure(message: str) -> str:
    """Take a failure's first word, since the rest may hold values that differ from run to run.

    A failed assertion is always `assert`, whether or not the runner names the exception.
    """
    kind = re.split(r"\W", message)[0]
    for errors in _all_errors():
        for exception in errors.assertion_errors:
            kind = kind.replace(exception, "assert")
    return kind


def deprecation_warning(message: str) -> str | None:
    """Find the warning of deprecation for which a test failed, from its name to the end of its line."""
    phrases = [phrase for errors in _all_errors() for phrase in errors.deprecation_warning]
    warning = _search(phrases, message)
    return warning[0] if warning else None


def missing_module(message: str) -> str | None:
    """Find the first module that could not be imported, be it a package or a path such as `./helper`."""
    phrases = [phrase for errors in _all_errors() for phrase in errors.missing_module]
    names = _names(phrases, message)
    return names[0] if names else None


def missing_packages(text: str) -> set[str]:
    """Find every module that could not be imported by its name. Those imported by a path are left out."""
    phrases = [phrase for errors in _all_errors() for phrase in errors.missing_packages]
    return set(_names(phrases, text))


def missing_file(message: str, project_folder: str, test_folder: str) -> str | None:
    """Work out which file an import could not find. The folders and the path, not yet normalised, are from the root."""
    for errors in _all_errors():
        if path := errors.missing_file(message, project_folder, test_folder):
            return path
    return None


def unset_variables(text: str) -> set[str]:
    """Find the names that look like environment variables which a test read, and which were not set."""
    phrases = [phrase for errors in _all_errors() for phrase in errors.unset_variables]
    return set(_names(phrases, text))


def from_the_first_failure(output: str) -> str:
    """Drop what a runner prints before its first failure, such as its plugins and its progress."""
    phrases = [phrase for errors in _all_errors() for phrase in errors.from_the_first_failure]
    heading = _search(phrases, output, re.MULTILINE)
    return output[heading.start() :] if heading else output


def cause_of_exit(output: bytes) -> str:
    """Quote the line near the end of a run's output that best says why it failed, or else its last line."""
    ending = last_lines(output, _LINES_WITH_THE_CAUSE)
    for pattern in _CAUSES_OF_AN_EXIT:
        if lines := re.findall(pattern, ending, re.MULTILINE):
            return one_line(lines[-1])
    return one_line(last_lines(output, 1))


@cache
def _all_errors() -> list[Errors]:
    return [language.errors for language in LANGUAGES]


def _search(phrases: Iterable[str], text: str, flags: int = 0) -> re.Match[str] | None:
    return re.search("|".join(phrases), text, flags)


def _names(phrases: Iterable[str], text: str) -> list[str]:
    """List what the phrases' groups match, in the order of the text."""
    return ["".join(match.groups("")) for match in re.finditer("|".join(phrases), text)]
