"""Files of ready-made patches, by model and case."""

from pathlib import Path

from spike.evals.rows import read_rows
from spike.model.errors import BadData

Predictions = dict[str, dict[str, bytes]]


def read_predictions(paths: list[Path]) -> Predictions:
    """A null patch is an empty one. A row with no model is named after its file."""
    found: Predictions = {}
    for path in paths:
        for row in read_rows(path):
            case, model, patch = row["instance_id"], row.get("model_name_or_path") or path.stem, row.get("model_patch")
            if "model_patch" not in row or not isinstance(patch, str | None) or not isinstance(model, str):
                raise BadData(f"{case} in {path} needs model_name_or_path and model_patch, as text; correct it.")
            model = next((known for known in found if known.casefold() == model.casefold()), model)
            content = (patch or "").encode(errors="replace")
            if found.setdefault(model, {}).setdefault(case, content) != content:
                raise BadData(f"{path} gives {model} a second patch for {case}; keep one, or rename the model.")
    return found
