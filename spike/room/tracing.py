"""Asking a clean room's Python which lines it ran."""

import json
import os
import re
from pathlib import Path

from spike.rules.static.python_lines import Lines
from spike.system.files import read_if_file


def ask_for_lines(folder: Path, root: Path, wanted: Lines, by_test: bool) -> dict[str, str]:
    """Returns the variable that switches the tracer on."""
    lines = {f"{root}/{path}": numbers for path, numbers in wanted.items()}
    (folder / "trace.json").write_text(json.dumps({"hits": str(folder / "hits"), "lines": lines, "by_test": by_test}))
    return {"SPIKE_TRACE": str(folder / "trace.json")}


def lines_run(folder: Path, root: Path) -> Lines | None:
    """None if the tracer never started, or had to give way."""
    if (hits := _hits(folder, root)) is None:
        return None
    lines: dict[str, set[int]] = {}
    for path, number, _ in hits:
        lines.setdefault(path, set()).add(number)
    return {path: sorted(numbers) for path, numbers in lines.items()}


def tests_by_line(folder: Path, root: Path) -> dict[str, list[str]]:
    reached: dict[str, list[str]] = {}
    for path, number, test in _hits(folder, root) or ():
        reached.setdefault(f"{path}:{number}", []).append(test)
    return reached


def _hits(folder: Path, root: Path) -> list[tuple[str, int, str]] | None:
    hits = os.fsdecode(read_if_file(folder / "hits") or b"").split("\0")
    if "started" not in hits or "displaced" in hits:
        return None
    found = filter(None, (re.fullmatch(r"(?s)(\d+) (.*?)\x01(.*)", hit) for hit in hits))
    return [(hit[2].removeprefix(f"{root}/"), int(hit[1]), hit[3]) for hit in found]
