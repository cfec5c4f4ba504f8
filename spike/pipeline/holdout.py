"""Hidden tests, kept outside the repository and laid beside the pinned test only in a clean room."""

from pathlib import Path

from spike.git.snapshots import CACHES, LITTER
from spike.model import limits
from spike.model.errors import Usage
from spike.model.facts import Holdout
from spike.model.globs import compile_globs
from spike.model.pin import is_inside
from spike.system.files import files_under


def read_holdout(path: Path) -> Holdout:
    if path.is_file():
        return Holdout({path.name: path.read_bytes()})
    litter = compile_globs((*CACHES, *LITTER))
    files = [
        name for name in files_under(path) if is_inside(name) and not litter.match(name) and (path / name).is_file()
    ]
    if not files:
        raise Usage(f"There are no hidden tests at {path}; give --holdout a test file or a folder of them.")
    if len(files) > limits.ARTIFACT_FILES or sum((path / n).stat().st_size for n in files) > limits.ARTIFACT_BYTES:
        raise Usage(f"{path} is too large for a holdout; give --holdout only the hidden tests and their data.")
    return Holdout({name: (path / name).read_bytes() for name in files})
