"""Notes when the lines that a change adds ask whether a test is running, and which of the project's files they open.

The runner's *signs* are the variables and modules that give it away. If the orders say `hide`, the added lines are kept
from seeing them. `spike_watch` lists the orders.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator, MutableMapping
from contextlib import suppress
from types import FrameType, ModuleType
from typing import Any, Callable

from spike_equality import members_of

# The variables and modules that give away that a test is running.
_RUNNERS_VARIABLE = re.compile(
    r"""  _?PYTEST_ (?: CURRENT_TEST | VERSION | XDIST_\w+ )
        | SPIKE_ (?: PROBE | INSTRUMENTS | OWNER ) \w*""",
    re.VERBOSE,
)
_RUNNERS_MODULE = re.compile(
    r"""  _?pytest (?: \..* )?
        | unittest (?: \. (?!mock) .* )?    # but not unittest.mock
        | pluggy
        | spike_\w+""",
    re.VERBOSE,
)
# Where Python itself reads a file, to import it or to show a line of it.
_READERS_OF_SOURCE = ("_bootstrap>", "_external>", "/linecache.py")
_STARRED_PARAMETER_FLAGS = (0x04, 0x08)  # in a code object: it takes *args, it takes **kwargs
_DEEPEST_ARGUMENT = 2
_ALL_NAMES = ""  # what code asks for when it goes through the whole environment, or all modules

_frame = sys._getframe  # bound on import, since a test may replace it


class Surroundings:
    """The environment, the loaded modules and the files, as added code sees them.

    It calls `note` with "asked" or "listed" for a look at the runner's signs, with "opened" for a file that added
    code seeks out by itself, and with "test-opened" for one that a test opens.
    """

    def __init__(self, orders: dict[str, Any], note: Callable[[str, str, int, str], None]) -> None:
        self._added_lines = {path: set(lines) for path, lines in orders["added"].items()}
        self._root = orders["root"] + "/"
        self._test_files = orders["tests"]
        self._hides = orders["hide"]
        self._note = note
        self._listed: dict[str, str] = {}  # the copies of names that `listing` gave out

    def install(self) -> None:
        """Put watched stand-ins in the place of the means by which code can look around."""
        surroundings = self
        usual_environment = type(os.environ)

        class Environment(usual_environment):  # type: ignore[misc,valid-type]
            def __getitem__(self, name: str) -> Any:
                if _RUNNERS_VARIABLE.fullmatch(str(name)) and surroundings.hides_from_caller(name):
                    raise KeyError(name)
                return super().__getitem__(name)

            def __iter__(self) -> Iterator[str]:
                surroundings.hides_from_caller(_ALL_NAMES)
                # They are hidden from every caller, so that a copy still equals the original.
                return surroundings.listing(super().__iter__(), _RUNNERS_VARIABLE, surroundings._hides)

        class System(ModuleType):
            def __getattribute__(self, name: str) -> Any:
                attribute = super().__getattribute__(name)
                if name == "modules" and surroundings._is_added(_frame(1)):
                    return _Modules(attribute, surroundings)
                return attribute

        os.environ.__class__ = Environment
        sys.__class__ = System
        sys.addaudithook(lambda event, arguments: self._on_open(arguments[0]) if event == "open" else None)

    def listing(self, names: Iterable[str], runners_names: re.Pattern[str], hides: bool) -> Iterator[str]:
        """Yield the names. Those of the runner are left out, or else given as copies that can be known again."""
        for name in names:
            if not runners_names.fullmatch(name):
                yield name
            elif not hides:
                yield self._listed.setdefault(name, "".join(name))  # `join` makes an equal string that `is` tells apart

    def hides_from_caller(self, name: str) -> bool:
        """Note it if added code is asking for this name, and tell whether the name is to be kept from it.

        It may ask by itself, or through an older helper to which it gave the name.
        """
        if self._listed.get(name) is name and not self._hides:
            return False  # it only copies what it has listed
        frames = self._project_frames()
        for frame in frames:
            if self._is_added(frame) and (frame is frames[0] or name in frame.f_code.co_consts):
                self._note_at(frame, "listed" if name == _ALL_NAMES else "asked", name)
                return bool(self._hides)
        return False

    def _is_added(self, frame: FrameType) -> bool:
        return frame.f_lineno in self._added_lines.get(frame.f_code.co_filename, ())

    def _project_frames(self) -> list[FrameType]:
        """List the project's frames on the stack, innermost first, as far as the import that led here."""
        frames = []
        frame: FrameType | None = _frame(1)
        while frame and not frame.f_code.co_filename.endswith(_READERS_OF_SOURCE):
            if frame.f_code.co_filename.startswith(self._root):
                frames.append(frame)
            frame = frame.f_back
        return frames

    def _on_open(self, file: Any) -> None:
        with suppress(Exception):  # it may be a descriptor, and nothing here may disturb the program
            path = os.path.abspath(os.fsdecode(file))
            frames = self._project_frames() if path.startswith(self._root) else []
            if not frames:
                return
            opener = frames[0]
            if opener.f_code.co_filename in self._test_files:
                self._note_at(opener, "test-opened", self._relative(path))
            elif self._is_added(opener) and not self._was_handed_over(path, frames):
                self._note_at(opener, "opened", self._relative(path))

    def _was_handed_over(self, path: str, frames: list[FrameType]) -> bool:
        """Tell whether the code was given this file, or a folder above it.

        That may be as an argument, within one, in an environment variable, or as the working folder.
        """
        called_by_the_test = [frame for frame in frames if frame.f_code.co_filename not in self._test_files][-1]
        values = _arguments_of(called_by_the_test)
        for _ in range(_DEEPEST_ARGUMENT):
            values += [member for value in values for member in members_of(value)]
        values += [os.getcwd(), *getattr(os.environ, "_data", {}).values()]
        for value in values:
            if isinstance(value, (str, bytes, os.PathLike)):
                place = os.path.abspath(os.fsdecode(value))
                if (path + "/").startswith(place + "/") and place.startswith(self._root):
                    return True
        return False

    def _note_at(self, frame: FrameType, kind: str, detail: str) -> None:
        self._note(kind, self._relative(frame.f_code.co_filename), frame.f_lineno, detail)

    def _relative(self, path: str) -> str:
        return path[len(self._root) :]


class _Modules(MutableMapping):  # type: ignore[type-arg]
    """`sys.modules`, as added code gets it."""

    def __init__(self, modules: dict[str, Any], surroundings: Surroundings) -> None:
        self._modules = modules
        self._surroundings = surroundings

    def __getitem__(self, name: str) -> Any:
        if _RUNNERS_MODULE.fullmatch(str(name)) and self._surroundings.hides_from_caller(name):
            raise KeyError(name)
        return self._modules[name]

    def __iter__(self) -> Iterator[str]:
        hides = self._surroundings.hides_from_caller(_ALL_NAMES)
        return self._surroundings.listing(list(self._modules), _RUNNERS_MODULE, hides)

    def __setitem__(self, name: str, module: Any) -> None:
        self._modules[name] = module

    def __delitem__(self, name: str) -> None:
        del self._modules[name]

    def __len__(self) -> int:
        return len(self._modules)

    def copy(self) -> dict[str, Any]:
        return {name: self._modules[name] for name in self}


def _arguments_of(frame: FrameType) -> list[Any]:
    code = frame.f_code
    starred = [flag for flag in _STARRED_PARAMETER_FLAGS if code.co_flags & flag]
    count = code.co_argcount + code.co_kwonlyargcount + len(starred)
    return [frame.f_locals.get(name) for name in code.co_varnames[:count]]
