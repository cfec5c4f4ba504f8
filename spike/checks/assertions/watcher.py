"""Has each assertion report its operands and whether it held, and notes what added code asks of its surroundings."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from spike.git.command import GitFailed
from spike.git.objects import ObjectStore
from spike.languages.runners.probe_events import json_lines
from spike.languages.watching.assertions import can_watch
from spike.languages.watching.instrument import with_handlers_noted, with_opening, with_reports
from spike.model.frozen import frozen
from spike.model.runs import Asserted, Note, Results, Watch
from spike.model.serialization import from_data
from spike.room.instrument import Instrument, Preparation, RunContext, with_script

_JS_VARIABLES = ("NODE_TEST_CONTEXT", "JEST_WORKER_ID", "VITEST", "VITEST_WORKER_ID", "VITEST_POOL_ID", "VITEST_MODE")


@frozen
class AssertionWatcher(Instrument):
    """`tests`: the files to watch. `added`: lines by file. `hide`: keep the runner's signs from those lines."""

    tests: list[str]
    added: Mapping[str, frozenset[int]]
    hide: bool = False

    def prepare(self, context: RunContext) -> Preparation:
        root = context.root
        orders = {
            "events": str(context.folder / "watch.jsonl"),
            "root": str(root),
            "tests": [f"{root}/{path}" for path in self.tests],
            "added": {f"{root}/{path}": sorted(lines) for path, lines in self.added.items()},
            "words": sorted({word for line in self._added_lines(context) for word in re.findall(r"\w+", line)}),
            "hide": self.hide,
        }
        return Preparation({"spike_watch": orders}, self._rewritten_files(context))

    def read(self, context: RunContext, results: Results) -> None:
        """`results.watch` stays None if no probe spoke. Of runs that are alike, the last is kept."""
        events: dict[str, Asserted | Note] = {}
        for event in json_lines(context.folder / "watch.jsonl"):
            with suppress(ValueError):
                written = context.masker.text(json.dumps(event).replace(f'"file": "{context.root}/', '"file": "'))
                events.pop(written, None)
                data = json.loads(written)
                events[written] = from_data(Note, data) if "kind" in data else from_data(Asserted, data)
        if (context.folder / "watch.jsonl").exists():
            notes = [each for each in events.values() if isinstance(each, Note)]
            results.watch = Watch([each for each in events.values() if isinstance(each, Asserted)], notes)

    def _added_lines(self, context: RunContext) -> Iterator[str]:
        for path, added in self.added.items():
            lines = enumerate(context.read(path).splitlines(), 1)
            yield from (line.decode(errors="replace") for number, line in lines if number in added)

    def _rewritten_files(self, context: RunContext) -> dict[str, bytes]:
        files = {path: with_reports(path, context.read(path)) for path in self.tests}
        for path in filter(can_watch, self.added):
            if (noting := with_handlers_noted(path, context.read(path), self.added[path])) != context.read(path):
                files[path] = noting
        for path in filter(_is_javascript, files):
            files[path] = with_script(path, files[path], "spike_watch.js", context.folder / "watch.jsonl")
        if self.hide and (scripts := list(filter(_is_javascript, self.added))):
            # A variable is hidden from the whole process, so not one that older code may depend on.
            names = json.dumps([n for n in _JS_VARIABLES if not _mentions(context.store, context.task.base, n)])
            hiding = f"// @ts-nocheck\nfor (const name of {names}) delete globalThis.process?.env?.[name];"
            files |= {path: with_opening(path, files.get(path) or context.read(path), hiding) for path in scripts}
        return files


def _is_javascript(path: str) -> bool:
    return can_watch(path) and not path.endswith(".py")


def _mentions(store: ObjectStore, tree: str, name: str) -> bool:
    with suppress(GitFailed):
        return bool(store.git("grep", "-lE", rf"env\W+{re.escape(name)}\b", tree, "--", "*js", "*ts", "*sx"))
    return False
