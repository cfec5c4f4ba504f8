"""Reading JUnit XML as tools really write it: nested suites, missing attributes, stray control characters."""

import json
import re
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from spike.model.frozen import frozen
from spike.model.runs import Outcome, worst

_LONGEST_MESSAGE = 300
_CONTAINERS = ("testsuite", "testsuites", "testrun")
_OUTCOME_BY_CHILD: dict[str, Outcome] = {"failure": "failed", "error": "error", "skipped": "skipped"}
_SKIPPED_STATUSES = ("notrun", "disabled", "skipped", "ignored", "pending", "suppressed")
_FAILED_STATUSES = ("fail", "failed", "failure", "error", "errored", "timeout", "timedout", "crashed", "aborted")
_MARKS_OF_A_RETRY = ("flaky", "rerun")  # as in Surefire's <flakyFailure> and <rerunError>

# What is dropped before parsing. Tools copy terminal escapes into a report, where XML forbids them.
_NOT_XML = r"""(?x)
    \A \ufeff? \s* (?: <\?xml[^>]*> )?                  # the declaration, whose encoding has been applied
    | [\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]          # control characters
    | &\# 0* (?: [0-8] | 1[124-9] | 2\d | 3[01] ) ;     # the same as decimal references: &#27;
    | &\#x 0* (?i: [0-8bcef] | 1[\da-f] ) ;             # and as hexadecimal ones: &#x1B;
"""
# <?xml version="1.0" encoding="cp1251"?>. A declaration that can be read as ASCII is wrong if it says UTF-16 or UTF-32.
_DECLARED_ENCODING = rb"""\s*<\?xml[^>]*encoding=["'](?!(?i:utf-?(?:16|32)))([\w.-]+)"""


class Unreadable(ValueError):
    """A report that cannot be parsed. The message says why."""


@frozen
class ReportedTest:
    """One `<testcase>` of a report."""

    file: str  # empty if the report names none
    suites: tuple[str, ...]  # the names of the suites around it, outermost first
    class_name: str
    name: str
    outcome: Outcome
    message: str
    retried: bool = False


@frozen
class _Place:
    """What an element inherits from those around it."""

    file: str = ""
    suites: tuple[str, ...] = ()


def read_cases(content: bytes) -> list[ReportedTest]:
    """List a report's tests, in order."""
    cases = []
    waiting = [(_parse(content), _Place())]  # a stack, since suites may nest deeper than Python recurses
    while waiting:
        element, outer = waiting.pop()
        place = _place_of(element, outer)
        if _tag(element) == "testcase":
            cases.append(_read_case(element, place))
        elif _tag(element) in _CONTAINERS:
            waiting += [(child, place) for child in reversed(element)]
    return cases


def _parse(content: bytes) -> Element:
    try:
        text = content.decode(_encoding(content), "replace")  # the parser itself knows few encodings
        return ElementTree.fromstring(re.sub(_NOT_XML, "", text))
    except DefusedXmlException:
        raise Unreadable("it declares entities, which spike does not expand") from None
    except (ParseError, LookupError, ValueError) as error:
        raise Unreadable(f"it is not XML that Python reads: {error}") from None


def _encoding(content: bytes) -> str:
    """Find a report's encoding. Its name can be read only in one that is like ASCII; json tells the others apart."""
    declared = re.match(_DECLARED_ENCODING, content)
    return declared[1].decode() if declared else json.detect_encoding(content)


def _place_of(element: Element, outer: _Place) -> _Place:
    file = element.get("file") or element.get("filepath") or outer.file
    name = element.get("name")
    if _tag(element) == "testsuite" and name:
        return _Place(file, (*outer.suites, name))
    return _Place(file, outer.suites)


def _read_case(element: Element, place: _Place) -> ReportedTest:
    """Read a `<testcase>`. Its outcome is the worst that any of its attributes or children gives."""
    outcome = worst(_outcome_of_status(element.get("status", "")), _outcome_of_status(element.get("result", "")))
    message = ""
    for child in element:
        if _tag(child) in _OUTCOME_BY_CHILD:
            outcome = worst(outcome, _OUTCOME_BY_CHILD[_tag(child)])
            message = message or _first_line(child.get("message") or child.text or "")
    return ReportedTest(
        file=place.file,
        suites=place.suites,
        class_name=element.get("classname") or element.get("class", ""),
        name=element.get("name", "").strip().removesuffix("()"),
        outcome=outcome,
        message=message,
        retried=any(_tag(child).startswith(_MARKS_OF_A_RETRY) for child in element),
    )


def _outcome_of_status(status: str) -> Outcome:
    if status.lower() in _SKIPPED_STATUSES:
        return "skipped"
    if status.lower() in _FAILED_STATUSES:
        return "failed"
    return "passed"


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0][:_LONGEST_MESSAGE]


def _tag(element: Element) -> str:
    """Take an element's tag without its namespace."""
    return element.tag.rpartition("}")[2]
