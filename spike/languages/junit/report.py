"""JUnit XML as tools really write it: nested suites, missing attributes, stray control characters."""

import json
import re
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from spike.model.frozen import frozen
from spike.model.runs import Outcome, worst

_BY_CHILD: dict[str, Outcome] = {"failure": "failed", "error": "error", "skipped": "skipped"}
_BY_STATUS: dict[str, Outcome] = {
    **dict.fromkeys(("notrun", "disabled", "skipped", "ignored", "pending", "suppressed"), "skipped"),
    **dict.fromkeys(("fail", "failed", "failure", "error"), "failed"),
}
# Tools copy terminal escapes into a report, where XML forbids them.
_NOT_XML = (
    r"\A\ufeff?\s*(?:<\?xml[^>]*>)?"  # which has done its work
    r"|[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01])|x0*(?i:[0-8bcef]|1[\da-f]));"
)


class Unreadable(ValueError):
    pass


@frozen
class Case:
    file: str
    suites: tuple[str, ...]
    class_name: str
    name: str
    outcome: Outcome
    message: str
    retried: bool = False


def read_cases(content: bytes) -> list[Case]:
    try:
        root = ElementTree.fromstring(re.sub(_NOT_XML, "", content.decode(_encoding(content), "replace")))
    except DefusedXmlException:
        raise Unreadable("it declares entities, which spike does not expand") from None
    except (ParseError, LookupError, ValueError) as error:
        raise Unreadable(f"it is not XML that Python reads: {error}") from None
    cases = []
    waiting: list[tuple[Element, str, tuple[str, ...]]] = [(root, "", ())]
    while waiting:
        element, file, suites = waiting.pop()
        file = element.get("file") or element.get("filepath") or file
        if _tag(element) == "testcase":
            cases.append(_case(element, file, suites))
        elif _tag(element) in ("testsuite", "testsuites", "testrun"):
            named = [element.get("name", "")] if _tag(element) == "testsuite" and element.get("name") else []
            waiting += [(child, file, (*suites, *named)) for child in reversed(element)]
    return cases


def _encoding(content: bytes) -> str:
    """The parser knows few. A name can be read only in one that is like ASCII, and json tells the others apart."""
    declared = re.match(rb"""\s*<\?xml[^>]*encoding=["'](?!(?i:utf-?(?:16|32)))([\w.-]+)""", content)
    return declared[1].decode() if declared else json.detect_encoding(content)


def _case(element: Element, file: str, suites: tuple[str, ...]) -> Case:
    outcome: Outcome = "passed"
    message = ""
    for attribute in ("status", "result"):
        outcome = worst(outcome, _BY_STATUS.get(element.get(attribute, "").lower(), "passed"))
    for child in element:
        if _tag(child) in _BY_CHILD:
            outcome = worst(outcome, _BY_CHILD[_tag(child)])
            message = message or (child.get("message") or child.text or "").strip().partition("\n")[0][:300]
    retried = any(re.match("flaky|rerun", _tag(child)) for child in element)
    name = element.get("name", "").strip().removesuffix("()")
    return Case(file, suites, element.get("classname") or element.get("class", ""), name, outcome, message, retried)


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]
