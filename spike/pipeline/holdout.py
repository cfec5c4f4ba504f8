"""Hidden tests, kept outside the repository and laid beside the pinned test only in a clean room."""

import json
import posixpath
from pathlib import Path

from spike.git.snapshots import CACHES, LITTER
from spike.model import limits
from spike.model.errors import Usage
from spike.model.frozen import frozen
from spike.model.globs import compile_globs
from spike.model.pin import is_inside, sha256
from spike.room.room import Recorded, Room
from spike.system.files import files_under


@frozen
class Holdout:
    files: dict[str, bytes]

    @classmethod
    def read(cls, path: Path) -> "Holdout":
        if path.is_file():
            return cls({path.name: path.read_bytes()})
        litter = compile_globs((*CACHES, *LITTER))
        names = [name for name in files_under(path) if is_inside(name) and not litter.match(name)]
        files = [name for name in names if (path / name).is_file()]
        if not files:
            raise Usage(f"There are no hidden tests at {path}; give --holdout a test file or a folder of them.")
        if len(files) > limits.ARTIFACT_FILES or sum((path / n).stat().st_size for n in files) > limits.ARTIFACT_BYTES:
            raise Usage(f"{path} is too large for a holdout; give --holdout only the hidden tests and their data.")
        return cls({name: (path / name).read_bytes() for name in files})

    @property
    def sha256(self) -> str:
        return sha256(json.dumps(sorted((name, sha256(content)) for name, content in self.files.items())).encode())

    def run_in(self, room: Room) -> Recorded:
        beside = posixpath.dirname(room.pin.test_file)
        test_names = compile_globs(glob for glob in room.runner.layout.tests if "/" not in glob)
        suffix = posixpath.splitext(room.pin.test_file)[1]
        candidates = [name for name in self.files if name.endswith(suffix)]
        tests = [name for name in candidates if test_names.match(posixpath.basename(name))] or candidates
        room.lay({posixpath.join(beside, name): content for name, content in self.files.items()})
        return room.run_tests("holdout", files=[posixpath.join(beside, name) for name in tests or self.files])
