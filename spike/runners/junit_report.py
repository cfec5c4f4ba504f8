"""JUnit XML as tools really write it: nested suites, missing attributes, any encoding, stray control characters."""

import codecs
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
_BY_BOM = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}
_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01])|x0*(?i:[0-8bcef]|1[\da-f]));"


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


def read_cases(content: bytes) -> list[Case]:
    try:
        root = ElementTree.fromstring(_decoded(content))
    except DefusedXmlException:
        raise Unreadable("it declares entities, which spike does not expand") from None
    except (ParseError, LookupError, UnicodeError) as error:
        raise Unreadable(f"it is not XML: {error}") from None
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


def _case(element: Element, file: str, suites: tuple[str, ...]) -> Case:
    outcome: Outcome = "passed"
    message = ""
    for attribute in ("status", "result"):
        outcome = worst(outcome, _BY_STATUS.get(element.get(attribute, "").lower(), "passed"))
    for child in element:
        if _tag(child) in _BY_CHILD:
            outcome = worst(outcome, _BY_CHILD[_tag(child)])
            message = message or (child.get("message") or child.text or "").strip().partition("\n")[0][:300]
    name = element.get("name", "").strip().removesuffix("()")
    return Case(file, suites, element.get("classname") or element.get("class", ""), name, outcome, message)


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _decoded(content: bytes) -> str:
    """Decoded here, since the parser knows no multi-byte encoding but Unicode's."""
    declared = re.match(rb"""\s*<\?xml[^>]*encoding=["']((?!(?i:utf-?(?:16|32)))[\w.-]+)""", content)
    marked = next((encoding for mark, encoding in _BY_BOM.items() if content.startswith(mark)), None)
    text = content.decode(marked or (declared[1].decode() if declared else "utf-8"), "replace")
    return re.sub(_NOT_XML, "", re.sub(r"\A\s*<\?xml[^>]*>", "", text))
