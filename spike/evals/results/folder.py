"""An eval's results folder. Each trial appears in it whole, so that an interrupted run can resume.

run.json                 marks the folder as an eval's, and is locked while one runs
trials/AGENT/CASE/N/     trial.json, report.html, and evidence/ or output.txt
results.json, results.csv, report.html
MODEL.spike.json         for predictions, SWE-bench's run report
"""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from spike.evals.folder_names import folder_name
from spike.evals.results.pages import results_html, trial_html
from spike.evals.results.records import EvalResults, TrialKey, TrialResult
from spike.evals.results.spreadsheet import results_csv
from spike.evals.results.swebench_report import run_report
from spike.evals.trials.trial import new_run_id
from spike.evidence.bundle.delivery import require_vacant
from spike.evidence.bundle.reading import Evidence
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.pin import sha256
from spike.model.serialization import decode, encode
from spike.system.files import read_if_file, write_atomically, write_synced
from spike.system.locks import is_locked, locked
from spike.system.scratch import folder_appearing

_SUMMARIES = ("results.json", "results.csv", "report.html")


@frozen
class _RunMarker:
    """`run.json`. The id names the run's cache on each host."""

    id: str


class EvalFolder:
    """The folder `--out`, while an eval writes to it."""

    def __init__(self, path: Path, run_id: str) -> None:
        self.path = path
        self.run_id = run_id

    @classmethod
    @contextmanager
    def opened(cls, path: Path) -> Iterator["EvalFolder"]:
        """Lock the folder of an earlier run, or begin a new one."""
        marker = path / "run.json"
        if not marker.is_file():
            require_vacant(path, None)
            write_atomically(marker, encode(_RunMarker(new_run_id())))
        if is_locked(marker):
            raise Usage(f"Another `spike eval` is writing to {path}; wait for it, or choose another --out.")
        with locked(marker):
            run_id = decode(_RunMarker, marker.read_bytes(), str(marker)).id
            if not run_id.isalnum():  # it becomes a part of a path
                raise BadData(f"{marker} is damaged; choose another --out.")
            yield cls(path, run_id)

    def stored_trials(self) -> dict[TrialKey, TrialResult]:
        """Read every trial that has ended here. One that ended in an error is not finished, and will run again."""
        return {trial.key: trial for trial in _stored_trials(self.path)}

    def store_trial(self, trial: TrialResult, evidence: Evidence | None, failed_output: bytes = b"") -> TrialResult:
        """Store a trial that has ended, and return it with the paths of its files. The evidence is moved here."""
        name = _trial_folder(trial.key)
        trial = replace(
            trial,
            evidence=f"{name}/evidence" if evidence else None,
            output=f"{name}/output.txt" if failed_output else None,
            page=f"{name}/report.html",
        )
        page = trial_html(trial, evidence, failed_output)
        # Any summaries of an earlier run are removed, since they do not count this trial.
        for summary in _SUMMARIES:
            (self.path / summary).unlink(missing_ok=True)
        with folder_appearing(self.path / name) as folder:
            (folder / "report.html").write_bytes(page.encode())
            if evidence:
                shutil.move(evidence.folder, folder / "evidence")
            if failed_output:
                (folder / "output.txt").write_bytes(failed_output)
            write_synced(folder / "trial.json", encode(trial))
        return trial

    def write_summaries(self, results: EvalResults, all_case_ids: Collection[str]) -> None:
        """Write the spreadsheet, the page, each model's run report and, last of all, `results.json`."""
        write_atomically(self.path / "results.csv", results_csv(results))
        write_atomically(self.path / "report.html", results_html(results).encode())
        for name, agent in results.agents.items():
            if agent.resolved is not None:
                file_name = folder_name(name.replace("/", "__")) + ".spike.json"
                write_atomically(self.path / file_name, run_report(results.trials_of(name), all_case_ids))
        write_atomically(self.path / "results.json", encode(results))


def finished_trials(folder: Path) -> list[TrialResult]:
    """Read every trial of a results folder that has its verdict."""
    return [trial for trial in _stored_trials(folder) if trial.is_finished]


def holds_results(path: Path) -> bool:
    """Tell whether a path is an eval's folder, or the `results.json` of one."""
    return (path / "run.json").is_file() or (_results_file(path).is_file() and _results_file(path).suffix == ".json")


def id_of_results(path: Path) -> str:
    """Give the id of the run that wrote these results. Results that were copied out of their folder get their own."""
    file = _results_file(path)
    return sha256(read_if_file(file.with_name("run.json")) or file.read_bytes())


def read_results(path: Path) -> EvalResults:
    """Read the results of an earlier eval, given its folder or its `results.json`."""
    file = _results_file(path)
    if not file.is_file():
        raise Usage(f"{path} holds no results.json; give the --out folder of an eval that has ended.")
    return decode(EvalResults, file.read_bytes(), str(file))


def _trial_folder(key: TrialKey) -> str:
    return f"trials/{folder_name(key.agent)}/{folder_name(key.case)}/{key.number}"


def _results_file(path: Path) -> Path:
    return path / "results.json" if path.is_dir() else path


def _stored_trials(folder: Path) -> list[TrialResult]:
    files = sorted(folder.glob("trials/*/*/[0-9]*/trial.json"))
    return [decode(TrialResult, file.read_bytes(), str(file)) for file in files]
