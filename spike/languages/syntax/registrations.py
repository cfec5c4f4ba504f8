"""The routes and command-line options that a file registers. Tests use them by a text, and not by a name."""

import re
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.syntax.literals import value_of
from spike.languages.syntax.trees import field_text, has_parent, parse, parts, walk
from spike.model.changes import Change

_OPTION = re.compile(r"--\w[\w-]*")
_DECLARES_AN_OPTION = re.compile(r"option|argument")
_PLACEHOLDER = re.compile(r"<[^>]*>|\{[^}]*\}|:\w+")  # as in `/orders/<id>`, `/orders/{id}` and `/orders/:id`
_METHODS = ("get", "post", "put", "patch", "delete")
_DECLARES_A_ROUTE = (*_METHODS, "route", "all", "path", "add_url_rule", "add_route", "handle", "handlefunc")
_SERVES_ROUTES = re.compile(r"app|rout|server|mux")
_END_OF_A_PATH = r"""/?(?:[?#"'`\]]|$)"""


class Registration(NamedTuple):
    """A route such as `/orders/<id>`, or an option such as `--dry-run`."""

    text: str
    method: str = ""  # of a route that answers only one, such as `delete`

    @property
    def description(self) -> str:
        """What it is called in a sentence."""
        return f"{self.method.upper()} {self.text}".strip()

    def is_used_in(self, source: str) -> bool:
        """Tell whether the source or the id of a test spells it. A route may stand behind a prefix."""
        if _OPTION.fullmatch(self.text):
            return self.text in _OPTION.findall(source)
        path = r"[^/\n]+".join(map(re.escape, _PLACEHOLDER.split(self.text.strip("/"))))
        return re.search(f"/{path}{_END_OF_A_PATH}", source) is not None and self.method in source.lower()


def removed_registrations(changes: list[Change]) -> list[Registration]:
    """List what these files registered before the change, and none of them does after it."""
    before = {found for change in changes for found in _registrations_in(change.path, change.old)}
    after = {found for change in changes for found in _registrations_in(change.path, change.new)}
    texts_left = {registration.text for registration in after}
    removed = set()
    for registration in before - after:
        for_any_method = Registration(registration.text)
        if registration.text not in texts_left:
            removed.add(for_any_method)
        elif registration.method and for_any_method not in after:
            removed.add(registration)
    return sorted(removed)


def _registrations_in(path: str, source: bytes | None) -> list[Registration]:
    root = parse(path, source)
    calls = [node for node in walk(root) if node.child_by_field_name("arguments")] if root else []
    return [registration for call in calls for registration in _registered_by(call)]


def _registered_by(call: Node) -> list[Registration]:
    receiver, _, called = field_text(call, "function").lower().rpartition(".")
    arguments = parts(call.child_by_field_name("arguments"))
    texts = [value for value in map(value_of, arguments) if isinstance(value, str)]
    if _DECLARES_AN_OPTION.search(called):
        spellings = [spelling for spelling in texts if spelling.startswith("-")]  # and no help text
        return [Registration(option) for spelling in spellings for option in _OPTION.findall(spelling)]

    # `app.post("/orders", create)` declares a route, while `client.post("/orders", order)` makes a request.
    may_be_a_request = called in _METHODS and not _SERVES_ROUTES.search(receiver)
    has_a_handler = has_parent(call, "decorator") or (len(arguments) > 1 and not may_be_a_request)
    if not (called in _DECLARES_A_ROUTE and has_a_handler and texts):
        return []
    # A path with no word of its own, such as `/<id>`, would fit any request.
    has_a_word = "/" in texts[0] and re.search(r"\w", _PLACEHOLDER.sub("", texts[0]))
    return [Registration(texts[0], called if called in _METHODS else "")] if has_a_word else []
