"""An issue's URL, taken apart. Credentials, query and fragment are dropped, so they are never stored or shown."""

import ipaddress
import re
from typing import Literal
from urllib.parse import SplitResult, parse_qs, urlsplit

from spike.model.errors import Usage
from spike.model.frozen import frozen

# The family of trackers to which a URL belongs.
Shape = Literal["github", "gitlab", "gitea", "jira"]

_SEGMENT = r"""(?x:
    / (?! \.\.? (?:/|$) )    # a slash, followed by neither . nor ..
    [\w.~+-]+
)"""
_OWNER_AND_REPOSITORY = rf"{_SEGMENT}{{2}}"
_PROJECT = rf"{_SEGMENT}{{2,}}"  # the same, under any groups or a site's prefix
_PULL_REQUEST_TAB = r"(?:/(?:files|commits|diffs))?"
_GITLAB_ROUTE = r"-/(?:issues|work_items|merge_requests)"
_JIRA_KEY = r"[A-Za-z]\w*-\d+"  # as in KEY-12

# The paths of an issue or a pull request, each with the tracker that alone has such paths. The first to match counts.
_ISSUE_PATHS: dict[str, Shape | None] = {
    # /group/subgroup/project/-/issues/12
    rf"(?P<path>{_PROJECT})/(?P<route>{_GITLAB_ROUTE})/(?P<number>\d+){_PULL_REQUEST_TAB}": "gitlab",
    # /browse/KEY-12
    rf"(?P<path>{_SEGMENT}*)/(?P<route>browse)/(?P<number>{_JIRA_KEY})": "jira",
    # /owner/repo/pull/12/files
    rf"(?P<path>{_OWNER_AND_REPOSITORY})/(?P<route>pull)/(?P<number>\d+){_PULL_REQUEST_TAB}": "github",
    # /owner/repo/pulls/12
    rf"(?P<path>{_PROJECT})/(?P<route>pulls)/(?P<number>\d+){_PULL_REQUEST_TAB}": "gitea",
    # /owner/repo/issues/12
    rf"(?P<path>{_PROJECT})/(?P<route>issues)/(?P<number>\d+)": None,
}
# Where one of Jira's own pages begins in a path, as `/projects/` does in `/tracker/projects/KEY/issues/KEY-12`.
_JIRA_PAGE = r"""(?x)
    / (?: jira/(?:software|core|servicedesk|polaris) | secure | browse | projects | issues )
    (?: / | $ )
"""
# git's short form of an SSH remote, as in `git@github.com:owner/repo.git`.
_SCP_REMOTE = r"(?x) (?:[^@/]+@)? (?P<host>[^:/]+) :/? (?P<path>.+)"

