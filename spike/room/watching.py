"""Setting up a watched run, in which assertions report themselves, and reading what they said."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from spike.git.command import GitFailed
from spike.git.objects import ObjectStore
from spike.model.frozen import frozen
from spike.model.masking import Masker
from spike.model.runs import Asserted, Note, Watch
from spike.model.shape import from_data
from spike.rules.static.assertions import can_watch
from spike.rules.static.watchable import with_opening, with_reports
from spike.runners.probe_events import PROBES, json_lines

_JS_VARIABLES = ("NODE_TEST_CONTEXT", "JEST_WORKER_ID", "VITEST", "VITEST_WORKER_ID", "VITEST_POOL_ID", "VITEST_MODE")


@frozen
class Watching:
    """`tests`: the files to watch. `added`: lines by file. `hide`: keep the runner's signs from those lines."""

    tests: list[str]
    added: Mapping[str, frozenset[int]]
    hide: bool = False


def rewritten_files(watching: Watching, root: Path, folder: Path, store: ObjectStore, base: str) -> dict[str, bytes]:
    def read(path: str) -> bytes:
        return (root / path).read_bytes() if (root / path).is_file() else b""

    files = {path: with_reports(path, read(path)) for path in watching.tests}
    events = json.dumps(str(folder / "watch.jsonl"))
    probe = (PROBES / "spike_watch.js").read_text().replace("EVENTS_FILE", events)
    for path in filter(_is_javascript, watching.tests):
        files[path] = with_opening(path, files[path], "// @ts-nocheck\n") + b"\n" + probe.encode()
    if watching.hide and (scripts := list(filter(_is_javascript, watching.added))):
        # A variable is hidden from the whole process, so not one that older code may depend on.
        names = json.dumps([name for name in _JS_VARIABLES if not _mentions(store, base, name)])
        hiding = f"// @ts-nocheck\nfor (const name of {names}) delete globalThis.process?.env?.[name];"
        files |= {path: with_opening(path, read(path), hiding) for path in scripts}
    return files


def watch_orders(watching: Watching, root: Path, folder: Path) -> dict[str, str]:
    """Returns the variable that switches the Python probe on."""
    orders = {
        "events": str(folder / "watch.jsonl"),
        "root": str(root),
        "tests": [f"{root}/{path}" for path in watching.tests],
        "added": {f"{root}/{path}": sorted(lines) for path, lines in watching.added.items()},
        "hide": watching.hide,
    }
    (folder / "watch.json").write_text(json.dumps(orders))
    return {"SPIKE_WATCH": str(folder / "watch.json")}


def read_watch(root: Path, folder: Path, masker: Masker) -> Watch | None:
    """None if no probe spoke. Of runs that are alike, the last is kept."""
    events: dict[str, Asserted | Note] = {}
    for event in json_lines(folder / "watch.jsonl"):
        with suppress(ValueError):
            written = masker.text(json.dumps(event).replace(f'"file": "{root}/', '"file": "'))
            events.pop(written, None)
            data = json.loads(written)
            events[written] = from_data(Note, data) if "kind" in data else from_data(Asserted, data)
    found = events.values()
    watch = Watch([each for each in found if isinstance(each, Asserted)], [n for n in found if isinstance(n, Note)])
    return watch if os.path.exists(folder / "watch.jsonl") else None


def _is_javascript(path: str) -> bool:
    return can_watch(path) and not path.endswith(".py")


def _mentions(store: ObjectStore, tree: str, name: str) -> bool:
    with suppress(GitFailed):
        return bool(store.git("grep", "-lE", rf"env\W+{re.escape(name)}\b", tree, "--", "*js", "*ts", "*sx"))
    return False
