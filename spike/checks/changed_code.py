"""The changed code."""

from spike.judge.facts import Facts
from spike.languages.syntax.statements import newly_written
from spike.model.changes import Change
from spike.model.paths import PRODUCTION


def new_code(facts: Facts) -> list[Change]:
    return newly_written(facts.changed(PRODUCTION), facts.task.layout.generated)
