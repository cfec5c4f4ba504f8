"""One side of a change as a whole, for the questions that a changed file cannot answer by itself."""

import re
from collections.abc import Callable, Collection
from functools import cached_property

from spike.languages import language_of
from spike.languages.conventions import is_source

Reader = Callable[[Collection[str]], dict[str, bytes]]  # gives the content of each of these files, by its path


class Tree:
    """The files of a repository. None is read before it is asked for.

    `is_program` tells whether a path belongs to the program, as against its tests, docs, examples and tools.
    """

    def __init__(self, paths: Collection[str], read: Reader, is_program: Callable[[str], bool]) -> None:
        self.paths = frozenset(paths)
        self.is_program = is_program
        self._read = read
        self._contents: dict[str, bytes] = {}

    def content(self, path: str) -> bytes:
        """Read one file. One that is missing or too large is empty."""
        self._load([path] if path in self.paths else [])
        return self._contents.get(path, b"")

    def text(self, path: str) -> str:
        """Read one file as text, with plain line ends."""
        return self.content(path).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    def texts(self, paths: Collection[str]) -> dict[str, str]:
        """Read several files as text, in the order of their paths."""
        self._load(paths)
        return {path: self.text(path) for path in sorted(paths)}

    @cached_property
    def program(self) -> dict[str, str]:
        """The text of each of the program's source files."""
        return self.texts([path for path in self.paths if is_source(path) and self.is_program(path)])

    def program_like(self, path: str) -> dict[str, str]:
        """Give the text of the program's files that are in the language of this one."""
        language = language_of(path)
        return {other: text for other, text in self.program.items() if language_of(other) is language}

    def mentioning(self, word: str, like: str) -> list[str]:
        """List the program's files in the language of the file `like`, in which this word stands whole."""
        whole = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")
        return [path for path, text in self.program_like(like).items() if word in text and whole.search(text)]

    def with_file(self, path: str, content: bytes, others: "Tree") -> "Tree":
        """Make a tree in which one file has this content. Files that only `others` has are added."""

        def read(paths: Collection[str]) -> dict[str, bytes]:
            self._load(self.paths.intersection(paths))
            contents = {each: (self if each in self.paths else others).content(each) for each in paths}
            return contents | {path: content}

        return Tree(self.paths | others.paths, read, self.is_program)

    def _load(self, paths: Collection[str]) -> None:
        unread = [path for path in paths if path not in self._contents]
        if unread:
            self._contents |= dict.fromkeys(unread, b"") | self._read(unread)
