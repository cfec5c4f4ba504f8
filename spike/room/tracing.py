"""Asking a clean room's Python which lines it ran."""

import json
import os
from pathlib import Path

from spike.rules.static.python_lines import Lines
from spike.system.files import read_if_file


def ask_for_lines(folder: Path, root: Path, wanted: Lines) -> dict[str, str]:
    """Returns the variable that switches the tracer on."""
    lines = {f"{root}/{path}": numbers for path, numbers in wanted.items()}
    (folder / "trace.json").write_text(json.dumps({"hits": str(folder / "hits"), "lines": lines}))
    return {"SPIKE_TRACE": str(folder / "trace.json")}


def lines_run(folder: Path, root: Path) -> Lines | None:
    """None if the tracer never started, or had to give way."""
    hits = os.fsdecode(read_if_file(folder / "hits") or b"").split("\0")
    if "started" not in hits or "displaced" in hits:
        return None
    lines: dict[str, set[int]] = {}
    for number, _, path in (hit.partition(" ") for hit in hits):
        if number.isdecimal():
            lines.setdefault(path.removeprefix(f"{root}/"), set()).add(int(number))
    return {path: sorted(numbers) for path, numbers in lines.items()}
