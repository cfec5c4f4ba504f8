"""What a language is asked about an edit of a source file, with the answers for one that says nothing.

A *reason* is a clause that tells a reviewer how the program can see an edit.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.syntax import syntax_or_default
from spike.languages.syntax.stumbles import texts_of_stumbles
from spike.languages.syntax.trees import parse_at_any_size
from spike.languages.tree import Tree
from spike.model.text import one_line


class FileEdit(NamedTuple):
    """Two versions of a source file."""

    path: str
    old: bytes  # empty for a new file
    new: bytes

    def is_a_move(self, before: Tree) -> bool:
        """Tell whether the old version lay at another path."""
        return bool(self.old) and self.path not in before.paths


class Visibility:
    """How to tell a language's harmless edits from the others. The reasons are sought only if the code is the same."""

    def has_the_same_code(self, edit: FileEdit) -> bool:
        """Tell whether the versions differ at most in comments, formatting, types, imports and directives."""
        old_code = self.code(edit.path, edit.old)
        return old_code is not None and old_code == self.code(edit.path, edit.new)

    def reasons_in_the_file(self, edit: FileEdit) -> Iterator[str]:
        """Find the reasons that the file shows by itself."""
        return iter(())

    def reasons_in_the_project(self, edit: FileEdit, before: Tree, after: Tree) -> Iterator[str]:
        """Find the reasons that only the other files show."""
        return iter(())

    def code(self, path: str, source: bytes) -> str | None:
        """Reduce a file to its code. Returns None if the language has no grammar."""
        root = parse_at_any_size(path, source)
        if root is None:
            return None
        return f"{self.shape(path, root)} {texts_of_stumbles(root)}"

    def shape(self, path: str, root: Node) -> str:
        """Write a file's tree without what is no code. An empty file is like one of which nothing is left."""
        return syntax_or_default(path).normalizer.shape(root, omit=self.is_no_code) if root.child_count else "<>"

    def is_no_code(self, node: Node) -> bool:
        """Tell whether `code` leaves this node out."""
        return False


VISIBILITY = Visibility()  # for a language without a `visibility`


def changed_directives(old: Sequence[tuple[str, str]], new: Sequence[tuple[str, str]]) -> Iterator[str]:
    """Give a reason for each directive that comes, goes or moves. Each is given as its text and its place."""
    old_texts = {text for text, _ in old}
    new_texts = {text for text, _ in new}
    for text, _ in sorted(set(old) ^ set(new), key=lambda directive: (directive not in new, directive)):
        verb = "adds" if text not in old_texts else "removes" if text not in new_texts else "changes what falls under"
        yield f"it {verb} `{one_line(text, 80)}`, which decides how the file is built or run"
