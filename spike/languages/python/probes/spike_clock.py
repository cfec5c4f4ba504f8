"""Stops the wall clock, so that every run of a test sees the same time, whenever it is made.

The clock moves on by as much as the code sleeps. The monotonic clocks are left alone, so timeouts and asyncio work.

It is stopped and not stepped, so it does not matter how often the code asks the time.
"""

from __future__ import annotations

import datetime
import functools
import gc
import sys
import time
from typing import Any, Callable

# One place that asks for the time this often, over this many seconds, is waiting for it to pass.
_READS_OF_A_WAIT = 20
_SECONDS_OF_A_WAIT = 0.5

_monotonic = time.monotonic  # bound on import, since a test may replace them
_sleep = time.sleep
_strftime = time.strftime
_REAL = {name: getattr(time, name) for name in ("localtime", "gmtime", "ctime", "asctime")}


class StoppedClock:
    """Stands in for the functions of `time`. Bound methods do so, which stay unbound as a class's attributes."""

    def __init__(self, moment: float) -> None:
        self.set(moment)

    def __deepcopy__(self, memo: object) -> StoppedClock:
        return self  # a default such as `time.time` may be copied

    def set(self, moment: float) -> None:
        """Stop the clock at so many seconds since 1970."""
        self._moment = moment
        self._running_since: float | None = None
        self._reads: dict[object, tuple[int, float]] = {}  # by place: how many, and when the first was

    def install(self) -> None:
        """Put this clock into `time` and `datetime`. That must come before the project imports names from them."""
        for name in ("time", "time_ns", "sleep", "strftime", *_REAL):
            setattr(time, name, getattr(self, name))

        def now(cls: Any, tz: Any = None) -> Any:
            return cls.fromtimestamp(self._read(), tz)

        def utcnow(cls: Any) -> Any:
            return cls.fromtimestamp(self._read(), datetime.timezone.utc).replace(tzinfo=None)

        def today(cls: Any) -> Any:
            return cls.fromtimestamp(time.time())

        _replace_class_methods(datetime.datetime, now, utcnow)
        _replace_class_methods(datetime.date, today)

    def follow_asyncio(self, asyncio: Any) -> None:
        """Let `asyncio.sleep` move the clock too."""
        usual_sleep = asyncio.sleep

        @functools.wraps(usual_sleep)
        async def sleep(delay: float, *arguments: Any, **keywords: Any) -> Any:
            began = self._moment
            result = await usual_sleep(delay, *arguments, **keywords)
            self._move_on(began + delay)
            return result

        asyncio.sleep = sleep

    def time(self) -> float:
        return self._read()

    def time_ns(self) -> int:
        return round(self._read() * 1e6) * 1000

    def sleep(self, seconds: float) -> None:
        began = self._moment
        _sleep(seconds)
        self._move_on(began + seconds)

    def localtime(self, seconds: float | None = None) -> Any:
        return _REAL["localtime"](self._read() if seconds is None else seconds)

    def gmtime(self, seconds: float | None = None) -> Any:
        return _REAL["gmtime"](self._read() if seconds is None else seconds)

    def ctime(self, seconds: float | None = None) -> Any:
        return _REAL["ctime"](self._read() if seconds is None else seconds)

    def asctime(self, fields: Any = None) -> Any:
        return _REAL["asctime"](self.localtime(self._read()) if fields is None else fields)

    def strftime(self, pattern: str, fields: Any = None) -> str:
        return _strftime(pattern, self.localtime(self._read()) if fields is None else fields)

    def _move_on(self, moment: float) -> None:
        """Go to the end of a sleep. Sleeps that overlap do not add up."""
        if moment > self._moment and self._running_since is None:
            self._moment = moment
            self._reads = {}

    def _read(self) -> float:
        """Tell the time. The clock begins to run if the caller's caller seems to wait for it, which would never end."""
        if self._running_since is not None:
            return self._moment + _monotonic() - self._running_since
        frame = sys._getframe(1).f_back
        if frame and frame.f_globals.get("__name__") != "logging":
            place = (frame.f_code, frame.f_lasti)
            count, first = self._reads.get(place) or (0, _monotonic())
            self._reads[place] = (count + 1, first)
            if count >= _READS_OF_A_WAIT and _monotonic() - first > _SECONDS_OF_A_WAIT:
                self._running_since = first
        return self._moment


def _replace_class_methods(builtin_class: type, *functions: Callable[..., Any]) -> None:
    """Change a class that is written in C. A subclass in its place would fail `type(...) is`, and break pandas."""
    [attributes] = gc.get_referents(vars(builtin_class))
    for function in functions:
        attributes[function.__name__] = classmethod(function)
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
