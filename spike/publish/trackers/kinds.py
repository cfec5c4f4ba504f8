"""The kinds of tracker that spike knows, and how to tell which of them an issue is in."""

from contextlib import closing

from spike.model.errors import Usage
from spike.model.text import suggestion
from spike.publish.trackers import gitea, github, jira
from spike.publish.trackers.address import Issue
from spike.publish.trackers.api import Access, Api, RetryPolicy
from spike.publish.trackers.base import TrackerKind, Variables, first_set
from spike.publish.trackers.gitea import GITEA
from spike.publish.trackers.github import GITHUB
from spike.publish.trackers.gitlab import GITLAB
from spike.publish.trackers.reply import text_at

GIT = "git"  # no tracker: a tag in the repository
KINDS = {kind.name: kind for kind in (GITHUB, GITLAB, GITEA, jira.JIRA_CLOUD, jira.JIRA_DATA_CENTER)}
NAMES = (*KINDS, "forgejo", "jira", GIT)  # all that --tracker takes

_REDIRECTS_AND_REFUSALS = range(300, 500)


def checked_name(given: str) -> str:
    """Check the value of --tracker, and give it in its usual spelling."""
    name = given.strip().lower()
    if name not in NAMES:
        raise Usage(f"--tracker knows no {given!r}; {suggestion(name, NAMES)}")
    return "gitea" if name == "forgejo" else name


def known_kind(issue: Issue, name: str | None, variables: Variables) -> TrackerKind | None:
    """Tell the tracker from `name`, which is --tracker, from the URL, or from a variable that names the site.

    This sends nothing, and gives None if only the server could tell.
    """
    if name:
        _require_fitting_url(issue, name)
    chosen = name or issue.shape
    if chosen == "jira":
        return jira.edition(issue, variables)
    if chosen:
        return KINDS[chosen]
    # Gitea's CI sets GitHub's variables too, so Gitea's own come first.
    for kind in (GITEA, GITLAB, GITHUB):
        if kind.is_configured_for(issue, variables):
            return kind
    return None


def probed_kind(issue: Issue, variables: Variables, retries: RetryPolicy) -> TrackerKind:
    """Ask the server which tracker it is, with no token. If it does not say, take the only one that has a token."""
    with closing(Api(Access(issue.origin), retries)) as api:
        if _answers_as_gitea(api, issue):
            return GITEA
        if _answers_as_github(api, issue):
            return GITHUB
        if _answers_as_gitlab(api):
            return GITLAB
    has_gitea_token = first_set(variables, gitea.TOKENS) is not None
    has_github_token = first_set(variables, github.ENTERPRISE_TOKENS) is not None
    if has_gitea_token == has_github_token:
        raise Usage(f"{issue.host} does not say which tracker it is; use `spike tag --tracker github|gitlab|gitea`.")
    return GITEA if has_gitea_token else GITHUB


def _require_fitting_url(issue: Issue, name: str) -> None:
    """Refuse a --tracker that the URL contradicts. A URL that tells no tracker fits any of them but Jira."""
    family = name.partition("-")[0]  # `jira`, of `jira-cloud`
    fits = family == issue.shape if issue.shape else family != "jira"
    if not fits:
        raise Usage(f"{issue.url} is not a {family} issue; correct the URL, or leave --tracker out.")


def _answers_as_gitea(api: Api, issue: Issue) -> bool:
    reply = api.send("GET", f"{issue.site_prefix}/api/v1/version", accept=_REDIRECTS_AND_REFUSALS)
    return bool(text_at(reply.data, "version")) or "Only signed in user" in reply.complaint()


def _answers_as_github(api: Api, issue: Issue) -> bool:
    reply = api.send("GET", f"{issue.site_prefix}/api/v3/meta", accept=_REDIRECTS_AND_REFUSALS)
    return "x-github-enterprise-version" in reply.headers or bool(text_at(reply.data, "installed_version"))


def _answers_as_gitlab(api: Api) -> bool:
    reply = api.send("GET", "/api/v4/version", accept=_REDIRECTS_AND_REFUSALS)
    return reply.complaint() == "401 Unauthorized"
