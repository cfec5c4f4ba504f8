"""Stand-ins for GitHub, GitLab and Jira that enforce their documented sign-in, paging, limits and errors.

Each holds one issue, and offers the suite what `tracker_gitea.GiteaSite` does.
"""

import base64
import html
import itertools
import json
import re
from typing import ClassVar
from urllib.parse import unquote

from markdown_it import MarkdownIt
from tracker_server import Server

TOKEN, READ_ONLY = "writer-0123456789", "reader-0123456789"
ME, STRANGER = "me", "stranger"


def live_markdown(body):
    """What is rendered outside code: where a mention, a link or a tag would take effect."""
    return re.sub(r"(?s)<code[^>]*>.*?</code>", "", MarkdownIt().render(body))


class StandIn:
    token, read_only_token = TOKEN, READ_ONLY

    def __init__(self):
        self.thread, self.applied, self.defined, self.closed = [], [], set(), False
        self.ids = itertools.count(1000)
        self.server = Server(self.handle)
        self.url = self.server.origin + self.issue_path
        self.missing_url = self.url + "99"

    def variables(self, token=TOKEN):
        return {self.variable: token}

    def comments(self):
        return [(comment["author"], self.shown(comment["body"])) for comment in self.thread]

    def shown(self, body):
        return body

    def live_text(self):
        return live_markdown(self.thread[-1]["body"])

    def add_comment(self, author, text):
        self.thread.append({"id": next(self.ids), "author": author, "body": text})
        return self.thread[-1]

    def labels(self):
        return sorted(self.applied)

    def add_label(self, name):
        self.defined.add(name)
        self.applied.append(name)

    def handle(self, request):
        token = self.token_of(request.headers)
        if token not in (TOKEN, READ_ONLY):
            return self.refuse(request)
        if token == READ_ONLY and request.method != "GET":
            return 403, {"message": "Forbidden"}
        for pattern, method in self.routes.items():
            if match := re.fullmatch(pattern, f"{request.method} {request.path}"):
                return getattr(self, method)(request, *match.groups())
        return 404, {"message": "Not Found"}

    def refuse(self, request):
        return 401, {"message": "401 Unauthorized"}

    def write(self, request, comment=None):
        if rejection := self.reject(request.body["body"]):
            return rejection
        if comment is None:
            found = self.add_comment(ME, "")
        elif not (found := next((c for c in self.thread if str(c["id"]) == comment), None)):
            return 404, {"message": "Not Found"}
        found["body"] = request.body["body"]  # whoever wrote it: a maintainer may edit any comment
        return 200 if comment else 201, self.public(found)

    def erase(self, request, comment):
        self.thread = [kept for kept in self.thread if str(kept["id"]) != comment]
        return 204, None

    def paged(self, request, items, default):
        size, page = min(int(request.query.get("per_page", default)), 100), int(request.query.get("page", 1))
        return items[(page - 1) * size : page * size], page + 1 if page * size < len(items) else None


