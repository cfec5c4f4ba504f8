"""`results.csv`, which has a row for each trial."""

import csv
import io
from dataclasses import fields

from spike.checks.mutation.summary import Strength
from spike.evals.results.records import EvalResults, TrialResult
from spike.model.text import plain

_COLUMNS = [field.name for field in fields(TrialResult) if field.name not in ("inputs", "page")]
_FORMULA_SIGNS = ("=", "+", "-", "@")


def results_csv(results: EvalResults) -> bytes:
    """Write the spreadsheet. It begins with a BOM, by which Excel knows UTF-8."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(_COLUMNS)
    for trial in results.trials:
        writer.writerow([_cell(getattr(trial, column)) for column in _COLUMNS])
    return buffer.getvalue().encode("utf-8-sig")


def _cell(value: object) -> object:
    if isinstance(value, Strength):
        return value.score
    if isinstance(value, list):
        return _text_cell(" ".join(value))
    if isinstance(value, str):
        return _text_cell(value)
    return value


def _text_cell(value: str) -> str:
    """Put a quote before any text that a spreadsheet would run as a formula."""
    text = plain(value)
    if text.lstrip().startswith(_FORMULA_SIGNS) or text.startswith("\t"):
        return "'" + text
    return text
