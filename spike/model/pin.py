"""The pin: everything that `spike start` fixes. Its id is the SHA-256 of `pin.json`."""

import hashlib
from dataclasses import KW_ONLY, field

from spike.model.errors import BadData
from spike.model.frozen import frozen
from spike.model.paths import PathKinds
from spike.model.shape import decode


@frozen
class Options:
    """The user's choices. Commands hold placeholders such as `<repo>` in place of this machine's paths."""

    command: str | None = None
    suite: str | None = None
    no_suite: bool = False
    build: str | None = None
    checks: list[str] = field(default_factory=list)
    scope: list[str] = field(default_factory=list)
    repeat: int = 5
    timeout: float | None = None
    max_steps: int | None = None
    allow: list[str] = field(default_factory=list)
    strict: bool = False
    allow_import_error: bool = False


@frozen
class Layout:
    """Which files are protected, as gitignore-style globs."""

    tests: list[str] = field(default_factory=list)  # tests and their data
    # Whatever steers the runner, the agent's hooks or spike.
    config: list[str] = field(default_factory=list, metadata={"key": "oracle"})
    sections: dict[str, list[str]] = field(default_factory=dict)  # file name -> its protected sections
    source: list[str] = field(default_factory=list)  # production, whatever else matches


@frozen
class OwnPackage:
    """The project itself as an installed distribution; a replay recreates its metadata."""

    name: str
    version: str
    entry_points: str = ""


@frozen
class Toolchain:
    """What the test ran with. `source_roots` are folders of the tree to import from."""

    name: str = ""
    version: str = ""
    platform: str = ""
    packages: dict[str, str] = field(default_factory=dict)
    source_roots: list[str] = field(default_factory=list)
    own: list[OwnPackage] = field(default_factory=list)


@frozen
class Measured:
    """What start saw on the base."""

    selected: list[str] = field(default_factory=list)  # empty when the test could not be imported yet
    fatal: bool = False  # the test hung or took the runner down, so suite runs leave it out
    skipped_parts: int = 0
    canaries: list[str] = field(default_factory=list)  # those that behaved, and so can be trusted
    test_seconds: float = 0
    suite_seconds: float = 0
    build_seconds: float = 0
    baseline_sha256: str | None = None


@frozen
class HoldoutPin:
    """All that is kept of the hidden tests: their digest, and how many ran and skipped on the base."""

    sha256: str
    tests: int = 0
    skipped: int = 0


@frozen
class Pin:
    """Paths are relative to the work tree's root. `base` and `carried` are git trees of the files' exact bytes."""

    _: KW_ONLY
    id: str
    hypothesis: str
    test: str
    test_file: str
    test_sha256: str
    runner: str
    folder: str = "."
    started: float
    deadline: float
    seconds: float
    base: str
    carried: str
    commit: str | None = None
    empty_folders: list[str] = field(default_factory=list)
    converts_line_ends: bool = False
    options: Options = field(default_factory=Options)
    layout: Layout = field(default_factory=Layout)
    variables: dict[str, str] = field(default_factory=dict)
    toolchain: Toolchain = field(default_factory=Toolchain)
    measured: Measured = field(default_factory=Measured)
    holdout: HoldoutPin | None = None
    issue: str | None = None
    host_sha256: str = ""

    @property
    def test_name(self) -> str:
        """The selector without its file; empty when a whole file is pinned."""
        return self.test.removeprefix(self.test_file).removeprefix("::")

    def selects(self, test_id: str) -> bool:
        return test_id == self.test or test_id.startswith((self.test + "::", self.test + "["))

    def test_commands(self) -> list[str]:
        """What a clean room runs, for a person or a reviewer to read."""
        options, runner = self.options, self.options.command or self.runner
        commands = [f"build: {options.build}"] if options.build else []
        commands.append(f"test: {runner} {self.test}")
        return commands + ([] if options.no_suite else [f"suite: {options.suite or runner}"])

    def path_kinds(self) -> PathKinds:
        layout = self.layout
        return PathKinds(self.test_file, self.folder, layout.tests, layout.config, layout.source)


@frozen
class Host:
    """This machine's side of a pin. It never enters a bundle."""

    program: str  # the interpreter or toolchain driver
    places: dict[str, str] = field(default_factory=dict)  # path -> placeholder
    nonce: str = ""  # keeps the digest in the pin from confirming a guessed path


MOST_REPEATS = 1000


def is_inside(path: str) -> bool:
    """Whether a relative path from a file stays under the folder that it is joined to."""
    return path == "." or ("\0" not in path and not {"", ".", "..", ".git"} & set(path.lower().split("/")))


def is_object_id(text: str) -> bool:
    return len(text) == 40 and not text.strip("0123456789abcdef")


def read_pin(content: bytes) -> Pin:
    pin = decode(Pin, content, "pin.json")
    paths = [pin.id, pin.test_file, pin.folder, *pin.empty_folders, *pin.toolchain.source_roots]
    sound = all(map(is_inside, paths)) and is_object_id(pin.base) and is_object_id(pin.carried)
    if not (
        sound and pin.test.startswith(pin.test_file) and 1 <= pin.options.repeat <= MOST_REPEATS and pin.seconds > 0
    ):
        raise BadData("pin.json holds a path or value that spike never writes; get an intact copy.")
    return pin


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def pinned_digest(content: bytes, converts_line_ends: bool) -> str:
    """Where git converts line ends, a stash or checkout rewrites them with no edit by anyone."""
    return sha256(content.replace(b"\r\n", b"\n") if converts_line_ends else content)


def is_pin_id(given: str) -> bool:
    return 12 <= len(given) <= 64 and not given.lower().strip("0123456789abcdef")
