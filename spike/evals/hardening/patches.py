"""Finding the distinct patches that shipped in earlier results."""

import re
from collections.abc import Sequence
from dataclasses import field
from pathlib import Path

from spike.evals.results.folder import finished_trials
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.pin import is_inside, sha256

_ID_LENGTH = 12
_INDEX_LINE = rb"(?m)^index [0-9a-f]+\.\.[0-9a-f]+.*\n"  # it names whole files, of which the diff shows only a part


@frozen
class ShippedTrial:
    """A trial that shipped, and the results folder that holds it."""

    agent: str
    trial: int
    results: str


@frozen
class ShippedPatch:
    """One patch for a case, and each trial that shipped with it."""

    id: str  # the start of its digest
    file: Path
    trials: list[ShippedTrial] = field(default_factory=list)


def shipped_patches(folders: Sequence[Path]) -> dict[str, list[ShippedPatch]]:
    """List the patches that shipped in these results, by the id of their case. Equal ones count once."""
    by_case: dict[str, dict[str, ShippedPatch]] = {}
    for folder in dict.fromkeys(folder.resolve() for folder in folders):
        if not (folder / "trials").is_dir():
            raise Usage(f"{folder} holds no trials; give --results the --out folder of an eval.")
        for trial in finished_trials(folder):
            if not trial.shipped:
                continue
            file = folder / (trial.evidence or "") / "code.diff"
            if not (is_inside(trial.evidence or "") and file.is_file()):
                raise BadData(
                    f"A trial of {trial.case} in {folder} has lost its evidence; give --results a whole copy."
                )
            patch_id = sha256(re.sub(_INDEX_LINE, b"", file.read_bytes()))[:_ID_LENGTH]
            patch = by_case.setdefault(trial.case, {}).setdefault(patch_id, ShippedPatch(patch_id, file))
            patch.trials.append(ShippedTrial(trial.agent, trial.trial, str(folder)))
    return {case_id: list(patches.values()) for case_id, patches in by_case.items()}
