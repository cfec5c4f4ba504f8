"""Reads an object's fields without running any of its code. A getter or a `__repr__` might change what the test sees.

A private field counts only if the class shows it: through a property that just returns it, which then lends it its
name, or by reading it in a method such as `__eq__`. So a cache, a lock or a connection is left out.
"""

from __future__ import annotations

import dis
import functools
import os
import re
import sys
from contextlib import suppress
from types import CodeType, FunctionType, GetSetDescriptorType, MemberDescriptorType
from typing import Any, Callable

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_SHOWING_METHODS = ("__eq__", "__lt__", "__contains__", "__iter__", "__len__", "__bool__", "__repr__", "__str__")
_READS_EVERY_FIELD = {"__dict__", "vars", "__slots__"}
_BOOKKEEPING = re.compile(r"cache|memo|hash|^_sa_|^__(?!pydantic_extra)")  # in a private field's name
_DEEPEST_CALL = 2  # from `__eq__` to a method that makes its key, and on to a property


def fields_of(value: Any) -> dict[str, Any]:
    """Give the public fields of an object, and the private ones that its class shows."""
    layout = _layout_of(type(value))
    fields = {}
    for name, member in stored_fields(value).items():
        if name in layout.getters:
            fields[layout.getters[name]] = member
        elif name == "__pydantic_extra__":
            fields.update(member or {})
        elif layout.shows(name):
            fields[name] = member
    return fields


def stored_fields(value: Any) -> dict[str, Any]:
    """Give all that an object holds in its `__dict__` and its slots."""
    fields: dict[Any, Any] = {}
    for name, descriptor in _layout_of(type(value)).storage.items():
        with suppress(AttributeError):  # a slot may be empty
            stored = descriptor.__get__(value)
            fields.update(stored if name == "__dict__" else {name: stored})
    return {name: member for name, member in fields.items() if type(name) is str}


def computed_fields(kind: type) -> list[str]:
    """Name the public fields that a class works out when it is asked, and which are therefore not read."""
    return _layout_of(kind).computed


def class_attribute(kind: type, name: str) -> Any:
    """Look a name up in a class and its bases, without asking its metaclass. Returns None if it is not there."""
    return _layout_of(kind).attributes.get(name)


def has_equality(kind: type) -> bool:
    """Tell whether two objects of this class can be equal without being the same."""
    return class_attribute(kind, "__eq__") is not object.__eq__


def is_from_a_library(kind: type) -> bool:
    """Tell whether a class is Python's own or an installed package's, as against the project's."""
    module = sys.modules.get(kind.__module__)
    if module is None:
        return False
    file = vars(module).get("__file__")
    if not isinstance(file, str):
        return kind.__module__ != "__main__"
    return file.startswith(_STANDARD_LIBRARY) or "site-packages" in file or "dist-packages" in file


class _Layout:
    """Where the objects of one class keep their fields, and which of those count."""

    def __init__(self, kind: type) -> None:
        self.attributes: dict[str, Any] = {}
        self.storage: dict[str, Any] = {}
        for base in reversed(kind.__mro__[:-1]):
            for name, attribute in vars(base).items():
                self.attributes[name] = attribute
                is_the_dict = name == "__dict__" and type(attribute) is GetSetDescriptorType
                if is_the_dict or type(attribute) is MemberDescriptorType:
                    self.storage[name] = attribute
        self.attributes.setdefault("__eq__", object.__eq__)

        public = {name: attribute for name, attribute in self.attributes.items() if not name.startswith("_")}
        self.getters = {}  # the public name of each private field that a property just returns
        for name, attribute in public.items():
            field = _field_returned_by(attribute)
            if field.startswith("_"):
                self.getters[field] = name
        self.computed = sorted(name for name in public if _is_computed(public[name]))
        self._cached = {name for name in self.computed if "cached" in type(public[name]).__name__.lower()}
        self._read = self._names_read_by(_SHOWING_METHODS, _DEEPEST_CALL)

    def shows(self, name: str) -> bool:
        """Tell whether a stored field is part of the object's value."""
        if not name.startswith("_"):
            return name not in self._cached
        is_read = name in self._read or not self._read.isdisjoint(_READS_EVERY_FIELD)
        without_its_class = re.sub(r"^_[^_]\w*?__", "_", name)  # Python stores `__total` as `_Cart__total`
        return is_read and not _BOOKKEEPING.search(without_its_class)

    def _names_read_by(self, methods: Any, depth: int) -> set[str]:
        names: set[str] = set()
        for method in methods:
            function = self.attributes.get(method)
            function = function.fget if type(function) is property else function
            while type(function) is FunctionType:
                names |= _names_in(function.__code__)
                function = vars(function).get("__wrapped__")
        return names | self._names_read_by(names, depth - 1) if depth else names


_layout_of: Callable[[type], _Layout] = functools.lru_cache(maxsize=None)(_Layout)


def _names_in(code: CodeType) -> set[str]:
    inner = [_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(*inner)


def _is_computed(attribute: Any) -> bool:
    if type(attribute) in (FunctionType, MemberDescriptorType, classmethod, staticmethod):
        return False
    return hasattr(type(attribute), "__get__") and not callable(attribute)


def _field_returned_by(attribute: Any) -> str:
    """Name the field of a property whose whole body is `return self.FIELD`. Returns "" for anything else."""
    if type(attribute) is not property or type(attribute.fget) is not FunctionType:
        return ""
    steps = [step for step in dis.get_instructions(attribute.fget) if step.opname not in ("RESUME", "NOP")]
    operations = [step.opname.replace("_BORROW", "") for step in steps]
    return str(steps[1].argval) if operations == ["LOAD_FAST", "LOAD_ATTR", "RETURN_VALUE"] else ""
