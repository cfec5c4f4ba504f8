"""What a test is called, where that depends on its language."""

import re

from spike.model.task import file_of

_RANDOM = re.compile(r"(?=[\w.:-]{6})[\w.:-]*\d[\w.:-]*")


def stable_id(test: str) -> str:
    """What stays of an id from run to run, where a parameter or a title holds a random value."""
    path, _, name = test.partition("::")
    return test.partition("[")[0] if path.endswith(".py") else f"{path}::{_RANDOM.sub('#', name.partition('[')[0])}"


def bare_name(test: str) -> str:
    name = test.partition("::")[2]
    return (name.partition("[")[0] if file_of(test).endswith(".py") else name).rpartition("::")[2]
