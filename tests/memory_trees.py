"""Trees that need no git."""

from spike.model.changes import Delta, Entry, blob_id


class Trees:
    """Two trees in memory, with as much of the git store as it takes to sort their files."""

    def __init__(self, base, change):
        self._contents = {blob_id(text.encode()): text.encode() for text in [*base.values(), *change.values()]}
        self._entries = {"base": self._listing(base), "change": self._listing(change)}

    def _listing(self, files):
        return {path: Entry("100644", blob_id(text.encode())) for path, text in files.items()}

    def entries(self, tree, *paths):
        return self._entries[tree]

    def read_blobs(self, blobs, *limits):
        return {blob: self._contents[blob] for blob in blobs}

    def deltas(self, old, new):
        before = self._entries[old]
        after = self._entries[new]
        deltas = [Delta(path, before.get(path), after.get(path)) for path in sorted(before | after)]
        return [delta for delta in deltas if delta.old != delta.new]
