"""What a tree relies on besides its own files: tags, and folders beside the repository."""

import os
import posixpath
import re
from contextlib import suppress
from pathlib import Path

from spike.git.command import GitFailed
from spike.git.objects import ObjectStore
from spike.git.repository import Repository
from spike.model.changes import SYMLINK
from spike.model.task import Tag

_MOST_TAGS = 10
_FURTHEST_TAG = 5000  # commits
_MOST_NEIGHBOURS = 300


def tags_behind(repository: Repository, commit: str | None) -> list[Tag]:
    """The newest that lead to this commit. None that is later."""
    if commit is None:
        return []
    listing = ("for-each-ref", "--sort=-creatordate", "--format=%(objecttype) %(refname:strip=2)", "refs/tags")
    rows = (row.split(" ", 1) for row in (repository.optional(*listing, "--merged", commit) or "").splitlines())
    tags = []
    for kind, name in [row for row in rows if not row[1].startswith("spike/")][:_MOST_TAGS]:
        distance = int(repository.optional("rev-list", "--count", f"refs/tags/{name}..{commit}") or 0)
        tags.append(Tag(name, min(distance, _FURTHEST_TAG), kind == "tag"))
    return tags


def write_history(store: ObjectStore, tree: str, tags: list[Tag]) -> None:
    """Makes `main` hold the tree, with as many empty commits behind it as the tags need."""
    tags = [tag for tag in tags if re.fullmatch(r"\w[^\s~^:?*[\\]*", tag.name) and 0 <= tag.distance <= _FURTHEST_TAG]
    last, who = max((tag.distance for tag in tags), default=0) + 1, "spike <spike@localhost>"
    stream = [f"commit refs/heads/main\nmark :{n}\ncommitter {who} {n} +0000\ndata 0\n" for n in range(1, last + 1)]
    stream.append(f'M 040000 {tree} ""\n\n')
    for age, tag in enumerate(tags):
        annotation = f"tagger {who} {last + len(tags) - age} +0000\ndata 0\n" * tag.annotated
        stream.append(
            f"{'tag ' if tag.annotated else 'reset refs/tags/'}{tag.name}\nfrom :{last - tag.distance}\n{annotation}"
        )
    store.git("fast-import", "--quiet", "--force", stdin=os.fsencode("".join(stream)))


def outside_paths(store: ObjectStore, trees: list[str], root: Path, commands: str) -> list[str]:
    """What these trees link to beyond the root, and the neighbours of the root that they or the commands name."""
    found = set()
    for tree in trees:
        links = {path: entry.blob for path, entry in store.entries(tree).items() if entry.mode == SYMLINK}
        targets = store.read_blobs(links.values())
        found |= {posixpath.join(posixpath.dirname(path), os.fsdecode(targets[blob])) for path, blob in links.items()}
    with suppress(OSError, GitFailed):
        names = [name for name in os.listdir(root.parent) if re.fullmatch(r"\w[\w.-]*", name) and name != root.name]
        quoted = "|".join(name.replace(".", r"\.") for name in names if len(names) <= _MOST_NEIGHBOURS)
        found |= set(re.findall(r"\.\./[\w.-]+", commands))
        # The second form is for `parents[2] / "name"` and `join(root, "..", "name")`.
        pattern = r"(\.\./)+[[:alnum:]_][[:alnum:]_.-]*" + rf"""|(parent|dirname|\.\.).*["']({quoted})["'/]""" * bool(
            quoted
        )
        for match in os.fsdecode(store.git("grep", "-IohE", pattern, trees[0]) if names else b"").splitlines():
            found.add("../" + re.findall(r"[\w.-]+", match)[-1])
    paths = {posixpath.normpath(path) for path in found}
    outside = (path for path in paths if path.startswith("../") and not path.endswith("..") and (root / path).exists())
    return sorted(path for path in outside if not root.is_relative_to((root / path).resolve()))
