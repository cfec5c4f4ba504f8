"""An eval's results folder, with its spreadsheet and page. Each trial appears whole, so that a run can resume."""

import csv
import io
import os
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path

from spike.checks.mutation.summary import Strength
from spike.evals.results.summary import Results, TrialResult, who_is_ahead
from spike.evidence.bundle.delivery import require_vacant
from spike.evidence.bundle.reading import Evidence
from spike.evidence.report.pages import html_report
from spike.evidence.report.view import excerpt
from spike.judge.wording import FAULTS
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.pin import sha256
from spike.model.serialization import decode, encode
from spike.model.text import plain
from spike.system.files import folder_appearing, is_locked, locked, read_if_file, write_atomically, write_synced
from spike.system.templates import render

SUMMARIES = ("results.json", "results.csv", "report.html")
_COLUMNS = [field.name for field in fields(TrialResult) if field.name not in ("inputs", "page")]


@frozen
class _Run:
    id: str


class EvalFolder:
    def __init__(self, path: Path, run_id: str) -> None:
        self.path, self.run_id = path, run_id

    @classmethod
    @contextmanager
    def opened(cls, path: Path) -> Iterator["EvalFolder"]:
        marker = path / "run.json"
        if not marker.is_file():
            require_vacant(path, None)
            write_atomically(marker, encode(_Run(os.urandom(8).hex())))
        if is_locked(marker):
            raise Usage(f"Another `spike eval` is writing to {path}; wait for it, or choose another --out.")
        with locked(marker):
            run_id = decode(_Run, marker.read_bytes(), str(marker)).id
            if not run_id.isalnum():
                raise BadData(f"{marker} is damaged; choose another --out.")
            yield cls(path, run_id)

    def finished(self, agent: str, case: str, trial: int) -> TrialResult | None:
        """A trial that ended in an error is not finished."""
        path = self.path / _trial_folder(agent, case, trial) / "trial.json"
        content = read_if_file(path)
        result = None if content is None else decode(TrialResult, content, str(path))
        return result if result and result.outcome != "error" else None

    def all_finished(self) -> list[TrialResult]:
        paths = sorted(self.path.glob("trials/*/*/[0-9]*/trial.json"))
        results = (decode(TrialResult, path.read_bytes(), str(path)) for path in paths)
        return [result for result in results if result.outcome != "error"]

    def keep(self, result: TrialResult, evidence: Evidence | None, output: bytes = b"") -> TrialResult:
        name = _trial_folder(result.agent, result.case, result.trial)
        paths = {"evidence": evidence and "evidence", "output": output and "output.txt", "page": "report.html"}
        kept = {key: f"{name}/{path}" if path else None for key, path in paths.items()}
        result = replace(result, evidence=kept["evidence"], output=kept["output"], page=kept["page"])
        page = html_report(evidence, result) if evidence else render("trial.html", trial=result, output=excerpt(output))
        # Summaries of fewer trials must not stand beside more.
        for summary in SUMMARIES:
            (self.path / summary).unlink(missing_ok=True)
        with folder_appearing(self.path / name) as folder:
            (folder / "report.html").write_bytes(page.encode())
            if evidence:
                shutil.move(evidence.folder, folder / "evidence")
            if output:
                (folder / "output.txt").write_bytes(output)
            write_synced(folder / "trial.json", encode(result))
        return result


def read_results(path: Path) -> Results:
    file = path / "results.json" if path.is_dir() else path
    if not file.is_file():
        raise Usage(f"{path} holds no results.json; give --against the --out folder of a finished eval.")
    return decode(Results, file.read_bytes(), str(file))


def folder_name(name: str) -> str:
    """Any name, as one safe part of a path or URL."""
    if re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,79}", name):
        return name
    return re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:60] + "_" + sha256(name.encode())[:8]


def _trial_folder(agent: str, case: str, trial: int) -> str:
    return f"trials/{folder_name(agent)}/{folder_name(case)}/{trial}"


def results_csv(results: Results) -> bytes:
    """With a BOM, by which Excel knows UTF-8."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(_COLUMNS)
    writer.writerows([_cell(getattr(trial, column)) for column in _COLUMNS] for trial in results.trials)
    return buffer.getvalue().encode("utf-8-sig")


def results_html(results: Results) -> str:
    grid: dict[tuple[str, str], list[TrialResult]] = defaultdict(list)
    greens: dict[str, list[float]] = defaultdict(list)
    for trial in results.trials:
        grid[trial.case, trial.agent].append(trial)
        if trial.outcome == "ship" and trial.time_to_green is not None:
            greens[trial.agent].append(trial.time_to_green)
    slowest = max((seconds for own in greens.values() for seconds in own), default=0)
    # Dots that fall on one spot are drawn once.
    dots = {agent: sorted({round(100 * s / slowest, 1) for s in own}) for agent, own in greens.items() if slowest}
    errors = [trial for trial in results.trials if trial.error]
    parting = {
        name: _why_they_part(name, results) for name, agent in results.agents.items() if agent.resolved is not None
    }
    parts = {"grid": grid, "dots": dots, "slowest": slowest, "errors": errors, "parting": parting}
    return render("eval.html", results=results, ahead=who_is_ahead(results), words=FAULTS, **parts)


def _why_they_part(agent: str, results: Results) -> str:
    causes = Counter(trial.cause for trial in results.differences if trial.agent == agent)
    said = (
        f"{count} resolved, but killed because {FAULTS[cause]}"
        if cause and cause in FAULTS
        else f"{count} shipped, but not resolved"
        for cause, count in causes.most_common()
    )
    return "; ".join(said) or "They agree on every patch"


def _cell(value: object) -> object:
    if isinstance(value, Strength):
        return value.score
    if isinstance(value, list):
        value = " ".join(value)
    if not isinstance(value, str):
        return value
    # A spreadsheet would run these as formulas.
    text = plain(value)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith("\t") else text
