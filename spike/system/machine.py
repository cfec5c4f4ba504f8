"""This machine's paths and secrets, for masking."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from spike.model.masking import HOME, REPO, TMP, Masker, secrets_in, secrets_in_dotenv
from spike.system.files import read_if_file, temp_root

_SHARED_PREFIXES = ("/usr", "/usr/local", "/opt")


def places_of(root: Path, more: Mapping[str, str]) -> dict[str, str]:
    """Path -> placeholder. `more` holds the toolchain's folders."""
    home = os.path.expanduser("~")
    places = {str(temp_root()): TMP, home: HOME, os.path.realpath(home): HOME}
    places |= {path: mark for path, mark in more.items() if path not in _SHARED_PREFIXES}
    return places | {str(root): REPO}


def masker_for(places: Mapping[str, str], dotenv: bool = True) -> Masker:
    """`dotenv` False keeps to secrets that the environment can give back to a pinned command."""
    own = {prefix: "<spike>" for prefix in (sys.base_prefix, sys.prefix) if prefix not in _SHARED_PREFIXES}
    own |= {str(Path(__file__).parents[1]): "<spike>/spike", "/tmp": TMP, str(temp_root()): TMP}
    own[os.path.expanduser("~")] = HOME
    root = next((Path(path) for path, mark in places.items() if mark == REPO and dotenv), None)
    return Masker(own | dict(places), _dotenv_secrets(root) | secrets_in(os.environ), os.uname().nodename)


def _dotenv_secrets(root: Path | None) -> dict[str, str]:
    """A command may load these for itself, and print them."""
    found: dict[str, str] = {}
    for path in (root / ".env", root / ".env.local") if root else ():
        with suppress(OSError):
            found |= secrets_in_dotenv(os.fsdecode(read_if_file(path) or b""))
    return found
