"""The adapter for GitHub and GitHub Enterprise."""

from collections.abc import Iterator
from http import HTTPStatus
from urllib.parse import quote

from spike.publish.trackers.address import Issue, is_loopback
from spike.publish.trackers.api import Access, Api
from spike.publish.trackers.base import Comment, Label, Tracker, TrackerKind, Variables, find_token, label_ignored
from spike.publish.trackers.markup import markdown
from spike.publish.trackers.reply import text_at

ENTERPRISE_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN")
_NEEDS = "write access to issues (in Actions, `issues: write`)"


class GitHub(Tracker):
    """An issue or a pull request on GitHub. On a server of one's own, the REST routes begin with `rest_prefix`."""

    edit_method = "PATCH"

    def __init__(self, issue: Issue, api: Api, rest_prefix: str = "/v3") -> None:
        self._rest_prefix = "" if _is_hosted_by_github(issue) else rest_prefix
        self._repository_path = f"{self._rest_prefix}/repos/{issue.repository}"
        self._issue_path = f"{self._repository_path}/issues/{issue.number}"
        super().__init__(api, f"{self._issue_path}/comments", f"{self._repository_path}/issues/comments")

    def whoami(self) -> str:
        reply = self._api.send("GET", f"{self._rest_prefix}/user", accept=(HTTPStatus.FORBIDDEN,))
        if reply.status != HTTPStatus.FORBIDDEN:
            return reply.text("login")
        # An app's token, which is what Actions hands out, can learn its name only through GraphQL.
        login = self._api.send("POST", "/graphql", {"query": "{viewer{login}}"}).text("data", "viewer", "login")
        return login.removesuffix("[bot]") + "[bot]"

    def comments(self) -> Iterator[Comment]:
        return self._paged_comments({"per_page": 100}, author_keys=("user", "login"))

    def swap_label(self, wanted: Label, unwanted: Label) -> None:
        # The label may exist already. And someone who may only triage cannot create one, but can use one that exists.
        harmless = (HTTPStatus.UNPROCESSABLE_ENTITY, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
        new_label = {"name": wanted.name, "color": wanted.colour}
        self._api.send("POST", f"{self._repository_path}/labels", new_label, accept=harmless)

        reply = self._api.send("POST", f"{self._issue_path}/labels", {"labels": [wanted.name]})
        names = [text_at(label, "name").lower() for label in reply.items()]
        if wanted.name not in names and not reply.has_next_page():
            raise label_ignored(wanted)
        self._api.send("DELETE", f"{self._issue_path}/labels/{quote(unwanted.name)}", accept=(HTTPStatus.NOT_FOUND,))


def _is_hosted_by_github(issue: Issue) -> bool:
    return issue.host == "github.com" or issue.host.endswith(".ghe.com")


def _access(issue: Issue, variables: Variables) -> Access:
    token = find_token(variables, _token_variables(issue, variables), issue, _NEEDS)
    headers = {
        "Authorization": f"Bearer {token.secret}",
        "Accept": "application/vnd.github+json",
        "X-GitHub-Api-Version": "2022-11-28",
    }
    base = f"https://api.{issue.host}" if _is_hosted_by_github(issue) else f"{issue.origin}{issue.site_prefix}/api"
    return Access(base, headers, secrets=(token.secret,), variable=token.variable, needs=_NEEDS)


def _token_variables(issue: Issue, variables: Variables) -> tuple[str, ...]:
    """List the variables whose token may go to the issue's server, best first."""
    if _is_hosted_by_github(issue):
        return _TOKENS
    # GH_TOKEN is usually for github.com, so another server gets it only where the environment says it is its own.
    if GITHUB.is_configured_for(issue, variables) or is_loopback(issue.host):
        return ENTERPRISE_TOKENS + _TOKENS
    return ENTERPRISE_TOKENS


GITHUB: TrackerKind = TrackerKind(
    name="github",
    dialect=markdown,
    limit=65_536,
    site_variables=("GH_HOST", "GITHUB_SERVER_URL"),
    access=_access,
    tracker=GitHub,
    constant_site="https://github.com",
)
