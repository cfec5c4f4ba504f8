"""The typed records that come from the declarations in spike/task/options.py.

They are written out so that mypy can read them, and so that `spike verify` need not import the declarations.
"""

import dataclasses

from spike.model.options import Options
from spike.task.anchoring import absolute_path
from spike.task.options import OPTIONS

PINNED_OPTIONS = '''\
"""The options that a pin stores. `make docs` writes this file from spike/task/options.py."""

from dataclasses import field

from spike.model.frozen import frozen


@frozen
class Options:
    """The user's choices. Commands hold placeholders such as `<repo>` in place of this machine's paths."""

{fields}


# The least and the most that spike ever writes.
RANGES = {{
{ranges}
}}
'''

API_OPTIONS = '''\
"""The options that `spike.api.review` takes. `make docs` writes this file from options.py."""

import os
from collections.abc import Sequence
from typing import TypeAlias, TypedDict

AnyPath: TypeAlias = str | os.PathLike[str]
Texts: TypeAlias = AnyPath | Sequence[AnyPath] | None  # for an option that can be repeated


class ReviewSettings(TypedDict, total=False):
    """The options of `spike review` that are also config keys."""

{fields}


# Those that name a path outside the repository.
OUTSIDE_PATHS = [
{paths}
]
'''


def option_records():
    """Give the content of each generated module, by its path."""
    return {"spike/model/options.py": pinned_options(), "spike/task/api_options.py": api_options()}


def pinned_options():
    # The order of the fields is that of the keys in pin.json, so each keeps its place and a new one goes last.
    places = {field.name: place for place, field in enumerate(dataclasses.fields(Options))}
    pinned = [option for option in OPTIONS if option.pin_key]
    pinned.sort(key=lambda option: places.get(option.pin_key, len(places)))
    bounded = [option for option in pinned if option.range and option.range.binds_the_pin]
    return PINNED_OPTIONS.format(
        fields=indented(f"{option.pin_key}: {pinned_type_and_default(option)}" for option in pinned),
        ranges=indented(f'"{option.pin_key}": ({option.range.least}, {option.range.most}),' for option in bounded),
    )


def pinned_type_and_default(option):
    if option.is_repeatable:
        return "list[str] = field(default_factory=list)"
    if option.type == bool | None:
        return "bool = False"
    if option.is_duration:
        return "float | None = None"
    if option.default is None:
        return f"{option.type} = None"
    return f"{str(option.type).removesuffix(' | None')} = {option.default!r}"


def api_options():
    taken = [option for option in OPTIONS if "review" in option.commands]
    return API_OPTIONS.format(
        fields=indented(f"{option.name}: {keyword_type(option)}" for option in taken),
        paths=indented(f'"{option.name}",' for option in taken if option.anchor is absolute_path),
    )


def keyword_type(option):
    if option.is_repeatable:
        return "Texts"
    return "AnyPath | None" if option.anchor else str(option.type)


def indented(lines):
    return "\n".join(f"    {line}" for line in lines)
