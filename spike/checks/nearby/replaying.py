"""Holding the nearby inputs of a replay against the recorded ones, input by input.

A nearby input is one of a test's inputs, slightly changed. The two runs may have tried different numbers of them, so
their totals cannot be compared.
"""

from collections import Counter

from spike.checks.nearby.record import NOT_GIVEN, Nearby, Neighbour
from spike.model.text import counted

# What tells one input at one assertion from the others: the test, its own call, the new call, the new value, and how
# many assertions before this one share all of those.
_Key = tuple[str, str, str, str, int]


def deviations(recorded: Nearby | None, again: Nearby | None) -> list[str]:
    """Say which inputs gave other results in the replay, and which differences only one of the runs saw."""
    earlier = _steady_inputs(recorded)
    here = _steady_inputs(again)
    shared = [key for key in earlier if key in here]
    found = []

    contradicted = [key for key in shared if not _agree(earlier[key], here[key])]
    if contradicted:
        first = contradicted[0]
        found.append(
            f"nearby: other results for {_number_of(contradicted)} of {counted(_number_of(shared), 'input')} that both "
            f"runs tried, as for `{here[first].input}`: {_turn(here[first])} here; recorded: {_turn(earlier[first])}"
        )
    if unconfirmed := _differing_only_in(earlier, here):
        found.append(f"nearby: no steady result here for {unconfirmed} that behaved differently in the record")
    if unrecorded := _differing_only_in(here, earlier):
        found.append(f"nearby: no steady result in the record for {unrecorded} that behaved differently here")
    return found


def _steady_inputs(nearby: Nearby | None) -> dict[_Key, Neighbour]:
    """Index the inputs that both the base and the change were given, and that gave steady results."""
    inputs = {}
    times_seen: Counter[tuple[str, str, str, str]] = Counter()
    for case in nearby.cases if nearby else ():
        for neighbour in case.neighbours:
            call = (case.test, case.input, neighbour.input, neighbour.new)
            times_seen[call] += 1
            if neighbour.steady and neighbour.before != NOT_GIVEN:
                inputs[(*call, times_seen[call])] = neighbour
    return inputs


def _agree(recorded: Neighbour, here: Neighbour) -> bool:
    """Tell whether both runs saw no difference between the base and the change, or both saw the same one."""
    if not (recorded.differs and here.differs):
        return recorded.differs == here.differs
    return not (recorded.before.differs_from(here.before) or recorded.after.differs_from(here.after))


def _differing_only_in(inputs: dict[_Key, Neighbour], others: dict[_Key, Neighbour]) -> str:
    """Count the inputs that behave differently and are not among the others, as in "3 inputs". Returns "" for none."""
    keys = [key for key, neighbour in inputs.items() if neighbour.differs and key not in others]
    return counted(_number_of(keys), "input") if keys else ""


def _number_of(keys: list[_Key]) -> int:
    """Count inputs, each once however many assertions saw it."""
    return len({key[:-1] for key in keys})


def _turn(neighbour: Neighbour) -> str:
    return f"`{neighbour.before.text}` -> `{neighbour.after.text}`"
