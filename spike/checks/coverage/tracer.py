"""The instrument that notes which of some lines run.

An instrument is something added to one run of tests. This one puts a probe, a small piece of spike's code, into the
tests' process, and afterwards reads what the probe wrote.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from spike.languages import LANGUAGES
from spike.languages.toolchains import toolchains_of
from spike.languages.watching.orders import Preparation, RunContext
from spike.model.frozen import frozen
from spike.model.runs import Results
from spike.room.instrument import Instrument
from spike.system.files import read_if_file

# A probe writes records that end in a NUL: these three words, and one hit for each line that runs.
_STARTED = "started"
_DISPLACED = "displaced"  # another tracer, such as coverage's, took over
_INTERRUPTED = "interrupted"  # tracing was turned off until the next test
# A hit is a line's number, its file and the test that ran it, as in "12 /copy/fees.py\x01tests/test_a.py::test_b".
_HIT = re.compile(r"(?P<line>\d+) (?P<path>.*?)\x01(?P<test>.*)", re.DOTALL)


@frozen
class LineTracer(Instrument):
    """Fills in `results.lines`, which stays None if the tracer never started or had to give way.

    `results.reached` may then be partial.
    """

    lines: Mapping[str, list[int]]  # the numbers of the lines to trace, by file
    by_test: bool = False  # also note which tests ran each line, in `results.reached`
    resumes = True

    def prepare(self, context: RunContext) -> Preparation:
        if not self.lines:
            return Preparation()
        hits = _hits_file(context)
        lines = {f"{context.root}/{path}": numbers for path, numbers in self.lines.items()}
        preparations = [language.watching.prepare_tracing(hits, lines, self.by_test) for language in LANGUAGES]
        return Preparation.joined(preparations)

    def read(self, context: RunContext, results: Results) -> None:
        records = os.fsdecode(read_if_file(_hits_file(context)) or b"").split("\0")
        # With no line to trace no probe is started, and it is enough that one could have been.
        has_traced = _STARTED in records if self.lines else toolchains_of(context.task.runner).starts_probes
        if not has_traced:
            return
        lines_run: dict[str, set[int]] = {}
        for hit in filter(None, map(_HIT.fullmatch, records)):
            path = hit["path"].removeprefix(f"{context.root}/")
            lines_run.setdefault(path, set()).add(int(hit["line"]))
            if self.by_test:
                results.reached.setdefault(f"{path}:{hit['line']}", []).append(hit["test"])
        results.misses_lines = _INTERRUPTED in records
        if _DISPLACED in records:
            results.lines = None
        else:
            results.lines = {path: sorted(numbers) for path, numbers in lines_run.items()}


def _hits_file(context: RunContext) -> Path:
    return context.folder / "hits"