_PUBLIC_HOSTS: dict[str, Shape] = {
    "github.com": "github",
    "gitlab.com": "gitlab",
    "gitea.com": "gitea",
    "codeberg.org": "gitea",
}
_HOST_ALIASES = {"www.github.com": "github.com", "ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
_USUAL_PORTS = {"http": 80, "https": 443}
_EXAMPLES = "give it like https://HOST/OWNER/REPO/issues/12, https://HOST/browse/KEY-12 or '#12'"


@frozen
class Issue:
    """An issue or a pull request, by the parts of its URL: `{origin}{path}/{route}/{number}`."""

    origin: str  # scheme, host and any unusual port
    path: str  # the project, under the site's own prefix if it has one
    route: str  # as in `issues` or `-/merge_requests`
    number: str  # for Jira, the key
    shape: Shape | None  # None where the URL fits several trackers

    @property
    def url(self) -> str:
        """The address of the issue's page."""
        return f"{self.origin}{self.path}/{self.route}/{self.number}"

    @property
    def host(self) -> str:
        """The host's name, without a port."""
        return urlsplit(self.origin).hostname or ""

    @property
    def site_prefix(self) -> str:
        """What comes before OWNER/REPO in the path, for a tracker whose projects are always named so."""
        return self.path.rsplit("/", 2)[0]

    @property
    def repository(self) -> str:
        """OWNER/REPO, for a tracker whose projects are always named so."""
        return self.path.removeprefix(self.site_prefix + "/")


@frozen
class Site:
    """Where a tracker is served."""

    origin: str  # scheme, host and any unusual port
    path: str = ""  # with no slash at its end

    @property
    def url(self) -> str:
        """The address of the site."""
        return self.origin + self.path


def parse_issue(text: str) -> Issue:
    """Take an issue's URL apart, or raise `Usage`."""
    url = _split_url(text.strip())
    origin = _origin_of(url) if url else None
    if url is None or origin is None:
        raise Usage(f"The issue is not a web address; {_EXAMPLES}.")
    host = urlsplit(origin).hostname or ""
    shape_of_host = _shape_of_public_host(host)
    path = url.path.rstrip("/")
    if shape_of_host is None:
        path = _jira_browse_path(host, path, url.query) or path

    for pattern, shape_of_path in _ISSUE_PATHS.items():
        match = re.fullmatch(pattern, path, re.ASCII)
        if match is None:
            continue
        if url.scheme == "http" and not is_loopback(host):
            raise Usage(f"{origin} is plain HTTP, where anyone on the way could read the token; use https://.")
        shape = shape_of_host or shape_of_path  # a well-known host decides, whatever its path looks like
        return Issue(origin, path=match["path"], route=match["route"], number=match["number"].upper(), shape=shape)
    raise Usage(f"That address on {origin} is not an issue's; {_EXAMPLES}.")


def issue_number(text: str) -> str | None:
    """Read the number of `#12`, or of `12`, since a shell takes an unquoted `#` for a comment."""
    match = re.fullmatch(r"#?([0-9]+)", text.strip())
    return match[1] if match else None


def issue_at_remote(remote: str, number: str) -> Issue:
    """Find an issue of the project at a git remote. An SSH remote's pages are taken to be on its host, over HTTPS."""
    if "://" not in remote and (match := re.fullmatch(_SCP_REMOTE, remote)):
        remote = f"ssh://{match['host']}/{match['path']}"
    url = _split_url(remote)
    if url is None or not url.hostname:
        raise Usage(f"The repository's remote is not on a tracker, so #{number} means nothing; give the issue's URL.")
    origin = _origin_of(url) or f"https://{_bracketed(url.hostname)}"
    project = url.path.rstrip("/").removesuffix(".git")
    return parse_issue(f"{origin}{project}/issues/{number}")


def site_of(text: str) -> Site | None:
    """Read a site's URL, or a bare host such as `GH_HOST` holds. Give None if it is neither."""
    url = _split_url(text if "://" in text else f"https://{text}")
    if url is None:
        return None
    origin = _origin_of(url)
    return Site(origin, url.path.rstrip("/")) if origin else None


def is_jira_cloud(host: str) -> bool:
    """Tell whether this host is one of Atlassian's own."""
    return host.endswith((".atlassian.net", ".jira.com"))


def is_loopback(host: str) -> bool:
    """Tell whether this host is the machine itself."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _shape_of_public_host(host: str) -> Shape | None:
    if host.endswith(".ghe.com"):
        return "github"
    return _PUBLIC_HOSTS.get(host)


def _jira_browse_path(host: str, path: str, query: str) -> str | None:
    """Turn any of the many pages on which Jira shows an issue into `/browse/KEY`. Give None for any other path."""
    candidates = list(parse_qs(query).get("selectedIssue", []))
    context_path = path  # what precedes the page
    if page := re.search(_JIRA_PAGE, path):
        context_path = path[: page.start()]
        last_segment = path[page.end() :].rpartition("/")[2]
        candidates.append(last_segment)
    if is_jira_cloud(host):
        context_path = ""
    for key in candidates:
        if re.fullmatch(_JIRA_KEY, key, re.ASCII):
            return f"{context_path}/browse/{key}"
    return None


def _split_url(text: str) -> SplitResult | None:
    """Split a URL, or give None if it is malformed."""
    try:
        url = urlsplit(text)
        port = url.port
    except ValueError:
        return None
    # A browser reads a backslash as a slash, and so may see another host than spike does.
    if "\\" in url.netloc or port == 0:
        return None
    return url


def _origin_of(url: SplitResult) -> str | None:
    """Give the scheme, host and any unusual port of a web address in one spelling, or None if it is no web address."""
    try:
        host = (url.hostname or "").encode("idna").decode()
    except UnicodeError:
        return None
    if url.scheme not in _USUAL_PORTS or not re.fullmatch(r"[\w.:-]+", host):
        return None
    origin = f"{url.scheme}://{_bracketed(_HOST_ALIASES.get(host, host))}"
    if url.port in (None, _USUAL_PORTS[url.scheme]):
        return origin
    return f"{origin}:{url.port}"


def _bracketed(host: str) -> str:
    """Put an IPv6 address in the brackets that it needs in a URL."""
    return f"[{host}]" if ":" in host else host