class GitHub(StandIn):
    name, variable, limit, issue_path = "github", "GH_ENTERPRISE_TOKEN", 65_536, "/team/shop/issues/7"
    is_app = False
    routes: ClassVar = {
        "GET /api/v3/user": "user",
        "POST /api/graphql": "viewer",
        "GET /api/v3/repos/team/shop/issues/7/comments": "listing",
        "POST /api/v3/repos/team/shop/issues/7/comments": "write",
        r"PATCH /api/v3/repos/team/shop/issues/comments/(\d+)": "write",
        r"DELETE /api/v3/repos/team/shop/issues/comments/(\d+)": "erase",
        "POST /api/v3/repos/team/shop/labels": "define",
        "POST /api/v3/repos/team/shop/issues/7/labels": "apply",
        "DELETE /api/v3/repos/team/shop/issues/7/labels/(.+)": "remove",
    }

    def token_of(self, headers):
        return "user-agent" in headers and headers.get("authorization", "").partition("Bearer ")[2]

    def refuse(self, request):
        return 401, {"message": "Bad credentials"}, {"X-GitHub-Enterprise-Version": "3.17.0"}

    def user(self, request):
        return (403, {"message": "Resource not accessible by integration"}) if self.is_app else (200, {"login": ME})

    def viewer(self, request):
        return 200, {"data": {"viewer": {"login": ME + "[bot]" * self.is_app}}}

    def public(self, comment):
        login = comment["author"] + "[bot]" * (self.is_app and comment["author"] == ME)
        return {"id": comment["id"], "user": {"login": login}, "body": comment["body"]}

    def listing(self, request):
        items, following = self.paged(request, self.thread, 30)
        link = {"Link": f'<{self.server.origin}{request.path}?page={following}>; rel="next"'} if following else {}
        return 200, list(map(self.public, items)), link

    def reject(self, body):
        error = {"code": "unprocessable", "message": "Body is too long (maximum is 65536 characters)"}
        return len(body) > self.limit and (422, {"message": "Validation Failed", "errors": [error]})

    def define(self, request):
        if request.body["name"] in self.defined or not re.fullmatch("[0-9a-f]{6}", request.body["color"]):
            return 422, {"message": "Validation Failed", "errors": [{"code": "already_exists", "field": "name"}]}
        self.defined.add(request.body["name"])
        return 201, request.body

    def apply(self, request):
        names = request.body["labels"]
        self.applied = list(dict.fromkeys(self.applied + names)) if names else []
        return 200, [{"name": name} for name in self.applied]

    def remove(self, request, name):
        if unquote(name) not in self.applied:
            return 404, {"message": "Label does not exist"}
        self.applied.remove(unquote(name))
        return 200, [{"name": name} for name in self.applied]


class GitLab(StandIn):
    name, variable, limit, issue_path = "gitlab", "GITLAB_TOKEN", 1_000_000, "/team/web/shop/-/issues/7"
    is_guest = False
    routes: ClassVar = {
        "GET /api/v4/user": "user",
        "GET /api/v4/projects/team%2Fweb%2Fshop/issues/7/notes": "listing",
        "POST /api/v4/projects/team%2Fweb%2Fshop/issues/7/notes": "write",
        r"PUT /api/v4/projects/team%2Fweb%2Fshop/issues/7/notes/(\d+)": "write",
        r"DELETE /api/v4/projects/team%2Fweb%2Fshop/issues/7/notes/(\d+)": "erase",
        "PUT /api/v4/projects/team%2Fweb%2Fshop/issues/7": "relabel",
    }

    def token_of(self, headers):
        return headers.get("private-token")

    def refuse(self, request):
        return super().refuse(request) if request.path.startswith("/api/v4/") else (404, {"error": "404 Not Found"})

    def user(self, request):
        return 200, {"id": 1, "username": ME}

    def public(self, comment):
        author = {"id": 1 if comment["author"] == ME else 2, "username": comment["author"]}
        return {"id": comment["id"], "author": author, "body": comment["body"], "system": False}

    def listing(self, request):
        notes = [{"id": 1, "author": {"id": 1}, "body": "changed the description", "system": True}]
        notes += map(self.public, self.thread)
        items, following = self.paged(request, notes if request.query.get("sort") == "asc" else notes[::-1], 20)
        return 200, items, {"X-Next-Page": following or ""}

    def reject(self, body):
        # Stricter than GitLab, which spares fenced code.
        self.closed |= bool(re.search("(?im)^/close", body.replace("\r", "")))
        return len(body) > self.limit and (400, {"message": {"note": ["is too long"]}})

    def relabel(self, request):
        kept, added, removed = (
            request.body.get(key, "").split(",") for key in ("labels", "add_labels", "remove_labels")
        )
        names = (kept if "labels" in request.body else self.applied) + added
        if not self.is_guest:
            self.applied = [name for name in dict.fromkeys(names) if name and name not in removed]
        return 200, {"iid": 7, "labels": self.applied}


