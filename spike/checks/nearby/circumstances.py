"""Choosing the time and the seeds under which all versions of the code are given their nearby inputs.

A nearby input is one of a test's inputs, slightly changed. Under the same circumstances, a result that holds the time,
a uuid or a random number can be compared like any other.
"""

from datetime import UTC, datetime, time, timedelta

from spike.checks.nearby.record import Nearby
from spike.judge.examination import Examination
from spike.languages.watching.orders import Circumstances

# After noon, and with no two parts alike, so that a mistake in a format shows.
_TIME_OF_DAY = time(15, 47, 38, 246_000, tzinfo=UTC)


def steady_circumstances(exam: Examination) -> Circumstances:
    """Stop the clock today, or for a replay where it was stopped before.

    A refactoring gets other seeds for each input, since one draw may miss another bound. A fix gets the same for all,
    since its results for different inputs are held against each other.
    """
    recorded = exam.replayed.record(Nearby) if exam.replayed else None
    clock = recorded.clock if recorded and recorded.clock else _moment_of_today()
    return Circumstances(clock, "same" if exam.task.selectors else "by-variant")


def _moment_of_today() -> float:
    day = datetime.now(UTC).date()
    if day.day == day.month:
        day -= timedelta(days=1)
    return datetime.combine(day, _TIME_OF_DAY).timestamp()
