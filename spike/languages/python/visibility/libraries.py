"""What is known of the libraries that Python projects use. Of any other, spike assumes the worst."""

from spike.languages.python.imports import is_standard


def _names(words: str) -> tuple[str, ...]:
    return tuple(words.split())


# They read the types of a class's fields, and not those of its methods.
_READING_FIELDS = _names("pydantic pydantic_settings msgspec sqlalchemy flask_sqlalchemy sqlmodel beanie odmantic")
# They can read the field types of any dataclass whose instance they are handed.
_SERIALISING = _names(
    """apischema cattr cattrs dacite dataclass_wizard dataclasses_json desert hydra marshmallow_dataclass mashumaro
    msgspec omegaconf pydantic.TypeAdapter serde simple_parsing typedload tyro"""
)
_READING_FUNCTIONS = _names(
    """beartype cyclopts defopt dependency_injector dishka fastapi fire injector litestar mcp multimethod ninja plum
    strawberry typeguard typer"""
)
# Importing one of these changes nothing else, and neither does using it as a base or a decorator.
_SELF_CONTAINED = _names(
    """aiohttp anyio attr attrs babel boto3 bs4 cachetools colorama cryptography dateutil deprecated httpx jinja2
    markupsafe marshmallow matplotlib mock more_itertools mypy_extensions numpy packaging pandas pkg_resources psutil
    pygments pytest pytz requests rich scipy setuptools six tenacity toml tomli tqdm urllib3 wcwidth werkzeug wrapt
    yaml zope"""
)
_IGNORING_TYPES = (
    *_SELF_CONTAINED,
    *_names("click django docutils flask flask_login rest_framework sphinx starlette tornado twisted wtforms"),
)
# The parts of otherwise harmless libraries that are imported for what that does.
_ACTING = _names("antigravity readline rlcompleter site this")


def only_dispatches(dotted: str) -> bool:
    """Tell whether this is a part of `singledispatch`, which chooses a function by the type of a parameter."""
    return dotted.startswith("functools.singledispatch")


def ignores_types(dotted: str) -> bool:
    """Tell whether this decorator, base class or function is known to take no notice of annotations."""
    if only_dispatches(dotted):
        return not dotted.endswith(".register")
    if dotted.startswith("pydantic.") and dotted.endswith("validator"):
        return True
    return is_standard(dotted) or _lies_in(dotted, _IGNORING_TYPES)


def reads_types(dotted: str) -> bool:
    """Tell whether this lies in a library that is known to read annotations."""
    return _lies_in(dotted, _READING_FIELDS + _SERIALISING + _READING_FUNCTIONS)


def reads_only_fields(dotted: str) -> bool:
    """Tell whether this base class or class decorator is known to leave the annotations of methods alone."""
    return _lies_in(dotted, _READING_FIELDS + _SERIALISING)


def serialises(dotted: str) -> bool:
    """Tell whether this can read the field types of a dataclass that it is never told of by name."""
    return _lies_in(dotted, _SERIALISING)


def may_serialise(source: str) -> bool:
    """Tell, from its text alone, whether a module may import something that `serialises`."""
    return any(library.rpartition(".")[2] in source for library in _SERIALISING)


def is_harmless_to_import(dotted: str) -> bool:
    """Tell whether importing this module is known to change nothing that the program would notice."""
    if is_standard(dotted):
        return not _lies_in(dotted, _ACTING)
    # A deeper module may well be a plug-in.
    return dotted.count(".") < 2 and (_lies_in(dotted, _IGNORING_TYPES) or reads_types(dotted))


def registers_nothing(dotted: str) -> bool:
    """Tell whether using this as a decorator or a base, or to make a value, is known to change nothing else."""
    if is_standard(dotted):
        return not dotted.endswith(".register")
    return _lies_in(dotted, (*_SELF_CONTAINED, "click", "pydantic", "msgspec"))


def _lies_in(dotted: str, libraries: tuple[str, ...]) -> bool:
    return any(dotted == library or dotted.startswith(library + ".") for library in libraries)
