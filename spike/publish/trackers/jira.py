"""The adapter for Jira Cloud and Jira Data Center, which differ in sign-in, API version and a comment's format."""

import base64
from collections.abc import Iterator
from urllib.parse import quote

from spike.model.errors import CannotRun
from spike.publish.trackers.address import Issue, is_jira_cloud
from spike.publish.trackers.api import Access, Api
from spike.publish.trackers.base import Comment, Label, Tracker, TrackerKind, Variables, find_token, first_set
from spike.publish.trackers.markup import atlassian_document, jira_wiki
from spike.publish.trackers.reply import text_at
from spike.system.json_values import list_at, value_at

_EMAILS = ("JIRA_EMAIL", "JIRA_USER_EMAIL", "JIRA_USERNAME", "JIRA_USER")
_CLOUD_TOKENS = ("JIRA_API_TOKEN", "JIRA_TOKEN")
_PERSONAL_TOKENS = ("JIRA_PERSONAL_TOKEN", "JIRA_PAT")
_SITES = ("JIRA_URL", "JIRA_BASE_URL")
_NEEDS = "the permissions to browse, edit issues, and add and edit its own comments"
_COMMENT_CHARACTERS = 32_767


class Jira(Tracker):
    """An issue on either edition of Jira."""

    def __init__(self, issue: Issue, api: Api) -> None:
        self._issue_path = f"/issue/{issue.number}"
        super().__init__(api, f"{self._issue_path}/comment")

    def whoami(self) -> str:
        reply = self._api.send("GET", "/myself")
        return _account_of(reply.data) or reply.text("name")

    def comments(self) -> Iterator[Comment]:
        seen = 0

        # Each page starts after the comments seen so far, since the server may give fewer than were asked for.
        def path_of_next_page(_number: int) -> str:
            return f"{self._comments_path}?startAt={seen}&maxResults=100"

        for page in self._api.pages(path_of_next_page, has_more=lambda page: True):
            items = page.items("comments")
            for item in items:
                author = _account_of(value_at(item, "author"))
                yield Comment(text_at(item, "id"), author, _text_of(value_at(item, "body")))
            seen += len(items)
            total = value_at(page.data, "total")
            if not items or (isinstance(total, int) and seen >= total):
                return

    def swap_label(self, wanted: Label, unwanted: Label) -> None:
        changes = [{"add": wanted.name}, {"remove": unwanted.name}]
        self._api.send("PUT", self._issue_path, {"update": {"labels": changes}})


def edition(issue: Issue, variables: Variables) -> TrackerKind:
    """Tell Cloud from Data Center by the host, or else by the credentials: only Cloud signs in with an email."""
    if is_jira_cloud(issue.host):
        return JIRA_CLOUD
    has_email = any("@" in variables.get(name, "") for name in _EMAILS)
    if has_email and not first_set(variables, _PERSONAL_TOKENS):
        return JIRA_CLOUD
    return JIRA_DATA_CENTER


def _account_of(user: object) -> str:
    """Identify a user. Cloud has `accountId`, and Data Center `key` and `name`."""
    return text_at(user, "accountId") or text_at(user, "key") or text_at(user, "name")


def _text_of(body: object) -> str:
    """Give a comment's text. Of Cloud's structured body, only the top paragraphs are read: spike's marker is one."""
    if isinstance(body, str):
        return body
    lines = []
    for paragraph in list_at(body, "content"):
        lines.append("".join(text_at(node, "text") for node in list_at(paragraph, "content")))
    return "\n".join(lines)


def _cloud_access(issue: Issue, variables: Variables) -> Access:
    token = find_token(variables, _CLOUD_TOKENS, issue, _NEEDS)
    email_variable = first_set(variables, _EMAILS)
    if email_variable is None:
        raise CannotRun(f"Jira Cloud also needs the address of the account that owns {token.variable}; set JIRA_EMAIL.")
    email = variables[email_variable].strip()
    credentials = base64.b64encode(f"{email}:{token.secret}".encode(errors="replace")).decode()

    site_url = issue.origin + issue.path
    cloud_id = variables.get("JIRA_CLOUD_ID", "").strip()
    if cloud_id and issue.host.endswith(".atlassian.net"):
        # This is the only way in for a token with scopes.
        site_url = f"https://api.atlassian.com/ex/jira/{quote(cloud_id, safe='')}"
    headers = {"Authorization": f"Basic {credentials}"}
    return Access(
        f"{site_url}/rest/api/3", headers, secrets=(credentials, token.secret), variable=token.variable, needs=_NEEDS
    )


def _data_center_access(issue: Issue, variables: Variables) -> Access:
    token = find_token(variables, _PERSONAL_TOKENS + _CLOUD_TOKENS, issue, _NEEDS)
    base = f"{issue.origin}{issue.path}/rest/api/2"
    return Access(
        base,
        {"Authorization": f"Bearer {token.secret}"},
        secrets=(token.secret,),
        variable=token.variable,
        needs=_NEEDS,
    )


JIRA_CLOUD = TrackerKind(
    name="jira-cloud",
    dialect=atlassian_document,
    limit=_COMMENT_CHARACTERS,
    site_variables=_SITES,
    access=_cloud_access,
    tracker=Jira,
)
JIRA_DATA_CENTER = TrackerKind(
    name="jira-dc",
    dialect=jira_wiki,
    limit=_COMMENT_CHARACTERS,
    site_variables=_SITES,
    access=_data_center_access,
    tracker=Jira,
)
