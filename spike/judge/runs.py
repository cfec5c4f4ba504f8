"""How a check declares the runs that it keeps, and hands them to later checks.

Each run is stored with a label, which says which check made it and why. It may also have a subject, which tells runs
with one label apart: the side that it ran on, for example, or its project's folder.
"""

from dataclasses import field, fields
from typing import Any, Self

from spike.judge.facts import Facts, MissingFact
from spike.model.frozen import frozen
from spike.model.runs import Run


def labelled(label: str, subject: str | None = None, is_shell_command: bool = False) -> Any:
    """Declare a field of a `Runs` record: the runs with this label and, if one is given, this subject.

    A label is stored with its run, and is part of its file's name. So it must never change once it is released.
    `is_shell_command` marks runs that report no tests, and so pass or fail by their exit code.
    """
    return field(metadata={"label": label, "subject": subject, "is_shell_command": is_shell_command})


@frozen
class Runs:
    """A check's record of the runs that it made. Each field is a list of runs, declared with `labelled`."""

    @classmethod
    def of(cls, facts: Facts) -> Self:
        """Gather this check's runs from the facts."""
        gathered = {}
        for declared in fields(cls):
            label = declared.metadata["label"]
            subject = declared.metadata["subject"]
            gathered[declared.name] = [
                run for run in facts.runs if run.label == label and subject in (None, run.subject)
            ]
        return cls(**gathered)

    @classmethod
    def labels(cls) -> set[str]:
        """Collect the labels of this record's runs."""
        return {declared.metadata["label"] for declared in fields(cls)}

    @classmethod
    def shell_labels(cls) -> set[str]:
        """Collect the labels of those that are shell commands."""
        return {declared.metadata["label"] for declared in fields(cls) if declared.metadata["is_shell_command"]}


def required(runs: list[Run], label: str) -> list[Run]:
    """Return runs that a rule cannot do without, or raise MissingFact."""
    if not runs:
        raise MissingFact(f"the evidence holds no `{label}` run")
    return runs


def first(runs: list[Run]) -> Run | None:
    """Take the first of these runs. Returns None if there is none."""
    return runs[0] if runs else None
