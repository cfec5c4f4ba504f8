"""The id that a tree of spike's own store, which is SHA-1, has in a SHA-256 repository."""

import hashlib
import re

from spike.git.command import names
from spike.git.objects import ObjectStore

_AT_A_TIME = 200  # objects in memory
_ENTRY = re.compile(rb"(\d+ [^\0]+\0)(.{20})", re.DOTALL)


def sha256_tree_id(store: ObjectStore, tree: str) -> str:
    rows = (row.partition("\t")[0].split() for row in names(store.git("ls-tree", "-rtz", tree)))
    # Backwards, a folder comes after all that it holds.
    objects = [*((name, kind) for _, kind, name in reversed(list(rows))), (tree, "tree")]
    ids: dict[str, bytes] = {}
    for start in range(0, len(objects), _AT_A_TIME):
        batch = objects[start : start + _AT_A_TIME]
        contents = store.read_blobs(name for name, _ in batch)
        for name, kind in batch:
            content = contents[name]
            if kind == "tree":
                content = _ENTRY.sub(lambda entry: entry[1] + ids[entry[2].hex()], content)
            ids[name] = hashlib.sha256(b"%s %d\0%s" % (kind.encode(), len(content), content)).digest()
    return ids[tree].hex()
