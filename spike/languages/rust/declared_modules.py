"""The files of tests that a crate's source declares as modules, and cannot be built without."""

import re

from spike.git.objects import ObjectStore
from spike.model import limits
from spike.model.changes import Delta

_SOURCE = re.compile(r"(?:^|/)src/.*\.rs$")
# What to cut from a source's path to get the folder of its modules: src/lib.rs has src, and src/cart.rs has src/cart.
_FILE_PART = re.compile(r"(?:/(?:lib|main|mod))?\.rs$")
_TEST_MODULE = re.compile(rb"#\[cfg\(test\)\]\s*(?:pub\S* )?mod (\w+);")  # `#[cfg(test)] mod tests;`


def declared_test_modules(store: ObjectStore, deltas: list[Delta]) -> list[str]:
    """List the files and folders to which `#[cfg(test)] mod NAME;` in a changed source leads."""
    sources = {delta.path: delta.new.blob for delta in deltas if delta.new and _SOURCE.search(delta.path)}
    contents = store.read_blobs(sources.values(), limits.ANALYSED_SOURCE_BYTES)
    paths = []
    for path, blob in sources.items():
        folder = _FILE_PART.sub("", path)
        for name in _TEST_MODULE.findall(contents.get(blob, b"")):
            paths += [f"{folder}/{name.decode()}.rs", f"{folder}/{name.decode()}/"]
    return paths
