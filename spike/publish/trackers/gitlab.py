"""The adapter for GitLab, hosted or self-managed."""

from collections.abc import Iterator
from urllib.parse import quote

from spike.publish.trackers.address import Issue
from spike.publish.trackers.api import Access, Api
from spike.publish.trackers.base import Comment, Label, Tracker, TrackerKind, Variables, find_token, label_ignored
from spike.publish.trackers.markup import markdown

_TOKENS = ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "GITLAB_PRIVATE_TOKEN")
_NEEDS = "the scope `api`, for an account that may label issues"
_API_PATH = "/api/v4"


class GitLab(Tracker):
    """An issue or a merge request on GitLab, which calls its comments notes."""

    def __init__(self, issue: Issue, api: Api) -> None:
        site_url = api.access.base.removesuffix(_API_PATH)
        project = (issue.origin + issue.path).removeprefix(site_url + "/")
        collection = "merge_requests" if issue.route.endswith("merge_requests") else "issues"
        self._issue_path = f"/projects/{quote(project, safe='')}/{collection}/{issue.number}"
        super().__init__(api, f"{self._issue_path}/notes")

    def whoami(self) -> str:
        return self._api.send("GET", "/user").text("id")

    def comments(self) -> Iterator[Comment]:
        # Oldest first, so that a note which arrives meanwhile shifts no page.
        query = {"per_page": 100, "order_by": "created_at", "sort": "asc"}
        return self._paged_comments(query, author_keys=("author", "id"))

    def swap_label(self, wanted: Label, unwanted: Label) -> None:
        change = {"add_labels": wanted.name, "remove_labels": unwanted.name}
        reply = self._api.send("PUT", self._issue_path, change)
        if wanted.name not in reply.items("labels"):
            raise label_ignored(wanted)


def _access(issue: Issue, variables: Variables) -> Access:
    token = find_token(variables, _TOKENS, issue, _NEEDS)
    # Groups nest, so the URL alone cannot tell a site under /gitlab from a group of that name.
    prefixes = [site.path for site in GITLAB.sites(variables) if issue.url.startswith(f"{site.url}/")]
    longest_prefix = max(prefixes, key=len, default="")
    base = issue.origin + longest_prefix + _API_PATH
    return Access(base, {"PRIVATE-TOKEN": token.secret}, secrets=(token.secret,), variable=token.variable, needs=_NEEDS)


GITLAB: TrackerKind = TrackerKind(
    name="gitlab",
    dialect=markdown,
    limit=1_000_000,
    site_variables=("GITLAB_HOST", "GITLAB_URL", "CI_SERVER_URL"),
    access=_access,
    tracker=GitLab,
    default_site="https://gitlab.com",
)
