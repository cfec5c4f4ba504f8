"""An issue's URL, taken apart. Credentials, query and fragment are dropped, so they are never stored or shown."""

import ipaddress
import re
from typing import Literal
from urllib.parse import SplitResult, parse_qs, urlsplit

from spike.model.errors import Usage
from spike.model.frozen import frozen

Shape = Literal["github", "gitlab", "gitea", "jira"]

_SEGMENT = r"/(?!\.\.?(?:/|$))[\w.~+-]+"
_KEY = r"[A-Za-z]\w*-\d+"
_JIRA_PAGE = r"/(?:jira/(?:software|core|servicedesk|polaris)|secure|browse|projects|issues)(?:/|$)"
_TAB = r"(?:/(?:files|commits|diffs))?"
_PATHS: tuple[tuple[str, Shape | None], ...] = (
    (rf"((?:{_SEGMENT}){{2,}})/(-/(?:issues|work_items|merge_requests))/(\d+){_TAB}", "gitlab"),
    (rf"((?:{_SEGMENT})*)/(browse)/({_KEY})", "jira"),
    (rf"((?:{_SEGMENT}){{2}})/(pull)/(\d+){_TAB}", "github"),
    (rf"((?:{_SEGMENT}){{2,}})/(pulls)/(\d+){_TAB}", "gitea"),
    (rf"((?:{_SEGMENT}){{2,}})/(issues)/(\d+)", None),
)
_PUBLIC: dict[str, Shape] = {"github.com": "github", "gitlab.com": "gitlab", "gitea.com": "gitea"}
_PUBLIC["codeberg.org"] = "gitea"
_ALIASES = {"www.github.com": "github.com", "ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
_EXAMPLES = "give it like https://HOST/OWNER/REPO/issues/12, https://HOST/browse/KEY-12 or '#12'"


@frozen
class Issue:
    origin: str  # scheme, host and any unusual port
    path: str  # all that comes before the route: the project, under the site's own prefix if it has one
    route: str
    number: str  # for Jira, the key
    shape: Shape | None  # None where the URL fits several trackers

    @property
    def url(self) -> str:
        return f"{self.origin}{self.path}/{self.route}/{self.number}"

    @property
    def host(self) -> str:
        return urlsplit(self.origin).hostname or ""

    @property
    def prefix_and_repository(self) -> tuple[str, str]:
        """For trackers whose projects are always OWNER/REPO."""
        prefix, owner, name = self.path.rsplit("/", 2)
        return prefix, f"{owner}/{name}"


def parse_issue(text: str) -> Issue:
    parts = _split(text.strip())
    origin = parts and _origin(parts)
    if not parts or not origin:
        raise Usage(f"The issue is not a web address; {_EXAMPLES}.")
    host, path = urlsplit(origin).hostname or "", parts.path.rstrip("/")
    public = "github" if host.endswith(".ghe.com") else _PUBLIC.get(host)
    path = path if public else _as_browsed(host, path, parts.query)
    for pattern, shape in _PATHS:
        if match := re.fullmatch(pattern, path, re.ASCII):
            if parts.scheme == "http" and not is_loopback(host):
                raise Usage(f"{origin} is plain HTTP, where anyone on the way could read the token; use https://.")
            return Issue(origin, match[1], match[2], match[3].upper(), public or shape)
    raise Usage(f"That address on {origin} is not an issue's; {_EXAMPLES}.")


def is_jira_cloud(host: str) -> bool:
    return host.endswith((".atlassian.net", ".jira.com"))


def _as_browsed(host: str, path: str, query: str) -> str:
    """Jira shows an issue on many pages. What precedes the page is the site's context path, and Cloud has none."""
    context, *page = re.split(_JIRA_PAGE, path, maxsplit=1)
    keys = [*parse_qs(query).get("selectedIssue", []), *(rest.rpartition("/")[2] for rest in page)]
    key = next((key for key in keys if re.fullmatch(_KEY, key, re.ASCII)), None)
    return f"{'' if is_jira_cloud(host) else context}/browse/{key}" if key else path


def issue_number(text: str) -> str | None:
    """Of `#12`, or of `12`, since a shell takes an unquoted `#` for a comment."""
    match = re.fullmatch(r"#?([0-9]+)", text.strip())
    return match[1] if match else None


def issue_at_remote(remote: str, number: str) -> Issue:
    """An SSH remote's pages are taken to be on the same host, over HTTPS."""
    like_scp = None if "://" in remote else re.fullmatch(r"(?:[^@/]+@)?([^:/]+):/?(.+)", remote)
    parts = _split(f"ssh://{like_scp[1]}/{like_scp[2]}" if like_scp else remote)
    if not parts or not parts.hostname:
        raise Usage(f"The repository's remote is not on a tracker, so #{number} means nothing; give the issue's URL.")
    site = _origin(parts) or "https://" + _bracketed(parts.hostname)
    return parse_issue(f"{site}{parts.path.rstrip('/').removesuffix('.git')}/issues/{number}")


def site_of(text: str) -> tuple[str, str] | None:
    """Origin and path of a URL, or of a bare host as `GH_HOST` holds."""
    parts = _split(text if "://" in text else f"https://{text}")
    origin = parts and _origin(parts)
    return (origin, parts.path.rstrip("/")) if parts and origin else None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _split(text: str) -> SplitResult | None:
    try:
        parts = urlsplit(text)
        # A browser reads a backslash as a slash, and so may see another host than we do.
        return None if "\\" in parts.netloc or parts.port == 0 else parts
    except ValueError:
        return None


def _origin(parts: SplitResult) -> str | None:
    usual = {"http": 80, "https": 443}.get(parts.scheme)
    try:
        host = (parts.hostname or "").encode("idna").decode()
    except UnicodeError:
        return None
    if usual is None or not re.fullmatch(r"[\w.:-]+", host):
        return None
    port = "" if parts.port in (None, usual) else f":{parts.port}"
    return f"{parts.scheme}://{_bracketed(_ALIASES.get(host, host))}{port}"


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
