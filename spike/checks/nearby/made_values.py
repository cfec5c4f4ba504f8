"""Values near a decimal number or a date. Each is valid, so that its constructor lets it through to the code.

A decimal is `("decimal", "73.50")`, and a date is `("repr", "datetime.date(2024, 1, 31)")`.
"""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal

from spike.model.values import Value, kind_of

_PLAIN_DECIMAL = re.compile(r"-?\d{1,12}(?:\.\d{1,12})?")
_DATE = re.compile(r"(?P<opening>datetime\.\w+\()(?P<year>\d+), (?P<month>\d+), (?P<day>\d+)(?P<rest>[\d, ]*\))")
_DAYS_AWAY = (1, -1, 7, 31, -31, 366)


def near_a_made_value(value: Value) -> list[Value]:
    """List the values near a decimal, a date or a moment. There are none for anything else."""
    if kind_of(value) == "decimal" and _PLAIN_DECIMAL.fullmatch(value[1]):
        return [("decimal", f"{number:f}") for number in _near_a_decimal(Decimal(value[1]))]
    if kind_of(value) == "repr" and (spelt := _DATE.fullmatch(value[1])):
        with suppress(ValueError, OverflowError):  # it lies at the end of the calendar
            days = _near_a_day(date(int(spelt["year"]), int(spelt["month"]), int(spelt["day"])))
            return [("repr", f"{spelt['opening']}{day.year}, {day.month}, {day.day}{spelt['rest']}") for day in days]
    return []


def _near_a_decimal(number: Decimal) -> list[Decimal]:
    step = Decimal(1).scaleb(int(number.as_tuple().exponent))
    return [number + step, number - step, number * 2, abs(number) * 0, -number, number + 1, number / 2, number * 1000]


def _near_a_day(day: date) -> list[date]:
    """List the days around this one, and those at which its month, its year and a February end."""
    _, days_in_the_month = monthrange(day.year, day.month)
    ends = [day.replace(day=days_in_the_month), date(day.year, 12, 31), date(day.year, 3, 1) - timedelta(1)]
    return [*(day + timedelta(days) for days in _DAYS_AWAY), *ends]
