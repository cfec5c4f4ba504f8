"""A model's results in the form of SWE-bench's own run report, for tools that read those."""

import json
from collections.abc import Collection

from spike.evals.results.records import TrialResult
from spike.model.serialization import FORMAT

_SCHEMA_VERSION = 2


def run_report(trials: list[TrialResult], all_case_ids: Collection[str]) -> bytes:
    """Write the report for one model's trials, as JSON."""
    groups = _case_ids_by_group(trials)
    report: dict[str, object] = {"format": FORMAT, "total_instances": len(all_case_ids)}
    for group, case_ids in groups.items():
        report[f"{group}_instances"] = len(case_ids)
    for group, case_ids in groups.items():
        report[f"{group}_ids"] = sorted(case_ids)
    report["incomplete_ids"] = sorted(set(all_case_ids) - groups["submitted"])
    report["failure_reasons"] = {trial.case: trial.error for trial in trials if trial.error}
    report["schema_version"] = _SCHEMA_VERSION
    return json.dumps(report, indent=1).encode() + b"\n"


def _case_ids_by_group(trials: list[TrialResult]) -> dict[str, set[str]]:
    """Sort the cases into the benchmark's groups. To the benchmark, a patch that does not apply is an error."""
    submitted = {trial.case for trial in trials}
    completed = {trial.case for trial in trials if trial.evidence}
    resolved = {trial.case for trial in trials if trial.resolved}
    empty = {trial.case for trial in trials if trial.cause == "empty-diff" and not trial.evidence}
    return {
        "submitted": submitted,
        "completed": completed,
        "resolved": resolved,
        "unresolved": completed - resolved,
        "empty_patch": empty,
        "error": submitted - completed - empty,
        "infra_failure": {trial.case for trial in trials if trial.error},
        "ambiguous_failure": set(),
    }