class JiraDataCenter(StandIn):
    name, variable, limit, issue_path = "jira-dc", "JIRA_PERSONAL_TOKEN", 32_767, "/jira/browse/SHOP-7"
    api, account = "/jira/rest/api/2", "key"

    @property
    def routes(self):
        return {
            f"GET {self.api}/myself": "user",
            f"GET {self.api}/issue/SHOP-7/comment": "listing",
            f"POST {self.api}/issue/SHOP-7/comment": "write",
            rf"PUT {self.api}/issue/SHOP-7/comment/(\d+)": "write",
            rf"DELETE {self.api}/issue/SHOP-7/comment/(\d+)": "erase",
            f"PUT {self.api}/issue/SHOP-7": "relabel",
        }

    def token_of(self, headers):
        return headers.get("authorization", "").partition("Bearer ")[2]

    def user(self, request):
        return 200, {self.account: ME}

    def public(self, comment):
        return {"id": str(comment["id"]), "author": {self.account: comment["author"]}, "body": comment["body"]}

    def listing(self, request):
        first, size = int(request.query.get("startAt", 0)), min(int(request.query.get("maxResults", 50)), 50)
        comments = list(map(self.public, self.thread[first : first + size]))
        return 200, {"startAt": first, "maxResults": size, "total": len(self.thread), "comments": comments}

    def reject(self, body):
        fits = isinstance(body, str) and len(body.encode("utf-16-le")) // 2 <= self.limit
        return not fits and (400, {"errorMessages": [], "errors": {"comment": "Comment body is not valid!"}})

    def relabel(self, request):
        if "fields" in request.body:
            self.applied = request.body["fields"]["labels"]
        for change in request.body.get("update", {}).get("labels", []):
            if " " in change.get("add", ""):
                return 400, {"errors": {"labels": "The label contains spaces which is invalid."}}
            self.applied = [name for name in self.applied if name not in change.values()]
            self.applied += [change["add"]] if "add" in change else []
        return 204, None

    def shown(self, body):
        return html.unescape(body)

    def live_text(self):
        """Markup is live inside {{...}} too, unless it holds none; a mention is found even inside noformat."""
        body = self.thread[-1]["body"]
        outside = re.sub(r"(?is)\{noformat[^}]*\}.*?\{noformat\}", "", body)
        inert = r"\{\{(?:&#\d+;|[^][{}*_?+^~!|\\@<>&:\n-])*\}\}"
        return re.sub(inert, "", outside) + "".join(re.findall(r"\[~[^]]*\]", body))


class JiraCloud(JiraDataCenter):
    name, variable, issue_path = "jira-cloud", "JIRA_API_TOKEN", "/browse/SHOP-7"
    api, account = "/rest/api/3", "accountId"
    children: ClassVar = {
        "doc": {"paragraph", "heading", "codeBlock", "bulletList"},
        "bulletList": {"listItem"},
        "listItem": {"paragraph"},
        **{name: {"text"} for name in ("paragraph", "heading", "codeBlock")},
    }

    def variables(self, token=TOKEN):
        return {self.variable: token, "JIRA_EMAIL": "me@example.invalid"}

    def token_of(self, headers):
        pair = base64.b64decode(headers.get("authorization", "").partition("Basic ")[2]).decode()
        return pair.partition("me@example.invalid:")[2]

    def refuse(self, request):
        """It serves a wrong token as it would nobody."""
        status = 404 if "/issue/" in request.path else 401
        return status, {"errorMessages": ["No such issue"]}, {"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"}

    def add_comment(self, author, text):
        paragraph = {"type": "paragraph", "content": [{"type": "text", "text": text}]}
        return super().add_comment(author, {"type": "doc", "version": 1, "content": [paragraph]})

    def reject(self, body):
        sound = isinstance(body, dict) and (body["type"], body["version"]) == ("doc", 1) and self.is_valid(body)
        return not (sound and len(json.dumps(body)) <= self.limit) and (400, {"errorMessages": ["INVALID_INPUT"]})

    def is_valid(self, node):
        if node["type"] == "text":
            return bool(node["text"])
        return bool(node["content"]) and all(
            child["type"] in self.children[node["type"]]
            and not (node["type"] == "codeBlock" and "marks" in child)
            and self.is_valid(child)
            for child in node["content"]
        )

    def shown(self, node, with_code=True):
        if not with_code and (node["type"] == "codeBlock" or {"type": "code"} in node.get("marks", ())):
            return ""
        return node.get("text") or "".join(self.shown(child, with_code) for child in node["content"]) + "\n"

    def live_text(self):
        return self.shown(self.thread[-1]["body"], with_code=False)


STAND_INS = {site.name: site for site in (GitHub, GitLab, JiraCloud, JiraDataCenter)}
