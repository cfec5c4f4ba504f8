"""The scale of the page's timeline, which runs from a spike's start to its deadline.

A spike is a timed piece of work. Its loop is the time that was used, and a step is one `spike verify` in it.
"""

from spike.model.frozen import frozen

_DEADLINE_PERCENT = 97  # what lies beyond is for steps that came too late
_SHARE_WHEN_STRETCHED = 0.75  # of the way to the deadline, which a short loop is stretched to fill
_SHORTEST_LOOP = 0.001  # seconds; so that nothing is divided by zero


@frozen
class Timeline:
    """A loop that took `elapsed` of the `allowed` seconds."""

    allowed: float
    elapsed: float

    @property
    def is_stretched(self) -> bool:
        """Whether the loop was so short that it is drawn larger than to scale, for its steps to be told apart."""
        return self._used < self.allowed * _SHARE_WHEN_STRETCHED / 2

    def percent(self, seconds: float) -> float:
        """Place a moment, in percent of the timeline's width."""
        if not self.is_stretched:
            share = seconds / self.allowed
        elif seconds <= self._used:
            share = seconds / self._used * _SHARE_WHEN_STRETCHED
        else:
            share = 1
        return round(min(share * _DEADLINE_PERCENT, 100), 2)

    @property
    def _used(self) -> float:
        return max(self.elapsed, _SHORTEST_LOOP)
