"""This machine's paths and secrets, which are masked in everything that is stored.

To mask is to put a placeholder in the place of one, as `<home>` for `/home/ann`.
"""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from spike.model.masking import HOME, REPO, TMP, Masker, secrets_in, secrets_in_dotenv
from spike.system.files import read_if_file
from spike.system.scratch import temp_root

_SHARED_PREFIXES = ("/usr", "/usr/local", "/opt")  # these give nothing away


def places_of(root: Path, more: Mapping[str, str]) -> dict[str, str]:
    """Map the paths of this machine to their placeholders. `more` does so for the toolchain's folders."""
    home = os.path.expanduser("~")
    places = {str(temp_root()): TMP, home: HOME, os.path.realpath(home): HOME}
    places |= {path: placeholder for path, placeholder in more.items() if path not in _SHARED_PREFIXES}
    places[str(root)] = REPO
    return places


def masker_for(places: Mapping[str, str], dotenv: bool = True) -> Masker:
    """Make a masker for these places and spike's own, and for the secrets in the environment and in `.env` files.

    Without `dotenv`, it keeps to the secrets that the environment can give back when a stored command is run.
    """
    root = next((Path(path) for path, placeholder in places.items() if placeholder == REPO), None)
    secrets = _dotenv_secrets(root) if root and dotenv else {}
    secrets |= secrets_in(os.environ)
    # Where the same path has two placeholders, that of `places` wins.
    return Masker(_places_of_spike() | dict(places), secrets, os.uname().nodename)


def _places_of_spike() -> dict[str, str]:
    places = {prefix: "<spike>" for prefix in (sys.base_prefix, sys.prefix) if prefix not in _SHARED_PREFIXES}
    places[str(Path(__file__).parents[1])] = "<spike>/spike"
    places["/tmp"] = TMP
    places[str(temp_root())] = TMP
    places[os.path.expanduser("~")] = HOME
    return places


def _dotenv_secrets(root: Path) -> dict[str, str]:
    """Read the secrets of the project's `.env` files. A command may load these for itself, and print them."""
    secrets: dict[str, str] = {}
    for name in (".env", ".env.local"):
        with suppress(OSError):
            secrets |= secrets_in_dotenv(os.fsdecode(read_if_file(root / name) or b""))
    return secrets
