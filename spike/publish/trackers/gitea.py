"""The adapter for Gitea and Forgejo."""

from collections.abc import Iterable, Iterator
from http import HTTPStatus

from spike.publish.trackers.address import Issue
from spike.publish.trackers.api import Access, Api
from spike.publish.trackers.base import Comment, Label, TrackerKind, Variables, find_token, label_ignored
from spike.publish.trackers.github import GitHub
from spike.publish.trackers.markup import markdown
from spike.publish.trackers.reply import text_at

TOKENS = ("GITEA_TOKEN", "FORGEJO_TOKEN", "GITEA_SERVER_TOKEN")
_NEEDS = "the scopes `write:issue` and `read:user`, for an account that may label issues"


class Gitea(GitHub):
    """An issue or a pull request on Gitea, which copies GitHub's routes for writing comments."""

    def __init__(self, issue: Issue, api: Api) -> None:
        super().__init__(issue, api, rest_prefix="")

    def whoami(self) -> str:
        return self._api.send("GET", "/user").text("id")

    def comments(self) -> Iterator[Comment]:
        self._api.send("GET", self._issue_path)  # the comment routes answer 500 for an issue that does not exist
        yield from self._paged_comments({}, author_keys=("user", "id"))

    def swap_label(self, wanted: Label, unwanted: Label) -> None:
        labels_path = f"{self._issue_path}/labels"
        # The label is first added by its name, which also finds an organisation's label. Gitea ignores a name that
        # it does not know, and an old server refuses any name. In both cases the label is then added by its id.
        name_refused = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
        reply = self._api.send("POST", labels_path, {"labels": [wanted.name]}, accept=name_refused)
        if reply.status in name_refused or not _ids_of(wanted, reply.items()):
            label_id = self._find_label(wanted)
            if label_id is None:
                label_id = self._api.create_once(lambda: self._create_label(wanted), lambda: self._find_label(wanted))
            reply = self._api.send("POST", labels_path, {"labels": [int(label_id)]})

        if not _ids_of(wanted, reply.items()):
            raise label_ignored(wanted)
        for unwanted_id in _ids_of(unwanted, reply.items()):
            self._api.send("DELETE", f"{labels_path}/{unwanted_id}")

    def _find_label(self, label: Label) -> str | None:
        """Give the id of the repository's label of that name."""

        def path_of_page(number: int) -> str:
            return f"{self._repository_path}/labels?limit=50&page={number}"

        for page in self._api.pages(path_of_page, has_more=lambda page: bool(page.items())):
            if ids := _ids_of(label, page.items()):
                return ids[0]
        return None

    def _create_label(self, label: Label) -> str:
        """Create a label and give its id. The request is not repeated, since a second label may have the same name."""
        new_label = {"name": label.name, "color": f"#{label.colour}"}
        reply = self._api.send("POST", f"{self._repository_path}/labels", new_label, repeatable=False)
        ids = _ids_of(label, [reply.data])
        if not ids:
            raise label_ignored(label)
        return ids[0]


def _ids_of(label: Label, listed_labels: Iterable[object]) -> list[str]:
    """Pick the ids of the labels in a reply that have this label's name."""
    ids = [text_at(listed, "id") for listed in listed_labels if text_at(listed, "name") == label.name]
    return [label_id for label_id in ids if label_id.isdecimal()]


def _access(issue: Issue, variables: Variables) -> Access:
    token = find_token(variables, TOKENS, issue, _NEEDS)
    base = f"{issue.origin}{issue.site_prefix}/api/v1"
    return Access(
        base, {"Authorization": f"token {token.secret}"}, secrets=(token.secret,), variable=token.variable, needs=_NEEDS
    )


GITEA = TrackerKind(
    name="gitea",
    dialect=markdown,
    limit=65_535,  # Gitea sets no limit of its own; this is what a MySQL TEXT column holds
    site_variables=("GITEA_URL", "FORGEJO_URL", "GITEA_SERVER_URL"),
    access=_access,
    tracker=Gitea,
)
