"""Hears a watched test file's assertions, and notes what added code asks about its surroundings."""

from __future__ import annotations

import builtins
import copy
import datetime
import functools
import hashlib
import json
import numbers
import operator
import os
import re
import sys
import traceback
from collections.abc import Iterable, Iterator, MutableMapping
from contextlib import suppress
from types import FrameType, FunctionType, ModuleType
from typing import Any, Callable

_RUNNERS_VARIABLE = re.compile(r"_?PYTEST_(?:CURRENT_TEST|VERSION|XDIST_\w+)|SPIKE_(?:PROBE|INSTRUMENTS|OWNER)\w*")
_RUNNERS_MODULE = re.compile(r"_?pytest(?:\..*)?|unittest(?:\.(?!mock).*)?|pluggy|spike_\w+")
_PLAIN = (str, bytes, int, float, bool, type(None))
_LONGEST_VALUE = 2000
_MOST_EVENTS = 20_000
_EQUAL: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "assertAlmostEqual": lambda a, b: a == b or round(abs(a - b), 7) == 0,
}


class Watcher:
    def __init__(self, orders: dict[str, Any]) -> None:
        self.added = {path: set(lines) for path, lines in orders["added"].items()}
        self.expecting_errors, self._added_words = 0, set(orders["words"])
        self._root, self._hides, self._tests = orders["root"] + "/", orders["hide"], orders["tests"]
        # Bound now: a test may replace these.
        self._write, self._encode = os.write, json.JSONEncoder().encode
        self._descriptor = os.open(orders["events"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        self._left = _MOST_EVENTS
        self._listed: dict[str, str] = {}

    def emit(self, **event: object) -> None:
        self._left -= 1
        if self._left >= 0:
            with suppress(OSError):
                self._write(self._descriptor, (self._encode(event) + "\n").encode())

    def note(self, kind: str, frame: FrameType, detail: str) -> None:
        self.emit(kind=kind, file=frame.f_code.co_filename[len(self._root) :], line=frame.f_lineno, detail=detail)

    def install(self) -> None:
        watcher, environ = self, type(os.environ)

        class Environment(environ):  # type: ignore[misc,valid-type]
            def __getitem__(self, name: str) -> Any:
                if _RUNNERS_VARIABLE.fullmatch(str(name)) and watcher.hides_from_caller(name):
                    raise KeyError(name)
                return super().__getitem__(name)

            def __iter__(self) -> Iterator[str]:
                # From everybody, so that a copy still equals the original.
                watcher.hides_from_caller("")
                return watcher.listing(super().__iter__(), _RUNNERS_VARIABLE, watcher._hides)

        class System(ModuleType):
            def __getattribute__(self, name: str) -> Any:
                found = super().__getattribute__(name)
                return _Modules(found, watcher) if name == "modules" and watcher.is_added(_frame(1)) else found

        self.emit(kind="started")
        builtins._spike_ = functools.partial(Assertion, self)  # type: ignore[attr-defined]
        builtins._spike_caught_ = self._on_except  # type: ignore[attr-defined]
        if self.added:
            os.environ.__class__, sys.__class__ = Environment, System
            sys.addaudithook(lambda event, given: self._on_open(given[0]) if event == "open" else None)

    def _on_except(self, file: str, line: int, handled: Any) -> Any:
        """Python asks this what an added `except` or `suppress` takes."""
        watcher = self

        class Noting(suppress):
            def __exit__(self, *raised: Any) -> bool:
                watcher._note_caught(file, line, raised[1], handled._exceptions)
                return bool(handled.__exit__(*raised))

        self._note_caught(file, line, sys.exc_info()[1], handled)
        return Noting() if isinstance(handled, suppress) else handled

    def _note_caught(self, file: str, line: int, error: BaseException | None, kinds: Any) -> None:
        """A test that raises the error itself, or has a mock raise it, asks for it to be handled."""
        with suppress(Exception):
            origin = [*traceback.walk_tb(error and error.__traceback__)][-1][0].f_code.co_filename  # type: ignore[arg-type]
            if isinstance(error, kinds) and origin not in self._tests and not origin.endswith("/mock.py"):
                detail = f"{type(error).__name__}: {error}".partition("\n")[0][:200]
                self.emit(kind="caught", file=file, line=line, detail=detail)

    def is_added(self, frame: FrameType) -> bool:
        return frame.f_lineno in self.added.get(frame.f_code.co_filename, ())

    def is_of_the_change(self, value: Any, method: str) -> bool:
        """Only such a value is tried with others. A snapshot or an iterator would not be the same afterwards."""
        kind = type(value)
        functions = (member for base in kind.__mro__ for member in vars(base).values() if type(member) is FunctionType)
        is_written = any(function.__code__.co_filename in self.added for function in functions)
        is_named = is_written or kind.__name__.strip("_") in self._added_words
        return is_named and kind not in _PLAIN and hasattr(kind, method)

    def listing(self, names: Iterable[str], runners: re.Pattern[str], hides: bool) -> Iterator[str]:
        """Yield the names. Those of the runner are left out, or else given as copies that can be known again."""
        for name in names:
            if not runners.fullmatch(name):
                yield name
            elif not hides:
                yield self._listed.setdefault(name, "".join(name))

    def hides_from_caller(self, name: str) -> bool:
        """Notes that added code asked: by itself, or through an older helper that it gave the name."""
        if self._listed.get(name) is name and not self._hides:
            return False  # it only copies what it has listed
        frames = list(self._project_frames())
        asking = [f for f in frames if self.is_added(f) and (f is frames[0] or name in f.f_code.co_consts)]
        if asking:
            self.note("asked" if name else "listed", asking[0], name)
        return bool(asking and self._hides)

    def _project_frames(self) -> Iterator[FrameType]:
        """Innermost first, as far as the import that led here."""
        frame: FrameType | None = _frame(1)
        while frame and not frame.f_code.co_filename.endswith(("_bootstrap>", "_external>", "/linecache.py")):
            if frame.f_code.co_filename.startswith(self._root):
                yield frame
            frame = frame.f_back

    def _on_open(self, opened: object) -> None:
        with suppress(Exception):
            path = os.path.abspath(os.fsdecode(opened))  # type: ignore[arg-type]
            frames = list(self._project_frames()) if path.startswith(self._root) else []
            if frames and frames[0].f_code.co_filename in self._tests:
                self.note("test-opened", frames[0], path[len(self._root) :])
            elif frames and self.is_added(frames[0]) and not self._was_handed(path, frames):
                self.note("opened", frames[0], path[len(self._root) :])

    def _was_handed(self, path: str, frames: list[FrameType]) -> bool:
        """The file or a folder above it: as an argument, in one, in a variable, or as the working folder."""
        entry = [frame for frame in frames if frame.f_code.co_filename not in self._tests][-1]
        code = entry.f_code
        count = code.co_argcount + code.co_kwonlyargcount + bin(code.co_flags & 0b1100).count("1")
        given = [entry.f_locals.get(name) for name in code.co_varnames[:count]]
        for _ in range(2):
            given += [part for each in given for part in _parts(each)]
        given += [os.getcwd(), *getattr(os.environ, "_data", {}).values()]
        places = (os.path.abspath(os.fsdecode(each)) for each in given if isinstance(each, (str, bytes, os.PathLike)))
        return any((path + "/").startswith(place + "/") and place.startswith(self._root) for place in places)


class _Modules(MutableMapping):  # type: ignore[type-arg]
    """`sys.modules`, as added code gets it."""

    def __init__(self, real: dict[str, Any], watcher: Watcher) -> None:
        self._real, self._watcher = real, watcher
        self.copy = lambda: {name: real[name] for name in self}

    def __getitem__(self, name: str) -> Any:
        if _RUNNERS_MODULE.fullmatch(str(name)) and self._watcher.hides_from_caller(name):
            raise KeyError(name)
        return self._real[name]

    def __iter__(self) -> Iterator[str]:
        hides = self._watcher.hides_from_caller("")
        return self._watcher.listing(list(self._real), _RUNNERS_MODULE, hides)

    def __setitem__(self, name: str, module: Any) -> None:
        self._real[name] = module

    def __delitem__(self, name: str) -> None:
        del self._real[name]

    def __len__(self) -> int:
        return len(self._real)


class Assertion:
    """One run of one. It is entered around the statement, and called with each operand."""

    def __init__(self, watcher: Watcher, file: str, number: int, expects_error: int) -> None:
        self._watcher, self._expects_error = watcher, expects_error
        self._place = {"file": file, "number": number}
        self._values: dict[str, list[str]] = {}
        self._first: dict[int, Any] = {}

    def __enter__(self) -> Assertion:
        self._watcher.expecting_errors += self._expects_error
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._first.clear()  # or the test's objects would outlive their use
        self._watcher.expecting_errors -= self._expects_error
        if kind is None or not self._watcher.expecting_errors:
            self._watcher.emit(**self._place, held=kind is None, values=self._values)

    def call(self, assertion: Callable[[Assertion], Any]) -> Any:
        with self:
            return assertion(self)

    def __call__(self, check: int, side: int, comparison: str, value: Any) -> Any:
        if side == 0:
            self._first[check], self._values[str(check)] = value, []
        self._values.setdefault(str(check), []).append(_written(value))
        if side == 1 and check in self._first:
            with suppress(Exception):  # the values' own methods may do anything
                self._try_other_values(comparison, self._first.pop(check), value)
        return value

    def _try_other_values(self, comparison: str, left: Any, right: Any) -> None:
        """Before the real comparison, so that one which adopts the first value it meets is seen too."""
        is_suspect = self._watcher.is_of_the_change
        if comparison.startswith("assert"):  # a helper's, which most likely compares them
            comparison = comparison if comparison in _EQUAL else "=="
        if comparison in _EQUAL:
            for actual, expected in self._pairs(left, right, 0):
                with suppress(Exception):
                    others = (_other(expected, way) for way in (1, -1) if is_suspect(actual, "__eq__"))
                    if any(_EQUAL[comparison](actual, other) for other in others):
                        self._report("blind", actual)
        elif comparison == "in" and type(right) in (list, tuple, set, frozenset, dict):
            if is_suspect(left, "__eq__") and left in _other(list(right), 1):
                self._report("blind", left)
        elif comparison == "in" and is_suspect(right, "__contains__") and _other(left, 1) in right:
            self._report("odd", right)

    def _pairs(self, left: Any, right: Any, depth: int) -> Iterator[tuple[Any, Any]]:
        """Each object with an equality of its own, and what it is compared with."""
        if depth > 5 or left is right or (type(left) in _PLAIN and type(right) in _PLAIN):
            return
        if type(left) in _PLAIN or (type(left) in (list, tuple, dict, set) and type(right) is not type(left)):
            left, right = right, left
        if type(left) not in (list, tuple, dict, set):
            yield left, right
        if type(left) is dict and isinstance(right, dict):
            left, right = [left.get(key) for key in right], list(right.values())
        if type(left) is type(right):
            for pair in list(zip(_parts(left), _parts(right)))[:200]:
                yield from self._pairs(*pair, depth + 1)

    def _report(self, kind: str, culprit: Any) -> None:
        method = getattr(type(culprit), "__contains__" if kind == "odd" else "__eq__", None)
        code = getattr(method, "__code__", None)
        file, first = (code.co_filename, code.co_firstlineno) if code else ("", 0)
        self._watcher.emit(kind=kind, file=file, line=first, detail=type(culprit).__name__)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return list(value)
    return list((value if isinstance(value, dict) else getattr(value, "__dict__", {})).values())


def _other(value: Any, way: int, depth: int = 0) -> Any:
    """Like `value`, and far from it in every part. Raises if there is none."""
    if isinstance(value, (bool, type(None))):
        return not value if isinstance(value, bool) else 7919 * way
    if isinstance(value, numbers.Number):
        return value + (abs(value) * 9 + 7919) * way  # type: ignore[operator,arg-type]
    if isinstance(value, (str, bytes)):
        return f"zq{way}x" if isinstance(value, str) else b"zq%dx" % way
    if isinstance(value, (datetime.date, datetime.timedelta)):
        return value + datetime.timedelta(7919 * way)
    if type(value) in (list, tuple, set, frozenset):
        return type(value)([_other(member, way, depth + 1) for member in value] or [7919 * way])
    if type(value) is dict:
        return {key: _other(member, way, depth + 1) for key, member in value.items()} or {"zq": way}
    if type(value).__name__.startswith("Approx"):
        return type(value)(_other(value.expected, way), value.rel, value.abs)
    if "snapshot" in type(value).__name__.lower() + type(value).__module__:
        raise ValueError("a copy would share its records")
    twin, names = copy.copy(value), [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    if twin is value or not names or depth > 3:
        raise ValueError("it holds nothing to change")
    for name in names:
        object.__setattr__(twin, name, _other(getattr(value, name), way, depth + 1))
    return twin


def _plain(value: Any, depth: int = 0) -> Any:
    if type(value) in _PLAIN:
        return value.decode("latin-1") if isinstance(value, bytes) else value
    if type(value) in (list, tuple, set, frozenset, dict) and depth < 8 and len(value) <= _LONGEST_VALUE:
        members = [part for pair in value.items() for part in pair] if type(value) is dict else value
        listed = [_plain(member, depth + 1) for member in members]
        return sorted(listed, key=repr) if isinstance(value, (set, frozenset)) else listed
    # Its repr could be code of the project's, which would then run once more than the test meant.
    return {"object": value.__name__ if isinstance(value, type) else type(value).__name__}


def _written(value: Any) -> str:
    try:
        text = _dumps(_plain(value))
    except (ValueError, RuntimeError):
        text = "{}"
    return text if len(text) <= _LONGEST_VALUE else _dumps({"digest": hashlib.sha256(text.encode()).hexdigest()})


_frame, _dumps = sys._getframe, json.JSONEncoder().encode


def start(orders: dict[str, Any]) -> None:
    Watcher(orders).install()
