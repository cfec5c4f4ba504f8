"""Reading SWE-bench's files, of tasks or of predictions, as JSON, JSON Lines or Parquet.

A row is one record of such a file. A prediction is a patch that a model wrote for one task.
"""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from spike.model import limits
from spike.model.errors import BadData, CannotRun, Usage
from spike.model.text import one_line

Row = dict[str, Any]  # one task or one prediction, with SWE-bench's own keys
Predictions = dict[str, dict[str, bytes]]  # patches, by model and then by case

_LARGEST_FILE_MIB = 1024
_JSON_SPACE = re.compile(r"[ \t\n\r]*")


def read_rows(path: Path) -> Iterator[Row]:
    """Yield a file's rows, each of which has an `instance_id`. JSON may be a list, one row, or rows by their ids."""
    if not path.is_file():
        raise Usage(f"There is no file {path}; check its path.")
    if path.stat().st_size > _LARGEST_FILE_MIB * limits.MIB:
        raise BadData(f"{path} is over the limit of {_LARGEST_FILE_MIB} MiB; split it.")
    rows = _parquet_rows(path) if path.suffix.lower() == ".parquet" else _json_rows(path)
    is_empty = True
    for number, row in enumerate(rows, 1):
        if not _has_instance_id(row):
            raise BadData(f"Row {number} of {path} has no instance_id; give rows in SWE-bench's form.")
        is_empty = False
        yield with_whole_characters(row)
    if is_empty:
        raise BadData(f"{path} holds no rows; give JSON, JSON Lines or Parquet in SWE-bench's form.")


def read_predictions(paths: list[Path]) -> Predictions:
    """Read the patches in these files. A null patch is an empty one. A row with no model is named after its file."""
    predictions: Predictions = {}
    for path in paths:
        for row in read_rows(path):
            _add_prediction(predictions, row, path)
    return predictions


def with_whole_characters(value: Any) -> Any:
    """Replace each lone surrogate in a row, a list or a text by `?`.

    JSON can spell half an emoji, which no file can hold. Tables and lists that lie deeper are left as they are.
    """
    if isinstance(value, dict):
        return {key: item if isinstance(item, dict) else with_whole_characters(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_whole_characters(item) if isinstance(item, str) else item for item in value]
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return value


def _add_prediction(predictions: Predictions, row: Row, path: Path) -> None:
    case_id = row["instance_id"]
    model = row.get("model_name_or_path") or with_whole_characters(path.stem)
    patch = row.get("model_patch")
    if "model_patch" not in row or not isinstance(patch, str | None) or not isinstance(model, str):
        raise BadData(f"{case_id} in {path} needs model_name_or_path and model_patch, as text; correct it.")
    model = _first_spelling(model, predictions)
    content = (patch or "").encode()
    patches = predictions.setdefault(model, {})
    if case_id in patches and patches[case_id] != content:
        raise BadData(f"{path} gives {model} a second patch for {case_id}; keep one, or rename the model.")
    patches[case_id] = content


def _first_spelling(model: str, known_models: Iterable[str]) -> str:
    """Take names that differ only in capitals for one model."""
    for known in known_models:
        if known.casefold() == model.casefold():
            return known
    return model


def _has_instance_id(row: Any) -> bool:
    return isinstance(row, dict) and isinstance(row.get("instance_id"), str) and bool(row["instance_id"].strip())


def _json_rows(path: Path) -> Iterator[Any]:
    for value in _json_values(path):
        if isinstance(value, list):
            yield from value
        elif _is_rows_by_id(value):
            for instance_id, row in value.items():
                yield {"instance_id": instance_id, **row}
        else:
            yield value


def _is_rows_by_id(value: Any) -> bool:
    if not isinstance(value, dict) or "instance_id" in value:
        return False
    return all(isinstance(row, dict) for row in value.values())


def _json_values(path: Path) -> Iterator[Any]:
    """Yield the JSON values in a file. It is read a line at a time, for as long as each line holds one value."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            for lines_before, line in enumerate(file):
                if not line.strip():
                    continue
                try:
                    yield json.loads(line)
                except json.JSONDecodeError:
                    rest = (line + file.read()).rstrip()
                    yield from _values_in("\n" * lines_before + rest)  # so that an error names the right line
    except (ValueError, RecursionError) as error:
        raise BadData(f"{path} is not JSON or JSON Lines in UTF-8 ({one_line(str(error))}); correct it.") from None


def _values_in(text: str) -> Iterator[Any]:
    """Yield the JSON values that follow each other in a text, however they are spread over its lines."""
    decoder = json.JSONDecoder()
    position = 0
    while position < len(text):
        if space := _JSON_SPACE.match(text, position):
            position = space.end()
        value, position = decoder.raw_decode(text, position)
        yield value


def _parquet_rows(path: Path) -> Iterator[Any]:
    try:
        from pyarrow import parquet  # type: ignore[import-untyped]
    except ImportError:
        raise CannotRun("Parquet needs pyarrow; install spike with its `parquet` extra, or give JSON Lines.") from None
    try:
        rows = parquet.read_table(path).to_pylist()
    except (ValueError, OSError) as error:
        raise BadData(f"{path} is not Parquet ({one_line(str(error))}); download it again.") from None
    yield from rows
