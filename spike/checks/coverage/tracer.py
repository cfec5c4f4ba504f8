"""Notes which of the given lines of Python run."""

import os
import re
from collections.abc import Mapping

from spike.model.frozen import frozen
from spike.model.runs import Results
from spike.room.instrument import Instrument, Preparation, RunContext
from spike.system.files import read_if_file


@frozen
class LineTracer(Instrument):
    """`by_test`: also note which tests ran each line."""

    lines: Mapping[str, list[int]]
    by_test: bool = False
    resumes = True

    def prepare(self, context: RunContext) -> Preparation:
        lines = {f"{context.root}/{path}": numbers for path, numbers in self.lines.items()}
        orders = {"hits": str(context.folder / "hits"), "lines": lines, "by_test": self.by_test}
        return Preparation({"spike_tracer": orders} if lines else {})

    def read(self, context: RunContext, results: Results) -> None:
        """`results.lines` stays None if the tracer never started, or had to give way. `reached` may then be partial."""
        hits = os.fsdecode(read_if_file(context.folder / "hits") or b"").split("\0")
        if not ("started" in hits if self.lines else context.task.toolchain.name == "python"):
            return
        lines: dict[str, set[int]] = {}
        for hit in filter(None, (re.fullmatch(r"(?s)(\d+) (.*?)\x01(.*)", hit) for hit in hits)):
            path = hit[2].removeprefix(f"{context.root}/")
            lines.setdefault(path, set()).add(int(hit[1]))
            if self.by_test:
                results.reached.setdefault(f"{path}:{hit[1]}", []).append(hit[3])
        results.lines = None if "displaced" in hits else {path: sorted(numbers) for path, numbers in lines.items()}
