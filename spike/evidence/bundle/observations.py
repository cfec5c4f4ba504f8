"""Storing what each check observed, as `NAME.json`, and reading it back.

A check is one of spike's ways to examine a change, such as coverage. Its observation is the record of what it found,
from which the rules decide, or else `Inconclusive` or `NotApplicable`.
"""

from collections.abc import Callable
from typing import Any

from spike.judge.checks import CHECKS
from spike.judge.facts import Facts
from spike.judge.observation import Inconclusive, NotApplicable
from spike.model.frozen import frozen
from spike.model.serialization import decode, encode, stored_fields


@frozen
class _WhyNot:
    """How `Inconclusive` is stored."""

    why_not: str = ""
    way_out: str = ""


def observation_files(facts: Facts) -> dict[str, bytes]:
    """Encode each check's observation, by the name of its file. A check that did not apply gets none."""
    files = {}
    for check in CHECKS:
        observation = facts.observation(check.record) if check.record else NotApplicable()
        if isinstance(observation, Inconclusive):
            files[f"{check.name}.json"] = encode(_WhyNot(observation.why, observation.way_out))
        elif not isinstance(observation, NotApplicable):
            files[f"{check.name}.json"] = encode(observation)
    return files


def read_observations(read: Callable[[str], bytes | None]) -> dict[type, object]:
    """Decode the observations of a bundle, whose files `read` gives by name."""
    observations = {}
    for check in CHECKS:
        name = f"{check.name}.json"
        content = read(name) if check.record else None
        if check.record and content is not None:
            observations[check.record] = _decoded(check.record, content, name)
    return observations


def _decoded(record_type: type[Any], content: bytes, name: str) -> object:
    stored = decode(_WhyNot, content, name)
    # A record may have that key for itself, to say what is missing from a part of it.
    is_the_records_own = any(key == "why_not" for key, _ in stored_fields(record_type))
    if stored.why_not and not is_the_records_own:
        return Inconclusive(stored.why_not, stored.way_out)
    return decode(record_type, content, name)
