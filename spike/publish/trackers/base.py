"""What the adapter of every tracker provides, and the helpers that the adapters share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from http import HTTPStatus
from urllib.parse import quote, urlencode

from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.publish.trackers.address import Issue, Site, site_of
from spike.publish.trackers.api import Access, Api
from spike.publish.trackers.markup import Body, Dialect
from spike.publish.trackers.reply import Reply, text_at
from spike.system.json_values import value_at

Variables = Mapping[str, str]  # the environment

_VISIBLE_ASCII = r"[!-~]+"
_VARIABLES_TO_SUGGEST = 2


@frozen
class Comment:
    """A comment on an issue."""

    id: str
    author: str
    text: str


@frozen
class Label:
    """A label that spike puts on an issue."""

    name: str
    colour: str  # hex, without `#`


LABELS = {"ship": Label("spike:ship", "2da44e"), "kill": Label("spike:kill", "cf222e")}


@frozen
class Token:
    """The user's token for a tracker, and the environment variable that held it."""

    variable: str
    secret: str


class Tracker(ABC):
    """One issue, as reached through its tracker's API.

    Trackers write comments alike. A new one is posted to `comments_path`, where they are also listed. Each then lies
    at its id under the same path, or under `comment_by_id_path` if that is given.
    """

    edit_method = "PUT"

    def __init__(self, api: Api, comments_path: str, comment_by_id_path: str | None = None) -> None:
        self._api = api
        self._comments_path = comments_path
        self._comment_by_id_path = comment_by_id_path or comments_path

    @abstractmethod
    def whoami(self) -> str:
        """Name the token's account, as `Comment.author` names it."""

    @abstractmethod
    def comments(self) -> Iterator[Comment]:
        """Yield the issue's comments from every page, oldest first."""

    @abstractmethod
    def swap_label(self, wanted: Label, unwanted: Label) -> None:
        """Put one label on the issue, creating it if need be, and take another off. All other labels stay."""

    def add_comment(self, body: Body) -> str:
        """Post a comment and give its id. It is sent once: a lost reply raises `api.Unanswered`."""
        return self._api.send("POST", self._comments_path, {"body": body}, repeatable=False).text("id")

    def edit_comment(self, comment_id: str, body: Body) -> None:
        """Replace the body of a comment."""
        self._api.send(self.edit_method, self._path_of(comment_id), {"body": body})

    def delete_comment(self, comment_id: str) -> None:
        """Delete a comment, if it is still there and the token may."""
        self._api.send("DELETE", self._path_of(comment_id), accept=(HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND))

    def _path_of(self, comment_id: str) -> str:
        return f"{self._comment_by_id_path}/{quote(comment_id, safe='')}"

    def _paged_comments(self, query: Mapping[str, object], author_keys: tuple[str, ...]) -> Iterator[Comment]:
        """Yield comments from numbered pages, as GitHub, GitLab and Gitea list them."""

        def path_of_page(number: int) -> str:
            return f"{self._comments_path}?{urlencode({**query, 'page': number})}"

        for page in self._api.pages(path_of_page, Reply.has_next_page):
            for item in page.items():
                if not value_at(item, "system"):  # GitLab lists its own notes among the comments
                    yield Comment(text_at(item, "id"), text_at(item, *author_keys), text_at(item, "body"))


@frozen
class TrackerKind:
    """What is known of a kind of tracker before anything is sent to one."""

    name: str
    dialect: Dialect  # writes a comment in the tracker's markup
    limit: int  # characters in a comment
    site_variables: tuple[str, ...]  # these name the sites that the user's tokens are for; the first is suggested
    access: Callable[[Issue, Variables], Access]  # finds the API's address and the user's token
    tracker: Callable[[Issue, Api], Tracker]  # the adapter's class
    constant_site: str = ""  # a site that the tokens are for, whatever the variables say
    default_site: str = ""  # a site that they are for if the variables name none

    def sites(self, variables: Variables) -> list[Site]:
        """List the sites that the user's tokens for this kind of tracker are meant for."""
        sites = []
        for name in self.site_variables:
            if site := site_of(variables.get(name, "").strip()):
                sites.append(site)
        if not sites and self.default_site:
            sites.append(Site(self.default_site))
        if self.constant_site:
            sites.append(Site(self.constant_site))
        return sites

    def is_configured_for(self, issue: Issue, variables: Variables) -> bool:
        """Tell whether the issue is on a site that the user's tokens are meant for."""
        return any(site.origin == issue.origin for site in self.sites(variables))


def first_set(variables: Variables, names: Sequence[str]) -> str | None:
    """Name the first of these variables that is not blank."""
    for name in names:
        if variables.get(name, "").strip():
            return name
    return None


def find_token(variables: Variables, names: Sequence[str], issue: Issue, needs: str) -> Token:
    """Take the token from the first of these variables that is set.

    If none is, the error tells the user which rights the token `needs`.
    """
    name = first_set(variables, names)
    if name is None:
        suggested = " or ".join(names[:_VARIABLES_TO_SUGGEST])
        raise CannotRun(f"There is no token for {issue.host}; set {suggested} to one with {needs}.")
    secret = variables[name].strip()
    if not re.fullmatch(_VISIBLE_ASCII, secret):
        raise CannotRun(f"{name} holds a space or a character that no token has; set it to the token alone.")
    return Token(name, secret)


def label_ignored(label: Label) -> CannotRun:
    """Build the error for a tracker that reports success, but has left a label off."""
    return CannotRun(
        f"The tracker answered but did not set the label {label.name}; use a token whose account may label this issue."
    )
