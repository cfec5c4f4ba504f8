"""Reading TOML."""

import tomllib
from pathlib import Path
from typing import Any

from spike.model.errors import BadData


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadData(f"{path} is not UTF-8 (it may be UTF-16, as PowerShell writes); save it as UTF-8.") from None
    except RecursionError:
        raise BadData(f"{path} nests its values too deeply to be read; flatten it.") from None
    except tomllib.TOMLDecodeError as error:
        raise BadData(f"{path} is not valid TOML: {error}; correct it.") from None
