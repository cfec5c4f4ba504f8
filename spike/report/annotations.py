"""Findings on their lines, in the forms that GitHub Actions and GitLab show in a pull request."""

import json
import re
from collections.abc import Iterator
from typing import Literal

from spike.bundle.evidence import Evidence
from spike.model.pin import sha256
from spike.model.text import plain
from spike.model.verdict import Row

Forge = Literal["github", "gitlab"]


def annotations(evidence: Evidence, forge: Forge) -> str:
    placed = list(_placed(evidence))
    if forge == "gitlab":
        return json.dumps([_code_quality(*each) for each in placed], indent=1) + "\n"
    return "".join(_workflow_command(*each) for each in placed)


def _placed(evidence: Evidence) -> Iterator[tuple[Row, str, int]]:
    """A finding that names no changed file goes on the first of them."""
    changes = [change for change in evidence.facts.changes if change.exists]
    first_lines = {change.path: min(change.added_lines, default=1) for change in changes}
    for row in (row for row in evidence.verdict.rules if row.status in ("kill", "warning")):
        places = [
            (path, int(match[1] or first))
            for path, first in first_lines.items()
            for match in re.finditer(rf"(?<![\w/.-]){re.escape(path)}(?::(\d+))?(?!\w)", row.detail)
        ]
        for path, line in dict.fromkeys(places or [next(iter(first_lines.items()), (evidence.task.test_file, 1))]):
            yield row, path, line


def _workflow_command(row: Row, path: str, line: int) -> str:
    def escaped(text: str, special: str) -> str:
        return re.sub(f"[%\r\n{special}]", lambda match: f"%{ord(match[0]):02X}", plain(text))

    level = "error" if row.status == "kill" else "warning"
    message = escaped(f"{row.detail}\n{row.next}", "")
    return f"::{level} file={escaped(path, ':,')},line={line},title=spike {row.id}::{message}\n"


def _code_quality(row: Row, path: str, line: int) -> dict[str, object]:
    return {
        "description": plain(f"{row.id}: {row.detail}"),
        "check_name": row.id,
        "fingerprint": sha256(json.dumps([row.id, path, line]).encode()),
        "severity": "blocker" if row.status == "kill" else "minor",
        "location": {"path": path, "lines": {"begin": line}},
    }
