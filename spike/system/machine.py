"""This machine's paths and secrets, for masking."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from spike.core.masking import HOME, REPO, TMP, Masker, secrets_in
from spike.system.files import temp_root

_SHARED_PREFIXES = ("/usr", "/usr/local", "/opt")


def places_of(root: Path, more: Mapping[str, str]) -> dict[str, str]:
    """Path -> placeholder. `more` holds the toolchain's folders."""
    home = os.path.expanduser("~")
    places = {str(temp_root()): TMP, home: HOME, os.path.realpath(home): HOME}
    places |= {path: mark for path, mark in more.items() if path not in _SHARED_PREFIXES}
    return places | {str(root): REPO}


def masker_for(places: Mapping[str, str]) -> Masker:
    own = {prefix: "<spike>" for prefix in (sys.base_prefix, sys.prefix) if prefix not in _SHARED_PREFIXES}
    own |= {str(Path(__file__).parents[1]): "<spike>/spike", "/tmp": TMP, str(temp_root()): TMP}
    own[os.path.expanduser("~")] = HOME
    return Masker(own | dict(places), secrets_in(os.environ), os.uname().nodename)
